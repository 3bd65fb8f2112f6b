//! GeoSPARQL's relations, functions and units.

use spargebra::algebra::Expression;

use super::lowering::{Lowering, atom};
use super::unsupported;
use crate::diagnostic::Result;
use crate::model::{Predicate, local_name};
use crate::ontology::{GEO, Usage};

pub const FUNCTIONS: &str = "http://www.opengis.net/def/function/geosparql/";

/// Each with the built-in that it is, or with its DE-9IM pattern. RCC8's have the same names in both.
const RELATIONS: [(&str, &str); 16] = [
    ("sfEquals", "equals"),
    ("sfDisjoint", "disjoint"),
    ("sfIntersects", "intersects"),
    ("sfTouches", "touches"),
    ("sfCrosses", "crosses"),
    ("sfWithin", "within"),
    ("sfContains", "contains"),
    ("sfOverlaps", "overlaps"),
    ("ehEquals", "equals"),
    ("ehDisjoint", "disjoint"),
    ("ehMeet", "touches"),
    ("ehOverlap", "T*T***T**"),
    ("ehCovers", "T*TFT*FF*"),
    ("ehCoveredBy", "TFF*TFT**"),
    ("ehInside", "TFF*FFT**"),
    ("ehContains", "T*TFF*FF*"),
];
const RCC8: [&str; 8] = ["eq", "dc", "ec", "po", "tpp", "tppi", "ntpp", "ntppi"];
/// Each with the built-in that it is.
const SHAPES: [(&str, &str); 8] = [
    ("convexHull", "hull"),
    ("envelope", "envelope"),
    ("boundary", "boundary"),
    ("centroid", "centroid"),
    ("intersection", "intersection"),
    ("union", "union"),
    ("difference", "difference"),
    ("symDifference", "symDifference"),
];
/// By their local names at OGC and at QUDT, in metres.
const UNITS: [(&[&str], f64); 5] = [
    (&["metre", "meter", "M"], 1.0),
    (&["kilometre", "kilometer", "KiloM"], 1000.0),
    (&["foot", "FT"], 0.3048),
    (&["mile", "statuteMile", "MI"], 1609.344),
    (&["nauticalMile", "MI_N"], 1852.0),
];

/// The test of a relation between two geometries, if `name` is one.
pub fn relation(name: &str, a: &str, b: &str) -> Option<String> {
    let rcc8 = name.strip_prefix("rcc8").filter(|kind| RCC8.contains(kind)).map(|_| name);
    let meaning = rcc8.or_else(|| Some(RELATIONS.iter().find(|(own, _)| *own == name)?.1))?;
    Some(if meaning.contains('*') {
        format!("relate({a}, {b}, \"{meaning}\")")
    } else {
        format!("{meaning}({a}, {b})")
    })
}

/// Any function but a relation. `values` are the lowered `arguments`.
pub fn function(name: &str, arguments: &[Expression], values: &[String]) -> Result<String> {
    let metres = |unit: &Expression| {
        let text = match unit {
            Expression::NamedNode(node) => node.as_str(),
            Expression::Literal(literal) => literal.value(),
            _ => "",
        };
        let found = UNITS.iter().find(|(names, _)| names.contains(&local_name(text)));
        found.map(|(_, metres)| *metres).ok_or_else(|| {
            unsupported(&format!("the unit {unit}")).hint("use uom:metre, or a multiple of it")
        })
    };
    Ok(match (name, values) {
        ("distance", [a, b, _]) if metres(&arguments[2])? == 1.0 => format!("distance({a}, {b})"),
        ("distance", [a, b, _]) => format!("(distance({a}, {b}) / {})", metres(&arguments[2])?),
        ("buffer", [shape, radius, _]) => format!("buffer({shape}, {radius} * {})", metres(&arguments[2])?),
        ("metricDistance", [_, _]) => atom("distance", values),
        ("metricBuffer", [_, _]) => atom("buffer", values),
        ("metricLength", [_]) => atom("length", values),
        ("metricArea", [_]) => atom("area", values),
        ("relate", [_, _, _]) => format!("holds({})", atom("relate", values)),
        _ if let Some((_, own)) = SHAPES.iter().find(|(known, _)| *known == name) => atom(own, values),
        _ => {
            return Err(unsupported(&format!(
                "geof:{name} with {}",
                crate::diagnostic::counted(values.len(), "argument")
            )));
        }
    })
}

impl Lowering<'_> {
    /// The body under which a relation of GeoSPARQL holds by geometry, if `property` is one.
    pub fn spatial_edge(&mut self, property: &str, from: &str, to: &str) -> Option<Vec<String>> {
        let name = property.strip_prefix(GEO).filter(|name| relation(name, "", "").is_some())?;
        let (a, b, shapes) = (self.fresh(), self.fresh(), self.default_geometries());
        let test = relation(name, &a, &b)?;
        Some(vec![atom(&shapes, &[from.into(), a]), atom(&shapes, &[to.into(), b]), test])
    }

    /// A head with the shape of each geometry, and of each feature: its default one or, if it has none, any.
    fn default_geometries(&mut self) -> String {
        let [x, node, shape, any] = ["?x", "?node", "?shape", "_"].map(String::from);
        let (own, head, window) = (self.helper(), self.helper(), self.window.take());
        let mut fact = |iri: String, terms: [&String; 2]| {
            let name = self.known(&iri, Usage::Property)?;
            self.fact(Predicate::property(name), &terms.map(String::clone)).pop()
        };
        let serialisations = [
            format!("{GEO}asWKT"),
            format!("{GEO}asGML"),
            format!("{}hasGeo", crate::ontology::DATA_NAMESPACE),
        ];
        let serialisations: Vec<_> =
            serialisations.into_iter().filter_map(|iri| fact(iri, [&x, &shape])).collect();
        let [default, has_default, other] =
            [("hasDefaultGeometry", &node), ("hasDefaultGeometry", &any), ("hasGeometry", &node)]
                .map(|(name, value)| fact(format!("{GEO}{name}"), [&x, value]));
        let (terms, of_node) = ([x, shape.clone()], atom(&own, &[node, shape]));
        self.window = window;
        self.define(&own, &["0".into(), "0".into()], &["1 = 0".into()]);
        serialisations.into_iter().for_each(|body| self.define(&own, &terms, &[body]));
        self.define(&head, &terms, &[atom(&own, &terms)]);
        default.into_iter().for_each(|link| self.define(&head, &terms, &[link, of_node.clone()]));
        if let Some(link) = other {
            let body: Vec<_> =
                [link, of_node].into_iter().chain(has_default.map(|known| format!("not {known}"))).collect();
            self.define(&head, &terms, &body);
        }
        head
    }
}
