//! Tells the kind of a file from its first bytes.

use super::file::SourceFile;
use super::geojson::is_geojson;
use super::sumo::SumoPart;
use super::table::{self, ColumnChoice, Content, TableKind};
use super::v2x::{self, Encoding};
use super::{kml, mot, osm, xml};
use crate::diagnostic::Diagnostic;
use crate::ontology::Syntax;
use crate::syntax::{FactLine, parse_fact_line};

pub const READABLE: &str = "Wayside reads .facts, tables (CSV and Parquet), GPX, V2X (pcap, pcapng, hex and JSON lines), GeoJSON, KML, OpenStreetMap, Lanelet2, SUMO, video, MOTChallenge files, RDF and OWL/XML";
const CONVERT_OWL: &str = "save it as Turtle, RDF/XML or OWL/XML, with Protégé's File > Save as or `robot convert --input FILE --output NEW.ttl`";

pub enum FileKind {
    Facts,
    Table(TableKind),
    GeoJson,
    Kml,
    Osm,
    Gpx,
    V2x(Encoding),
    Rdf(Syntax),
    Sumo(SumoPart),
    Video,
    Mot,
    /// Blank, or a file that only goes with others.
    Empty,
    Unknown(Diagnostic),
}

impl FileKind {
    pub fn name(&self) -> String {
        let name = match self {
            Self::Table(TableKind { content: Content::SignalLinks, .. }) => "signal links",
            Self::Table(TableKind { content: Content::Lights, .. }) => "signal states",
            Self::Table(TableKind { content: Content::ControllerLog, .. }) => "signal controller log",
            Self::Table(TableKind { content: Content::Detectors, .. }) => "detector table",
            Self::Table(TableKind { content: Content::Features, .. }) => "GeoParquet",
            Self::Table(TableKind { layout: "", .. }) => "table",
            Self::Table(TableKind { layout, .. }) => return format!("{layout} table"),
            Self::Kml => "KML",
            Self::Facts => "facts",
            Self::GeoJson => "GeoJSON",
            Self::Osm => "OpenStreetMap or Lanelet2 map",
            Self::Gpx => "GPX",
            Self::V2x(Encoding::Pcap) => "V2X capture (pcap)",
            Self::V2x(Encoding::PcapNg) => "V2X capture (pcapng)",
            Self::V2x(Encoding::Hex) => "V2X hex lines",
            Self::V2x(Encoding::Json) => "V2X JSON",
            Self::Rdf(syntax) => ["Turtle", "RDF/XML", "JSON-LD", "OWL/XML", "N-Quads"][*syntax as usize],
            Self::Sumo(part) => {
                return format!(
                    "SUMO {}",
                    ["network", "vehicle types", "tracks", "signal states", "induction loops"]
                        [*part as usize]
                );
            }
            Self::Video => "video",
            Self::Mot => "MOTChallenge boxes",
            Self::Empty | Self::Unknown(_) => "no facts",
        };
        name.into()
    }

    pub fn is_map(&self) -> bool {
        matches!(
            self,
            Self::GeoJson | Self::Kml | Self::Osm | Self::Table(TableKind { content: Content::Features, .. })
        )
    }

    fn of_table(table: TableKind) -> Self {
        if let Content::Sumo(part) = table.content { Self::Sumo(part) } else { Self::Table(table) }
    }
}

/// The name only decides which reader reports on a file whose start is broken.
pub fn tell(file: &SourceFile, columns: &[ColumnChoice]) -> FileKind {
    let (bytes, start) = (file.start_bytes(), &*file.start());
    if let Some(encoding) = Encoding::of_capture(bytes) {
        return FileKind::V2x(encoding);
    }
    if table::is_typed(file) {
        return table::tell(file, columns)
            .map_or_else(FileKind::Unknown, |table| table.map_or(FileKind::Empty, FileKind::of_table));
    } else if osm::is_pbf(bytes) {
        return FileKind::Osm;
    } else if bytes.starts_with(kml::ZIP_MAGIC)
        && (start.contains(".kml") || file.name.to_lowercase().ends_with(".kmz"))
    {
        return FileKind::Kml;
    }
    let is_transport_stream = bytes.len() > 940 && bytes.iter().step_by(188).all(|&byte| byte == b'G');
    let is_binary = bytes.iter().take(256).any(|&byte| byte == 0);
    if is_binary && (infer::is_video(bytes) || is_transport_stream || bytes.get(4..8) == Some(b"ftyp")) {
        return FileKind::Video;
    }
    let unknown = |cause: &str, hint: &str| FileKind::Unknown(Diagnostic::new(cause).hint(hint));
    let text = start.trim_start();
    let name = file.name.to_lowercase();
    let is_named =
        |endings: &[&str]| endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending));
    if is_named(&[".mp4", ".mkv", ".mov", ".avi", ".webm", ".m4v"]) {
        return unknown(
            "this is not a video, whatever its name says",
            "it does not start as MP4, Matroska, AVI or MPEG does",
        );
    }
    if text.is_empty() || table::is_companion(&file.path) {
        return FileKind::Empty;
    }
    if is_binary {
        return unknown("this is not a text file", READABLE);
    }
    if is_xml(text) {
        return match xml::root_name(text).as_deref() {
            Some("Ontology") if !text.contains("rdf:about=") => FileKind::Rdf(Syntax::OwlXml),
            Some("osm") => FileKind::Osm,
            Some("gpx") => FileKind::Gpx,
            Some("kml") => FileKind::Kml,
            Some(root) if let Some(part) = SumoPart::of_root(root) => FileKind::Sumo(part),
            Some(root) if SumoPart::is_other_root(root) => FileKind::Empty,
            Some(root) if root != "RDF" && !text.contains("22-rdf-syntax-ns#") => {
                unknown(&format!("XML with the root <{root}> is of no known kind"), READABLE)
            }
            _ => FileKind::Rdf(Syntax::RdfXml),
        };
    }
    if text.trim_start_matches(|c: char| c == '[' || c == '\u{1e}' || c.is_whitespace()).starts_with('{') {
        return match text {
            _ if v2x::is_v2x(text) && !text.contains("\"@context\"") && !text.contains("\"Feature\"") => {
                FileKind::V2x(Encoding::Json)
            }
            _ if is_geojson(text) => FileKind::GeoJson,
            _ if text.contains("\"@") => FileKind::Rdf(Syntax::JsonLd),
            _ => unknown(
                "this JSON is not GeoJSON, JSON-LD, or V2X from Vanetza-NAP, Orange or the ODE",
                READABLE,
            ),
        };
    }
    let is_prefix = |line: &str| matches!(parse_fact_line(line), Ok(FactLine::Prefix(..)));
    let mut lines =
        text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let has_prefixes = lines.clone().next().is_some_and(is_prefix);
    let first = lines.find(|line| !is_prefix(line)).unwrap_or_default();
    match first {
        _ if ["Prefix(", "Ontology(<", "Prefix:", "Ontology:"]
            .iter()
            .any(|opening| first.starts_with(opening)) =>
        {
            unknown("this is OWL's functional or Manchester syntax, which is not RDF", CONVERT_OWL)
        }
        "" if !has_prefixes => FileKind::Empty,
        _ if matches!(parse_fact_line(first), Ok(FactLine::Fact(_) | FactLine::Crs(_))) => FileKind::Facts,
        _ if let Ok(Some(table)) = table::tell(file, columns) => FileKind::of_table(table),
        _ if v2x::is_hex(first) || is_named(&[".hex"]) => FileKind::V2x(Encoding::Hex),
        _ if mot::is_mot(start) => FileKind::Mot,
        _ if is_named(&[".facts"]) => FileKind::Facts,
        _ if is_named(&[".nq"]) => FileKind::Rdf(Syntax::NQuads),
        _ if has_prefixes || starts_like_turtle(first) || is_named(&[".ttl", ".nt", ".trig"]) => {
            FileKind::Rdf(Syntax::of_lines(start))
        }
        _ if is_named(&[".csv", ".tsv", ".fzp"]) || !columns.is_empty() => {
            FileKind::Unknown(table::missing_header(start, columns))
        }
        _ => unknown("this file is of no known kind", READABLE),
    }
}

fn starts_like_turtle(line: &str) -> bool {
    ["@", "BASE ", "<", "_:", "[ ", "[]", "GRAPH "].iter().any(|opening| line.starts_with(opening))
}

/// The syntax of a live message that is one RDF document. No line of it may be a fact, so that a mistake among facts
/// costs only its own line.
pub fn rdf_syntax(message: &str) -> Option<Syntax> {
    let text = message.trim_start_matches('\u{feff}').trim_start();
    if text.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with('{') {
        return ["\"@context\"", "\"@graph\"", "\"@id\""]
            .iter()
            .any(|key| text.contains(key))
            .then_some(Syntax::JsonLd);
    }
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_prefix = |line: &str| matches!(parse_fact_line(line), Ok(FactLine::Prefix(..)));
    let first = lines().next().filter(|first| {
        starts_like_turtle(first) || first.get(..7).is_some_and(|word| word.eq_ignore_ascii_case("prefix "))
    });
    let is_rdf = first.is_some()
        && !lines().all(is_prefix)
        && lines().all(|line| is_prefix(line) || parse_fact_line(line).is_err());
    is_rdf.then(|| if is_xml(text) { Syntax::RdfXml } else { Syntax::of_lines(text) })
}

/// A tag, unlike an IRI, may hold a space, and holds no scheme, path or fragment.
fn is_xml(text: &str) -> bool {
    let Some(inside) = text.strip_prefix('<').and_then(|rest| rest.split('>').next()) else { return false };
    inside.starts_with(['?', '!'])
        || inside.contains(char::is_whitespace)
        || !inside.is_empty() && !inside.trim_end_matches('/').contains([':', '/', '#', '.'])
}
