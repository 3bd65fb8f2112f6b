//! The payloads of one live source: V2X packets, RDF documents, and lines of V2X, of `.facts` and of tables.

use std::ops::Range;

use itertools::Itertools;

use super::audit::Audit;
use super::placement::Conversion;
use super::table::LiveTable;
use super::v2x::{LiveMessages, is_hex};
use super::{ReadOptions, facts};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Fact, HashMap, Name, Time, Value};
use crate::ontology::{Document, Syntax};
use crate::syntax::Prefixes;

/// The most bytes in a message, or in a line of standard input.
pub const MAX_PAYLOAD: usize = 16 << 20;

pub struct Payload {
    pub bytes: Vec<u8>,
    /// By this machine's clock.
    pub arrival: Time,
    /// Since when it may have waited at a broker. Without one, that is its arrival.
    pub drained: Time,
}

pub struct Decoder {
    options: ReadOptions,
    /// Whether its payloads are just pieces of one text, whose lines are counted.
    is_text: bool,
    count: u64,
    prefixes: Prefixes,
    conversion: Option<Conversion>,
    messages: LiveMessages,
    table: Option<LiveTable>,
    audit: Audit,
}

pub struct Decoded {
    /// It has no streams.
    pub batch: Batch,
    /// In the order of their arrival.
    pub units: Vec<Unit>,
    /// What cannot be read, and why.
    pub faults: Vec<(String, Diagnostic)>,
}

/// Facts that one station sent at once.
#[derive(Clone)]
pub struct Unit {
    pub facts: Range<usize>,
    /// The station, and what time it is by its clock.
    pub claim: Option<(Name, Time)>,
}

impl Decoder {
    pub fn new(options: &ReadOptions, is_text: bool) -> Result<Self> {
        let conversion = options.placement.as_ref().map(|placement| placement.conversion()).transpose()?;
        let ((count, prefixes, messages, table), audit) = (Default::default(), Audit::live());
        Ok(Self { options: options.clone(), is_text, count, prefixes, conversion, messages, table, audit })
    }

    /// Notes the time that this source had reached in an earlier run, from which its backlog goes on.
    pub fn resume(&mut self, reached: Time) {
        self.messages.backlog.reached = reached;
    }

    /// `crs` is that of all sources. The first geometry decides it, if nothing has.
    pub fn decode(&mut self, payloads: &[Payload], crs: &mut Option<Crs>) -> Decoded {
        let mut decoded = Decoded { batch: Batch::default(), units: Vec::new(), faults: Vec::new() };
        // Rows are read together, since starting a reader takes longer than a row.
        let mut rows = Vec::new();
        for Payload { bytes, arrival, drained } in payloads {
            self.count += u64::from(!self.is_text);
            self.messages.backlog.drained = *drained;
            if !self.is_text && decoded.is_too_large(bytes, self.place(self.count)) {
                continue;
            }
            let is_packet =
                !self.is_text && bytes.first().is_some_and(|first| matches!(first, ..9 | 0x11 | 0x12 | 0xff));
            if is_packet {
                let outcome =
                    decoded.add_message(crs, |batch| self.messages.add_packet(bytes, *arrival, batch));
                decoded.note(outcome, || hex::encode(bytes), self.place(self.count));
                continue;
            }
            let text = str::from_utf8(bytes).ok().filter(|_| !self.is_text);
            if let Some((text, syntax)) = text.and_then(|text| Some((text, super::rdf_syntax(text)?))) {
                let outcome = self.add_document(text, syntax, crs, &mut decoded);
                decoded.note(outcome, || text.into(), self.place(self.count));
                continue;
            }
            let is_record = !self.is_text && matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['));
            let is_break = |byte: &u8| !is_record && *byte == b'\n';
            for line in bytes.strip_suffix(b"\n").unwrap_or(bytes).split(is_break) {
                self.count += u64::from(self.is_text);
                if decoded.is_too_large(line, self.place(self.count)) {
                    continue;
                }
                // A lone carriage return ends a line too.
                for line in line.trim_ascii_end().split(|byte| !is_record && *byte == b'\r') {
                    let outcome =
                        match str::from_utf8(line).map(|line| line.trim_start_matches('\u{feff}').trim()) {
                            Ok(line) => self.add_line(line, *arrival, &mut rows, crs, &mut decoded),
                            Err(_) => Err(Diagnostic::new("it is neither UTF-8 text nor a V2X packet")),
                        };
                    decoded.note(outcome, || String::from_utf8_lossy(line).into(), self.place(self.count));
                }
            }
        }
        self.add_rows(&mut rows, crs, &mut decoded);
        decoded
    }

    /// For facts that need no decoding. They all come from one station, whose clock shows `time`.
    pub fn take_station(
        &mut self,
        mut batch: Batch,
        station: &str,
        time: Time,
        crs: &mut Option<Crs>,
    ) -> Result<Decoded> {
        let is_in_metres = !batch.is_in_pixels && matches!(batch.crs, Some((Crs::Local, _)));
        self.conversion
            .iter_mut()
            .filter(|_| is_in_metres)
            .try_for_each(|conversion| conversion.place_all(&mut batch, &mut Vec::new()))?;
        batch.crs.into_iter().try_for_each(|(own, _)| agree(own, crs))?;
        batch.unpack_streams();
        let units =
            vec![Unit { facts: 0..batch.facts.len(), claim: Some((batch.names.word(station), time)) }];
        Ok(Decoded { batch, units, faults: Vec::new() })
    }

    fn place(&self, count: u64) -> (&'static str, u64) {
        (if self.is_text { "line" } else { "message" }, count)
    }

    fn add_line<'l>(
        &mut self,
        line: &'l str,
        arrival: Time,
        rows: &mut Vec<(u64, &'l str)>,
        crs: &mut Option<Crs>,
        decoded: &mut Decoded,
    ) -> Result<()> {
        if line.starts_with(['{', '[']) {
            for record in serde_json::Deserializer::from_str(line).into_iter::<serde_json::Value>() {
                let record = record.map_err(|error| Diagnostic::new(format!("invalid JSON: {error}")))?;
                for record in record.as_array().map_or(std::slice::from_ref(&record), Vec::as_slice) {
                    decoded.add_message(crs, |batch| self.messages.add_json(record, arrival, batch))?;
                }
            }
            return Ok(());
        }
        let table = self.table.as_ref().filter(|table| table.fits(line));
        if table.is_some_and(|table| table.header == line) {
            return Ok(());
        }
        // A row that starts with a number can be nothing else.
        let is_row = table.is_some();
        let as_fact = if is_row && line.starts_with(|c: char| c.is_ascii_digit()) {
            None
        } else {
            Some(self.add_fact(line, crs, decoded))
        };
        match as_fact {
            Some(Ok(())) => {}
            Some(Err(_))
                if let Some(table) = (!is_row || !line.contains(char::is_numeric))
                    .then(|| LiveTable::new(line, &self.options))
                    .flatten() =>
            {
                self.add_rows(rows, crs, decoded);
                self.table = Some(table?);
            }
            Some(Err(_)) if !is_row && is_hex(line) => {
                decoded.add_message(crs, |batch| self.messages.add_hex(line, arrival, batch))?
            }
            Some(Err(cause)) if !is_row => return Err(cause),
            _ => rows.push((self.count, line)),
        }
        Ok(())
    }

    /// All of its facts or none. Its axioms are not used.
    fn add_document(
        &mut self,
        text: &str,
        syntax: Syntax,
        crs: &mut Option<Crs>,
        decoded: &mut Decoded,
    ) -> Result<()> {
        let mut document = Document::parse(
            "RDF",
            "urn:wayside:message/",
            syntax,
            text.trim_start_matches('\u{feff}').into(),
        )?;
        document.zone.clone_from(&self.options.zone);
        let mut own = document.assertions(true)?;
        own.crs.into_iter().try_for_each(|(declared, _)| agree(declared, crs))?;
        for fact in own.facts.iter_mut().filter(|fact| fact.value.is_geometry() && own.crs.is_none()) {
            self.place_geometry(&mut fact.value, crs)?;
        }
        decoded.batch.findings.append(own.findings);
        for fact in &own.facts {
            let fact = decoded
                .batch
                .adopt(fact, |name, names| names.intern(own.names.text(name), own.names.is_iri(name)));
            decoded.batch.facts.push(fact);
            decoded.close_unit();
        }
        Ok(())
    }

    fn add_fact(&mut self, line: &str, crs: &mut Option<Crs>, decoded: &mut Decoded) -> Result<()> {
        let (batch, first) = (&mut decoded.batch, decoded.units.last().map_or(0, |last| last.facts.end));
        (batch.crs, batch.off_globe) = (None, None);
        facts::add_line(line, 0, &mut self.prefixes, batch)?;
        let declared = batch.crs.map(|(declared, _)| declared).filter(|_| self.conversion.is_none());
        let outcome = match batch.facts.get_mut(first) {
            Some(fact) if fact.value.is_geometry() => self.place_geometry(&mut fact.value, crs),
            _ => declared.map_or(Ok(()), |declared| agree(declared, crs)),
        };
        batch.facts.truncate(if outcome.is_ok() { usize::MAX } else { first });
        decoded.close_unit();
        outcome
    }

    fn place_geometry(&mut self, geometry: &mut Value, crs: &mut Option<Crs>) -> Result<()> {
        if let Some(conversion) = &mut self.conversion {
            conversion.place_value(geometry)?;
        }
        crs.unwrap_or_default().check(geometry)?;
        agree(crs.unwrap_or_default(), crs)
    }

    fn add_rows(&mut self, rows: &mut Vec<(u64, &str)>, crs: &mut Option<Crs>, decoded: &mut Decoded) {
        let (rows, Some(table)) = (std::mem::take(rows), &self.table) else { return };
        let ((mut batch, mut tracks), faults) = table.read(&rows.iter().map(|(_, line)| *line).collect_vec());
        let placed = self
            .conversion
            .iter_mut()
            .filter(|_| batch.crs.is_none_or(|(own, _)| own == Crs::Local))
            .collect_vec();
        let outcome =
            placed.into_iter().try_for_each(|conversion| conversion.place_all(&mut batch, &mut tracks));
        let outcome = outcome.and_then(|()| {
            batch
                .crs
                .map(|(own, _)| own)
                .or(batch.has_geometry.then(|| crs.unwrap_or_default()))
                .map_or(Ok(()), |own| agree(own, crs))
        });
        let faults = outcome
            .as_ref()
            .map_or_else(|cause| (0..rows.len()).map(|row| (row, cause.clone())).collect(), |()| faults);
        faults.into_iter().for_each(|(row, cause)| {
            decoded.note(Err(cause), || rows[row].1.into(), self.place(rows[row].0))
        });
        if outcome.is_err() {
            return;
        }
        tracks
            .into_iter()
            .for_each(|reports| self.audit.admit_live(reports, crs.unwrap_or_default(), &mut batch));
        decoded.batch.findings.append(std::mem::take(&mut batch.findings));
        let traits = std::mem::take(&mut batch.facts);
        batch.unpack_streams();
        batch.facts.extend(traits);
        // Each row's facts come together again, in the order of the rows.
        let mut order = HashMap::default();
        let mut row_of = |fact: &Fact| {
            let next = order.len();
            *order.entry((fact.subject, fact.validity.recorded_start())).or_insert(next)
        };
        let mut known = vec![None; batch.names.len()];
        for (_, fact) in batch.facts.iter().map(|fact| (row_of(fact), fact)).sorted_by_key(|(row, _)| *row) {
            let fact = decoded.batch.adopt(fact, |name, names| {
                *known[name.index()].get_or_insert_with(|| names.word(batch.names.text(name)))
            });
            decoded.batch.facts.push(fact);
            decoded.close_unit();
        }
    }
}

fn agree(own: Crs, crs: &mut Option<Crs>) -> Result<()> {
    match *crs.get_or_insert(own) {
        known if known == own => Ok(()),
        known => {
            Err(Diagnostic::new(format!("it has {own} coordinates, and the other facts have {known} ones")))
        }
    }
}

impl Decoded {
    /// Notes a fault if it is.
    fn is_too_large(&mut self, bytes: &[u8], place: (&str, u64)) -> bool {
        if bytes.len() > MAX_PAYLOAD {
            let cause =
                Diagnostic::new(format!("it is larger than {} MiB, which is the limit", MAX_PAYLOAD >> 20));
            self.note(Err(cause), || String::from_utf8_lossy(&bytes[..1000]).into(), place);
        }
        bytes.len() > MAX_PAYLOAD
    }

    fn note(&mut self, outcome: Result<()>, content: impl FnOnce() -> String, (unit, count): (&str, u64)) {
        if let Err(cause) = outcome {
            self.faults.push((content(), cause.within(format_args!("{unit} {count}"))));
        }
    }

    fn add_message(
        &mut self,
        crs: &mut Option<Crs>,
        add: impl FnOnce(&mut Batch) -> Result<()>,
    ) -> Result<()> {
        let (facts, revisions) = (self.batch.facts.len(), self.batch.revisions.len());
        let outcome = add(&mut self.batch).and_then(|()| agree(Crs::Wgs84, crs));
        if outcome.is_err() {
            self.batch.facts.truncate(facts);
            self.batch.revisions.truncate(revisions);
        }
        self.close_unit();
        outcome
    }

    /// Makes a unit of the facts that are in none, or adds them to the last if its claim is the same.
    fn close_unit(&mut self) {
        let facts = self.units.last().map_or(0, |last| last.facts.end)..self.batch.facts.len();
        let own = &self.batch.facts[facts.clone()];
        let Some(first) = own.first() else { return };
        let time =
            own.iter().filter_map(|fact| fact.validity.recorded_start().or(fact.validity.issued())).max();
        let claim = time.map(|time| (first.subject, time));
        match self.units.last_mut().filter(|last| last.claim == claim) {
            Some(last) => last.facts.end = facts.end,
            None => self.units.push(Unit { facts, claim }),
        }
    }
}
