//! Finds a table's header, its separator, and what each column means.

use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::Crs;

/// Lines that a title and notes may take above the header.
const MAX_PREAMBLE: usize = 50;
const SEPARATORS: [u8; 4] = *b",;\t|";

const TIME: &[&str] = &["time", "timestamp", "t", "time_s", "seconds", "datetime"];
const ID: &[&str] = &["id", "vehicle_id", "track_id", "object_id", "vehicle"];
const LONGITUDE: &[&str] = &["lon", "longitude", "lng", "long"];
const LATITUDE: &[&str] = &["lat", "latitude"];
/// Read in any letter case, and refused unless they hold numbers.
pub const MEASURES: [&str; 3] = ["speed", "heading", "acceleration"];

pub struct Header {
    /// Lines above it.
    pub preamble: usize,
    pub separator: u8,
    pub titles: Vec<String>,
}

pub struct Columns {
    pub time: usize,
    pub id: usize,
    pub class: Option<usize>,
    pub position: Option<([usize; 2], Crs)>,
    /// The other columns that have a title, with their properties.
    pub properties: Vec<(usize, String)>,
}

impl Header {
    /// The first line that names a time and an id.
    pub fn find(start: &str) -> Option<Self> {
        candidates(start).find(|header| header.column(TIME).is_some() && header.column(ID).is_some())
    }

    /// Earlier spellings win.
    fn column(&self, spellings: &[&str]) -> Option<usize> {
        spellings.iter().find_map(|spelling| self.titles.iter().position(|title| plain(title) == *spelling))
    }

    /// `crs` chooses where a table has both kinds of position.
    pub fn columns(&self, crs: Option<Crs>) -> Result<Columns> {
        if let Some(twice) =
            self.titles.iter().map(|title| plain(title)).filter(|title| !title.is_empty()).duplicates().next()
        {
            return Err(Diagnostic::new(format!("two columns are called `{twice}`")));
        }
        let pair = |first: &[&str], second: &[&str], crs| match (self.column(first), self.column(second)) {
            (Some(x), Some(y)) => Ok(Some(([x, y], crs))),
            (None, None) => Ok(None),
            _ => Err(Diagnostic::new(format!(
                "a position needs both the columns `{}` and `{}`",
                first[0], second[0]
            ))),
        };
        let position = match (pair(&["x"], &["y"], Crs::Local), pair(LONGITUDE, LATITUDE, Crs::Wgs84)) {
            (Ok(Some(local)), Ok(Some(_))) if crs == Some(Crs::Local) => Some(local),
            (_, Ok(Some(found))) | (Ok(Some(found)), _) => Some(found),
            (local, degrees) => local.and(degrees)?,
        };
        let required =
            |spellings| self.column(spellings).ok_or_else(|| missing_header(&self.titles.join(",")));
        let (time, id, class) = (required(TIME)?, required(ID)?, self.column(&["type"]));
        let taken = [time, id]
            .into_iter()
            .chain(class)
            .chain(position.into_iter().flat_map(|(pair, _)| pair))
            .collect_vec();
        let property = |title: &String| {
            Some(plain(title))
                .filter(|title| MEASURES.contains(&title.as_str()))
                .unwrap_or_else(|| title.clone())
        };
        let others = self
            .titles
            .iter()
            .enumerate()
            .filter(|(index, title)| !taken.contains(index) && !title.is_empty());
        Ok(Columns {
            time,
            id,
            class,
            position,
            properties: others.map(|(index, title)| (index, property(title))).collect(),
        })
    }
}

fn plain(title: &str) -> String {
    title.to_lowercase().replace([' ', '-'], "_")
}

/// Each of the first lines, split in each way.
fn candidates(start: &str) -> impl Iterator<Item = Header> {
    let line_end = if start.contains('\n') { '\n' } else { '\r' };
    start.split(line_end).take(MAX_PREAMBLE).enumerate().cartesian_product(SEPARATORS).filter_map(
        |((preamble, line), separator)| {
            let mut reader = csv::ReaderBuilder::new().delimiter(separator).from_reader(line.as_bytes());
            let titles = reader
                .headers()
                .ok()?
                .iter()
                .map(|title| title.trim().trim_matches('"').to_owned())
                .collect();
            Some(Header { preamble, separator, titles })
        },
    )
}

pub fn missing_header(start: &str) -> Diagnostic {
    let likely = candidates(start).min_by_key(|header| std::cmp::Reverse(header.titles.len()));
    let lacks = |spellings| likely.as_ref().is_none_or(|header| header.column(spellings).is_none());
    let missing = [TIME, ID]
        .into_iter()
        .filter(|spellings| lacks(spellings))
        .map(|spellings| format!("`{}`", spellings[0]))
        .join(" and no ");
    let (line, found) = likely
        .as_ref()
        .map_or((1, String::new()), |header| (header.preamble + 1, excerpt(&header.titles.join(", "))));
    Diagnostic::new(format!("line {line}: the table has no {missing} column among `{found}`"))
        .hint("a trajectory table has the columns time, id, and x,y or lon,lat")
}
