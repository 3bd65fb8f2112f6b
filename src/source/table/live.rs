//! A table whose rows arrive a few at a time, one a line.

use itertools::Itertools;

use super::chunks::reader;
use super::clock::Clock;
use super::columns::Columns;
use super::header::Header;
use super::rows::{Format, Rows};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs};
use crate::source::ReadOptions;

pub struct LiveTable {
    pub header: String,
    format: Format,
}

impl LiveTable {
    /// `None` unless the line names a time and an id.
    pub fn new(line: &str, options: &ReadOptions) -> Option<Result<Self>> {
        let header = Header::find(line, &options.columns)?;
        let prefers_plane = options.crs == Some(Crs::Local) || options.placement.is_some();
        Some(Columns::of(&header, &options.columns, prefers_plane, &mut Vec::new()).map(|columns| {
            let clock = Clock::new(options.zone.clone(), columns.date_order(), "");
            let format = Format {
                header,
                columns,
                companions: Default::default(),
                clock,
                stem: "track".into(),
                subjects: None,
            };
            Self { header: line.into(), format }
        }))
    }

    /// Whether the line can be one of its rows.
    pub fn fits(&self, line: &str) -> bool {
        let separators = line.bytes().filter(|byte| *byte == self.format.header.separator).count();
        separators + 1 >= self.format.header.titles.len() && line.matches('"').count().is_multiple_of(2)
    }

    /// The facts of these rows, and the index and the fault of each that gives none.
    pub fn read(&self, lines: &[&str]) -> (Batch, Vec<(usize, Diagnostic)>) {
        let (text, mut rows, mut faults) = (lines.iter().join("\n"), Rows::new("", &self.format), Vec::new());
        for record in reader(text.as_bytes(), self.format.header.separator, false).records().flatten() {
            let line = record.position().map_or(1, csv::Position::line);
            faults
                .extend(rows.add(&record, line, &self.format).err().map(|cause| (line as usize - 1, cause)));
        }
        (rows.finish(), faults)
    }
}
