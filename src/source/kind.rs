//! Tells the kind of a file from its first bytes.

use std::path::Path;

use super::file::SourceFile;
use super::sumo::SumoPart;
use super::{mot, table, xml};
use crate::diagnostic::Diagnostic;
use crate::ontology::Syntax;
use crate::syntax::{FactLine, parse_fact_line};

pub const READABLE: &str = "Wayside reads .facts, trajectory CSV, video, MOTChallenge files, RDF (Turtle, RDF/XML, N-Triples, JSON-LD), and SUMO's network, FCD, signal state and vType files";
const CONVERT_OWL: &str = "save it as Turtle or RDF/XML, for example with Protégé's File > Save as";

pub enum FileKind {
    Facts,
    Table,
    Rdf(Syntax),
    Sumo(SumoPart),
    Video,
    Mot,
    /// Blank, or a SUMO file of a kind that gives no facts.
    Empty,
    Unknown(Diagnostic),
}

/// The name only decides which reader reports on a file whose start is broken.
pub fn tell(file: &SourceFile, path: &Path) -> FileKind {
    let (bytes, start) = (file.start_bytes(), &*file.start());
    let is_transport_stream = bytes.len() > 940 && bytes.iter().step_by(188).all(|&byte| byte == b'G');
    let is_binary = bytes.iter().take(256).any(|&byte| byte == 0);
    if is_binary && (infer::is_video(bytes) || is_transport_stream || bytes.get(4..8) == Some(b"ftyp")) {
        return FileKind::Video;
    }
    let unknown = |cause: &str, hint: &str| FileKind::Unknown(Diagnostic::new(cause).hint(hint));
    let text = start.trim_start();
    let name = path.to_string_lossy().to_lowercase();
    let is_named =
        |endings: &[&str]| endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending));
    if is_named(&[".mp4", ".mkv", ".mov", ".avi", ".webm", ".m4v"]) {
        return unknown(
            "this is not a video, whatever its name says",
            "it does not start as MP4, Matroska, AVI or MPEG does",
        );
    }
    if text.is_empty() {
        return FileKind::Empty;
    }
    if is_binary {
        return unknown("this is not a text file", READABLE);
    }
    if is_xml(text) {
        return match xml::root_name(text).as_deref() {
            Some("Ontology") if !text.contains("rdf:about") => {
                unknown("this is OWL/XML, which is not RDF", CONVERT_OWL)
            }
            Some(root) if let Some(part) = SumoPart::of_root(root) => FileKind::Sumo(part),
            Some(root) if SumoPart::is_other_root(root) => FileKind::Empty,
            Some(root) if root != "RDF" && !text.contains("22-rdf-syntax-ns#") => {
                unknown(&format!("XML with the root <{root}> is of no known kind"), READABLE)
            }
            _ => FileKind::Rdf(Syntax::RdfXml),
        };
    }
    if text.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with('{') {
        return if text.contains("\"@") {
            FileKind::Rdf(Syntax::JsonLd)
        } else {
            unknown("this JSON is not JSON-LD", READABLE)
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
        _ if matches!(parse_fact_line(first), Ok(FactLine::Fact(_))) => FileKind::Facts,
        _ if table::has_header(start) => FileKind::Table,
        _ if mot::is_mot(start) => FileKind::Mot,
        _ if is_named(&[".facts"]) => FileKind::Facts,
        _ if has_prefixes
            || ["@", "BASE ", "<", "_:", "[ ", "[]"].iter().any(|opening| first.starts_with(opening)) =>
        {
            FileKind::Rdf(Syntax::Turtle)
        }
        _ if is_named(&[".ttl", ".nt"]) => FileKind::Rdf(Syntax::Turtle),
        _ if is_named(&[".csv", ".tsv"]) => FileKind::Unknown(table::missing_header(start)),
        _ => unknown("this file is of no known kind", READABLE),
    }
}

/// A tag, unlike an IRI, may hold a space, and holds no scheme, path or fragment.
fn is_xml(text: &str) -> bool {
    let Some(inside) = text.strip_prefix('<').and_then(|rest| rest.split('>').next()) else { return false };
    inside.starts_with(['?', '!'])
        || inside.contains(char::is_whitespace)
        || !inside.is_empty() && !inside.trim_end_matches('/').contains([':', '/', '#', '.'])
}
