//! The simple features of GML, as GeoSPARQL's well-known text.

use itertools::Itertools;
use roxmltree::Node;

/// With the IRI of its coordinate system first, if it names one. `None` for anything but points, lines, polygons and
/// collections of one of those.
pub fn as_wkt(text: &str) -> Option<String> {
    super::limits::check_xml(text, "").ok()?;
    let document = roxmltree::Document::parse(text).ok()?;
    let root = document.root_element();
    let members = |kind: &str| {
        let members = root
            .children()
            .filter(Node::is_element)
            .flat_map(|member| member.children().filter(Node::is_element));
        let parts: Vec<_> = members
            .map(|part| body(part).filter(|_| part.tag_name().name() == kind))
            .collect::<Option<_>>()?;
        Some(format!("MULTI{}({})", kind.to_uppercase(), parts.join(", ")))
    };
    let wkt = match root.tag_name().name() {
        "MultiPoint" => members("Point")?,
        "MultiCurve" | "MultiLineString" => members("LineString")?,
        "MultiSurface" | "MultiPolygon" => members("Polygon")?,
        kind => format!("{}{}", kind.to_uppercase(), body(root)?),
    };
    Some(root.attribute("srsName").map_or_else(|| wkt.clone(), |system| format!("<{system}> {wkt}")))
}

fn body(geometry: Node) -> Option<String> {
    let parts = || geometry.children().filter(Node::is_element);
    let items: Vec<String> = match geometry.tag_name().name() {
        "Polygon" => parts().map(|side| body(side.first_element_child()?)).collect::<Option<_>>()?,
        "Point" | "LineString" | "LinearRing" => parts().map(positions).collect::<Option<_>>()?,
        _ => return None,
    };
    Some(format!("({})", items.join(", ")))
}

fn positions(list: Node) -> Option<String> {
    let words = list.text()?.split_whitespace().collect_vec();
    let size = list
        .ancestors()
        .find_map(|node| node.attribute("srsDimension"))
        .map_or(Some(2), |size| size.parse().ok())?;
    match list.tag_name().name() {
        "pos" => Some(words.get(..2)?.join(" ")),
        "posList" if size >= 2 && words.len() % size == 0 => {
            Some(words.chunks(size).map(|position| position[..2].join(" ")).join(", "))
        }
        "coordinates" => Some(words.iter().map(|position| position.split(',').take(2).join(" ")).join(", ")),
        _ => None,
    }
}
