//! Finds a table's header and its separator.

use itertools::Itertools;

use super::columns::{ColumnChoice, lacking, plain};
use super::content::Content;
use crate::diagnostic::{Diagnostic, excerpt};

/// Lines that a title and notes may take above the header, besides Vissim's comments.
const MAX_PREAMBLE: usize = 50;
const SEPARATORS: [u8; 4] = *b",;\t|";
const VISSIM: &str = "$VEHICLE:";
/// The rows that are looked at to tell what a column holds.
pub const SAMPLE_ROWS: usize = 2000;

#[derive(Default)]
pub struct Header {
    /// Lines above it.
    pub preamble: usize,
    pub separator: u8,
    pub titles: Vec<String>,
    /// For Vissim, the unit of each column that its comments give.
    pub vissim_units: Option<Vec<Option<String>>>,
    /// For GeoParquet, the title of its geometry, and the EPSG code of that if it has one.
    pub geometry: Option<(String, Option<String>)>,
    /// The first rows.
    pub sample: Vec<Vec<String>>,
}

impl Header {
    /// The first line that has the titles of a known kind of table.
    pub fn find(start: &str, choices: &[ColumnChoice]) -> Option<Self> {
        candidates(start)
            .find(|header| Content::of(header, choices).is_some())
            .map(|header| header.with_sample(start))
    }

    /// The first of the lines with the most cells, for a table of no known kind.
    pub fn likeliest(start: &str) -> Option<Self> {
        candidates(start)
            .min_by_key(|header| std::cmp::Reverse(header.titles.len()))
            .map(|header| header.with_sample(start))
    }

    fn with_sample(mut self, start: &str) -> Self {
        let body = start.splitn(self.preamble + 1, line_end(start)).last().unwrap_or_default();
        // The last line may be cut off.
        let whole =
            body.rfind(['\n', '\r']).filter(|_| start.len() > 60_000).map_or(body, |end| &body[..end]);
        let mut rows = super::chunks::reader(whole.as_bytes(), self.separator, true);
        self.sample = rows
            .records()
            .flatten()
            .take(SAMPLE_ROWS)
            .map(|row| row.iter().map(|cell| cell.trim().into()).collect())
            .collect();
        self
    }

    /// The first column with one of these titles, which are in lower case and without separators. Earlier titles win.
    pub fn column(&self, titles: &[&str]) -> Option<usize> {
        titles.iter().find_map(|wanted| self.titles.iter().position(|title| plain(title) == *wanted))
    }

    /// The filled cells of a column in the first rows.
    pub fn examples(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample
            .iter()
            .filter_map(move |row| row.get(column))
            .map(String::as_str)
            .filter(move |cell| !cell.is_empty() && *cell != self.titles[column])
    }
}

fn line_end(text: &str) -> char {
    if text.contains('\n') { '\n' } else { '\r' }
}

/// Each of the first lines, split in each way.
fn candidates(start: &str) -> impl Iterator<Item = Header> {
    let is_cut = start.len() >= crate::source::file::LONG_START_BYTES;
    let start = if is_cut { &start[..start.rfind(line_end(start)).unwrap_or(0)] } else { start };
    let lines = start.split(line_end(start)).enumerate();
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
        Some(Header { preamble, separator, titles, vissim_units, ..Header::default() })
    })
}

pub fn missing_header(start: &str, choices: &[ColumnChoice]) -> Diagnostic {
    let Some(likely) = Header::likeliest(start) else {
        return Diagnostic::new("the table has no header");
    };
    lacking_columns(&likely, choices).within(format_args!("line {}", likely.preamble + 1))
}

pub fn lacking_columns(header: &Header, choices: &[ColumnChoice]) -> Diagnostic {
    let missing = lacking(header, choices);
    let cause = format!(
        "the table has no {} column among `{}`",
        missing.iter().map(|role| format!("`{role}`")).join(" and no "),
        excerpt(&header.titles.join(", "))
    );
    let example = missing.iter().map(|role| format!("{role}=TITLE")).join(",");
    Diagnostic::new(cause).hint(format!(
        "a trajectory table has the columns time, id, and x,y or lon,lat; name yours with --columns {example}"
    ))
}
