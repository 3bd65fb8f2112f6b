//! Answers as tables, CSV, JSON and GeoJSON.

mod contents;
mod csv;
mod explanation;
mod export;
mod geojson;
mod graph;
mod json;
mod table;

use std::io::{self, Write};

use jiff::tz::TimeZone;

pub use self::explanation::write as write_explanation;
pub use self::export::facts::{batch_text, write_fact};
pub use self::export::write as write_export;
pub use self::graph::{write_dot, write_graph_json};
pub use self::json::{rows as json_rows, write as write_json, write_error};
pub use self::table::printable;
use crate::engine::{Answer, Change};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Geojson,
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
        match self.format {
            Format::Table | Format::Dot | Format::Facts | Format::Turtle => {
                table::write_change(change, &self.zone, out)
            }
            Format::Csv => csv::write_change(change, is_first, out),
            Format::Json => json::write_change(change, out),
            Format::Geojson => geojson::write_change(change, out),
        }?;
        out.flush()
    }
}

impl Change {
    /// The rows that went, then those that came.
    fn sides(&self) -> [(&'static str, &Answer); 2] {
        [("removed", &self.removed), ("added", &self.added)]
    }
}
