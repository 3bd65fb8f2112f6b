//! Cuts a table between its records, so that threads can read the chunks side by side.

use std::io::{self, Read};

use csv::{ByteRecord, StringRecord};

use super::rows::{Format, Rows};
use crate::diagnostic::Result;
use crate::source::file::{not_utf8, unreadable};

pub struct Chunk {
    bytes: Vec<u8>,
    lines_before: u64,
    has_header: bool,
}

pub struct Chunks<'c, R> {
    input: R,
    origin: &'c str,
    separator: u8,
    /// The next chunk, as far as it has been read.
    rest: Chunk,
    /// It is raised once the records before it have been handed out.
    failure: Option<io::Error>,
}

impl<'c, R: Read> Chunks<'c, R> {
    /// `input` starts with the header.
    pub fn new(input: R, origin: &'c str, format: &Format) -> Self {
        let rest = Chunk { bytes: Vec::new(), lines_before: format.header.preamble as u64, has_header: true };
        Self { input, origin, separator: format.header.separator, rest, failure: None }
    }

    /// About `size` bytes; `None` at the end.
    pub fn next(&mut self, size: usize) -> Result<Option<Chunk>> {
        loop {
            if let Some(error) = self.failure.take() {
                return Err(unreadable(&error).on_line(self.origin, self.rest.lines_before + 1));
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
    pub fn read_into(&self, rows: &mut Rows, format: &Format) -> Result<()> {
        let (mut records, mut record) =
            (reader(&self.bytes, format.header.separator, self.has_header), StringRecord::new());
        loop {
            let outcome = records.read_record(&mut record);
            // A record's position is before the line breaks that lead up to it.
            let (byte, line) =
                record.position().map_or((0, 1), |position| (position.byte() as usize, position.line()));
            let breaks = self.bytes[byte..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
            let line = self.lines_before + line + breaks.filter(|byte| **byte == b'\n').count() as u64;
            match outcome {
                Ok(true) => rows.add(&record, line, format),
                Ok(false) => return Ok(()),
                Err(_) => Err(not_utf8()),
            }
            .map_err(|cause| cause.on_line(&rows.batch.origin, line))?;
        }
    }
}
