//! A table whose rows arrive a few at a time, one a line.

use itertools::Itertools;

use super::cell::{Cell, Cells};
use super::chunks::reader;
use super::content::Content;
use super::format::Format;
use super::header::Header;
use super::rows::Rows;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Batch;
use crate::source::ReadOptions;
use crate::source::audit::Reports;

/// The index of a row, and why it gives no facts.
type Fault = (usize, Diagnostic);

pub struct LiveTable {
    pub header: String,
    format: Format,
}

impl LiveTable {
    /// `None` unless the line names a time and an id.
    pub fn new(line: &str, options: &ReadOptions) -> Option<Result<Self>> {
        let has_samples = |header: &Header| {
            matches!(Content::of(header, &options.columns), Some(Content::Samples | Content::Lights))
        };
        let header = Header::find(line, &options.columns).filter(has_samples)?;
        Some(
            Format::new(header, None, options, &mut Vec::new())
                .map(|format| Self { header: line.into(), format }),
        )
    }

    /// Whether the line can be one of its rows.
    pub fn fits(&self, line: &str) -> bool {
        let separators = line.bytes().filter(|byte| *byte == self.format.header.separator).count();
        separators + 1 >= self.format.header.titles.len() && line.matches('"').count().is_multiple_of(2)
    }

    /// The facts of these rows, and the fault of each that gives none.
    pub fn read(&self, lines: &[&str]) -> ((Batch, Vec<Reports>), Vec<Fault>) {
        let (text, mut rows, mut faults) = (lines.iter().join("\n"), Rows::new("", &self.format), Vec::new());
        for record in reader(text.as_bytes(), self.format.header.separator, false).records().flatten() {
            let line = record.position().map_or(1, csv::Position::line);
            faults.extend(
                rows.add(&record.iter().map(Cell::of_text).collect::<Cells>(), line, &self.format)
                    .err()
                    .map(|cause| (line as usize - 1, cause)),
            );
        }
        (rows.finish(), faults)
    }
}
