//! Finds a table's header and its separator.

use itertools::Itertools;

use super::columns::{ColumnChoice, has_time_and_id, lacking};
use crate::diagnostic::{Diagnostic, excerpt};

/// Lines that a title and notes may take above the header, besides Vissim's comments.
const MAX_PREAMBLE: usize = 50;
const SEPARATORS: [u8; 4] = *b",;\t|";
const VISSIM: &str = "$VEHICLE:";

pub struct Header {
    /// Lines above it.
    pub preamble: usize,
    pub separator: u8,
    pub titles: Vec<String>,
    /// For Vissim, the unit of each column that its comments give.
    pub vissim_units: Option<Vec<Option<String>>>,
}

impl Header {
    /// The first line that names a time and an id.
    pub fn find(start: &str, choices: &[ColumnChoice]) -> Option<Self> {
        candidates(start).find(|header| has_time_and_id(header, choices))
    }
}

/// Each of the first lines, split in each way.
fn candidates(start: &str) -> impl Iterator<Item = Header> {
    let lines = start.split(if start.contains('\n') { '\n' } else { '\r' }).enumerate();
    let lines = lines.filter(|(_, line)| !line.starts_with("* ")).take(MAX_PREAMBLE);
    lines.cartesian_product(SEPARATORS).filter_map(move |((preamble, line), separator)| {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .from_reader(line.trim_start_matches(VISSIM).as_bytes());
        let titles: Vec<String> =
            reader.headers().ok()?.iter().map(|title| title.trim().trim_matches('"').to_owned()).collect();
        let unit = |title: &String| {
            let comment = start
                .lines()
                .find_map(|line| line.strip_prefix("* ")?.strip_prefix(title.as_str())?.strip_prefix(':'))?;
            Some(comment.trim().strip_suffix(']')?.rsplit_once('[')?.1.to_owned())
        };
        let vissim_units = line.starts_with(VISSIM).then(|| titles.iter().map(unit).collect());
        Some(Header { preamble, separator, titles, vissim_units })
    })
}

pub fn missing_header(start: &str, choices: &[ColumnChoice]) -> Diagnostic {
    let Some(likely) = candidates(start).min_by_key(|header| std::cmp::Reverse(header.titles.len())) else {
        return Diagnostic::new("the table has no header");
    };
    let missing = lacking(&likely, choices);
    let cause = format!(
        "line {}: the table has no {} column among `{}`",
        likely.preamble + 1,
        missing.iter().map(|role| format!("`{role}`")).join(" and no "),
        excerpt(&likely.titles.join(", "))
    );
    let example = missing.iter().map(|role| format!("{role}=TITLE")).join(",");
    Diagnostic::new(cause).hint(format!(
        "a trajectory table has the columns time, id, and x,y or lon,lat; name yours with --columns {example}"
    ))
}
