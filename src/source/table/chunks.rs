//! Cuts a table between its records, so that threads can read the chunks side by side.

use std::io::{self, Read};

use csv::{ByteRecord, StringRecord};

use super::cell::{Cell, Cells};
use super::header::Header;
use super::parts::Visit;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::file::{not_utf8, unreadable};

pub struct Chunk {
    bytes: Vec<u8>,
    lines_before: u64,
    has_header: bool,
}

pub struct Chunks<R> {
    input: R,
    origin: String,
    separator: u8,
    /// The next chunk, as far as it has been read.
    rest: Chunk,
    /// It is raised once the records before it have been handed out.
    failure: Option<io::Error>,
}

impl<R: Read> Chunks<R> {
    /// `input` starts with the header.
    pub fn new(input: R, origin: String, header: &Header) -> Self {
        let rest = Chunk { bytes: Vec::new(), lines_before: header.preamble as u64, has_header: true };
        Self { input, origin, separator: header.separator, rest, failure: None }
    }

    /// About `size` bytes; `None` at the end.
    pub fn next(&mut self, size: usize) -> Result<Option<Chunk>> {
        loop {
            if let Some(error) = self.failure.take() {
                return Err(unreadable(&error).on_line(&self.origin, self.rest.lines_before + 1));
            }
            let bytes = &mut self.rest.bytes;
            // A record longer than a chunk doubles it, so that it is not scanned over and over.
            let wanted = size.max(bytes.len());
            bytes.reserve(wanted);
            let end = match self.input.by_ref().take(wanted as u64).read_to_end(bytes) {
                Ok(_) if bytes.is_empty() => return Ok(None),
                Ok(count) if count < wanted => bytes.len(),
                outcome => {
                    self.failure = outcome.err();
                    whole_records(bytes, self.separator)
                }
            };
            if end > 0 {
                let lines_before =
                    self.rest.lines_before + memchr::memchr_iter(b'\n', &bytes[..end]).count() as u64;
                let rest = Chunk { bytes: bytes.split_off(end), lines_before, has_header: false };
                return Ok(Some(std::mem::replace(&mut self.rest, rest)));
            }
        }
    }
}

pub fn reader(bytes: &[u8], separator: u8, has_header: bool) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(separator)
        .flexible(true)
        .has_headers(has_header)
        .buffer_capacity(1 << 15)
        .from_reader(bytes)
}

/// How many of these bytes are records that surely end in them.
fn whole_records(bytes: &[u8], separator: u8) -> usize {
    if memchr::memchr(b'"', bytes).is_none() {
        return memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |last| last + 1);
    }
    // A quoted cell may hold line breaks.
    let (mut records, mut record, mut last_start) = (reader(bytes, separator, false), ByteRecord::new(), 0);
    while records.read_byte_record(&mut record).is_ok_and(|is_read| is_read) {
        last_start = record.position().map_or(0, csv::Position::byte);
    }
    last_start as usize
}

impl Chunk {
    pub fn each_row(&self, header: &Header, origin: &str, visit: Visit) -> Result<()> {
        let (mut records, mut record) =
            (reader(&self.bytes, header.separator, self.has_header), StringRecord::new());
        let has_quotes = memchr::memchr(b'"', &self.bytes).is_some();
        loop {
            let outcome = records.read_record(&mut record);
            // A record's position is before the line breaks that lead up to it.
            let (byte, line) =
                record.position().map_or((0, 1), |position| (position.byte() as usize, position.line()));
            let breaks = self.bytes[byte..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
            let line = self.lines_before + line + breaks.filter(|byte| **byte == b'\n').count() as u64;
            match outcome {
                Ok(true)
                    if has_quotes
                        && swallows_rows(
                            &record,
                            &self.bytes[byte..records.position().byte() as usize],
                            header,
                        ) =>
                {
                    Err(Diagnostic::new(
                        "a quote is opened here and not closed, so the rows below would be lost",
                    )
                    .hint("close it, or write a quote within a cell as \"\""))
                }
                Ok(true) => visit(&record.iter().map(Cell::of_text).collect::<Cells>(), line),
                Ok(false) => return Ok(()),
                Err(_) => Err(not_utf8()),
            }
            .map_err(|cause| cause.on_line(origin, line))?;
        }
    }
}

/// Whether a cell runs over a line break and is not quoted properly, or has lines that are rows of the table.
fn swallows_rows(record: &StringRecord, written: &[u8], header: &Header) -> bool {
    record.iter().filter(|cell| cell.contains(['\n', '\r'])).any(|cell| {
        let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
        let is_row = |line: &str| {
            line.bytes().filter(|byte| *byte == header.separator).count() + 1 == header.titles.len()
                && line.contains(char::is_numeric)
        };
        memchr::memmem::find(written, quoted.as_bytes()).is_none()
            || cell.split(['\n', '\r']).skip(1).any(is_row)
    })
}
