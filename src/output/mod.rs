//! Answers as tables, CSV, JSON, GeoJSON, Parquet and workbooks.

mod arrow;
mod columns;
mod contents;
mod csv;
mod explanation;
mod export;
mod geojson;
mod graph;
mod json;
mod parquet;
mod sparql;
mod table;
mod xlsx;

use std::io::{self, Write};

use jiff::tz::TimeZone;

pub use self::columns::{Field, Kind, kinds};
pub use self::csv::{as_text, write_records};
pub use self::explanation::write as write_explanation;
pub use self::export::facts::batch_text;
pub use self::export::write as write_export;
pub use self::geojson::write_placed as write_placed_geojson;
pub use self::graph::{write_dot, write_graph_json};
pub use self::json::{rows as json_rows, write_change as write_json_change, write_error};
pub use self::sparql::write as write_sparql_results;
pub use self::xlsx::{Sheet, workbook};
use crate::model::Texts;
use crate::query::Answer;
use crate::standing::Change;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Geojson,
    /// Only for `query`, `events` and `export`; GeoParquet where there are geometries
    #[value(alias = "geoparquet")]
    Parquet,
    /// Only for `query` and `events`
    Xlsx,
    /// Only for SPARQL under `query`
    SparqlJson,
    /// Only for SPARQL under `query`
    SparqlXml,
    /// Only for `graph`
    Dot,
    /// Only for `export` and `why`
    Facts,
    /// Only for `export`
    #[value(alias = "ttl")]
    Turtle,
}

#[derive(Clone)]
pub struct Printer {
    pub format: Format,
    /// For the clock times in tables.
    pub zone: TimeZone,
}

impl Printer {
    pub fn answer(&self, answer: &Answer, out: &mut impl Write) -> io::Result<()> {
        match self.format {
            Format::Table | Format::Dot | Format::Facts | Format::Turtle => {
                table::write(answer, &self.zone, out)
            }
            Format::Csv => csv::write(answer, out),
            Format::Parquet => parquet::write(answer, out),
            Format::Xlsx => xlsx::write(answer, &self.zone, out),
            Format::SparqlJson => sparql::write(answer, sparesults::QueryResultsFormat::Json, out),
            Format::SparqlXml => sparql::write(answer, sparesults::QueryResultsFormat::Xml, out),
            Format::Json => json::write(answer, out),
            Format::Geojson => geojson::write(answer, out),
        }?;
        out.flush()
    }

    /// Each row on one line, as tables show its values.
    #[cfg(feature = "video")]
    pub fn line(&self, answer: &Answer, row: &[crate::model::Value]) -> String {
        table::line(answer, row, &self.zone)
    }

    pub fn change(&self, change: &Change, is_first: bool, out: &mut impl Write) -> io::Result<()> {
        if self.format == Format::Json {
            let rows = [&change.removed, &change.added].map(json::changed_rows);
            return self.frame_change(&change.added, rows, is_first, out);
        }
        let rows = self.changed_rows(change)?;
        self.frame_change(&change.added, rows.each_ref().map(|side| side.iter().collect()), is_first, out)
    }

    /// The text of each row that went, and of each that came.
    pub fn changed_rows(&self, change: &Change) -> io::Result<[Texts; 2]> {
        let of_side = |side: Side, answer| match self.format {
            Format::Csv => csv::changed_rows(side, answer),
            Format::Json => texts_of(json::changed_rows(answer).into_iter(), |row, out| out.write_all(row)),
            Format::Geojson => geojson::features(Some(side), answer, &[]),
            _ => table::changed_rows(side, answer, &self.zone),
        };
        Ok([of_side(Side::Removed, &change.removed)?, of_side(Side::Added, &change.added)?])
    }

    /// Around texts from `changed_rows`. Of `heading` only the query, the instant and the columns count.
    pub fn frame_change(
        &self,
        heading: &Answer,
        [removed, added]: [Vec<&[u8]>; 2],
        is_first: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let mut rows = removed.iter().chain(&added).copied();
        match self.format {
            Format::Json => json::write_change(heading, &added, &removed, out),
            Format::Geojson => geojson::write_collection(heading, rows, out),
            format => {
                if format == Format::Csv && is_first {
                    csv::write_change_header(heading, out)?;
                }
                rows.try_for_each(|row| out.write_all(row))
            }
        }?;
        out.flush()
    }
}

/// Of a change.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Removed,
    Added,
}

impl Side {
    fn word(self) -> &'static str {
        if self == Self::Removed { "removed" } else { "added" }
    }
}

fn texts_of<R>(
    mut rows: impl Iterator<Item = R>,
    write: impl Fn(R, &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<Texts> {
    let mut texts = Texts::default();
    rows.try_for_each(|row| texts.push_with(|out| write(row, out))).map(|()| texts)
}
