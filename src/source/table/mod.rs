//! Trajectory tables: a time, an id, a position, and one property for each other column.

mod header;

use std::io::BufRead;

use csv::StringRecord;
use geo_types::Coord;

pub use self::header::missing_header;
use self::header::{Columns, Header, MEASURES};
use super::file::{SourceFile, not_utf8, unreadable};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Batch, Crs, Fact, HashMap, Name, Predicate, Time, Validity, Value, parse_wkt};
use crate::syntax::looks_like_wkt;

pub fn has_header(start: &str) -> bool {
    Header::find(start).is_some()
}

struct TableReader {
    batch: Batch,
    header: Header,
    columns: Columns,
    positions: usize,
    /// For each of `columns.properties`, its stream and whether it must hold numbers.
    streams: Vec<(usize, bool)>,
    first_seen: HashMap<(Name, Name), Time>,
    /// Whether decimals have a comma, once a number has shown it.
    decimal_comma: Option<bool>,
}

pub fn read(file: SourceFile, crs: Option<Crs>) -> Result<Batch> {
    let start = file.start();
    let header = Header::find(&start).ok_or_else(|| missing_header(&start).within(&file.name))?;
    let (name, preamble, line_end) =
        (file.name.clone(), header.preamble as u64, if start.contains('\n') { b'\n' } else { b'\r' });
    let columns = header.columns(crs).map_err(|cause| cause.on_line(&name, preamble + 1))?;
    let mut input = file.into_reader()?;
    for _ in 0..preamble {
        input.skip_until(line_end).map_err(|error| unreadable(&error).within(&name))?;
    }
    let mut records = csv::ReaderBuilder::new()
        .delimiter(header.separator)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(input);
    let mut batch = Batch::new(&name);
    batch.crs = columns.position.map(|(_, crs)| (crs, preamble + 1));
    let streams = columns
        .properties
        .iter()
        .map(|(_, property)| (batch.stream(property), MEASURES.contains(&property.as_str())))
        .collect();
    let mut reader = TableReader {
        positions: batch.stream("pos"),
        batch,
        header,
        columns,
        streams,
        first_seen: HashMap::default(),
        decimal_comma: None,
    };
    let mut record = StringRecord::new();
    loop {
        let outcome = records.read_record(&mut record);
        let line = preamble + record.position().map_or(1, csv::Position::line);
        match outcome.map_err(|error| error.into_kind()) {
            Ok(true) => reader.add(&record, line),
            Ok(false) => return Ok(reader.finish()),
            Err(csv::ErrorKind::Io(error)) => Err(unreadable(&error)),
            Err(_) => Err(not_utf8()),
        }
        .map_err(|cause| cause.on_line(&name, line))?;
    }
}

impl TableReader {
    fn add(&mut self, record: &StringRecord, line: u64) -> Result<()> {
        let cell = |column: usize| record[column].trim();
        let titles = &self.header.titles;
        if record.len() != titles.len() || cell(self.columns.id).is_empty() {
            let used = |cells: &mut dyn Iterator<Item = &str>| {
                cells
                    .enumerate()
                    .filter(|(_, cell)| !cell.trim().is_empty())
                    .last()
                    .map_or(0, |(index, _)| index + 1)
            };
            let (filled, expected) = (used(&mut record.iter()), used(&mut titles.iter().map(String::as_str)));
            if filled == 0 {
                return Ok(());
            }
            if record.len() < expected || filled > titles.len() {
                let cause = Diagnostic::new(format!(
                    "the header has {expected} columns, but this row has {}",
                    record.len()
                ));
                return Err(cause.hint(if record.len() < expected {
                    "is the file truncated?"
                } else {
                    "quote a cell that holds the separator"
                }));
            }
            if cell(self.columns.id).is_empty() {
                return Err(Diagnostic::new("this row has no id"));
            }
        }
        if cell(self.columns.time) == titles[self.columns.time]
            && cell(self.columns.id) == titles[self.columns.id]
        {
            // The header again, as where files were joined.
            return Ok(());
        }
        let time =
            self.time(cell(self.columns.time)).map_err(|cause| self.in_column(self.columns.time, cause))?;
        let subject = self.batch.names.word(cell(self.columns.id));
        if let Some(class) = self.columns.class.map(cell).filter(|class| !class.is_empty()) {
            let first = self.first_seen.entry((self.batch.names.word(class), subject)).or_insert(time);
            *first = time.min(*first);
        }
        if let Some(([x, y], crs)) =
            self.columns.position.filter(|([x, y], _)| !cell(*x).is_empty() || !cell(*y).is_empty())
        {
            let mut coordinate =
                |column| self.measure(cell(column)).map_err(|cause| self.in_column(column, cause));
            let position = Value::Point(Coord { x: coordinate(x)?, y: coordinate(y)? });
            crs.check(&position)?;
            self.batch.has_geometry = true;
            self.batch.streams[self.positions].1.push(subject, time, position);
        }
        for index in 0..self.streams.len() {
            let (column, (stream, is_measure)) = (self.columns.properties[index].0, self.streams[index]);
            if !cell(column).is_empty() {
                let value = if is_measure {
                    self.measure(cell(column)).map(Value::Number)
                } else {
                    self.value(cell(column), line)
                };
                let value = value.map_err(|cause| self.in_column(column, cause))?;
                self.batch.streams[stream].1.push(subject, time, value);
            }
        }
        Ok(())
    }

    fn in_column(&self, column: usize, cause: Diagnostic) -> Diagnostic {
        cause.within(format_args!("column `{}`", self.header.titles[column]))
    }

    fn time(&mut self, text: &str) -> Result<Time> {
        self.number(text)?.and_then(Time::from_seconds).map_or_else(|| Time::parse(text), Ok)
    }

    fn measure(&mut self, text: &str) -> Result<f64> {
        self.number(text)?.ok_or_else(|| {
            let cause = if text.is_empty() { "the cell is empty".into() } else { format!("`{}` is not a number", excerpt(text)) };
            Diagnostic::new(cause).hint("write plain digits, without a unit or a thousands separator; leave a cell empty for no value")
        })
    }

    fn value(&mut self, text: &str, line: u64) -> Result<Value> {
        // `007` is a code: as a number it would lose its zeros.
        let is_code = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        if let Some(number) = self.number(text)?.filter(|_| !is_code) {
            return Ok(Value::Number(number));
        }
        if text.ends_with(')') && looks_like_wkt(text) && !text[..5].contains(char::is_lowercase) {
            let geometry = parse_wkt(text)?;
            self.batch.note_geometry(&geometry, || line);
            return Ok(geometry);
        }
        let flag = [true, false]
            .into_iter()
            .find(|&flag| text.eq_ignore_ascii_case(if flag { "true" } else { "false" }));
        Ok(flag.map_or_else(|| Value::Name(self.batch.names.word(text)), Value::Bool))
    }

    /// A decimal comma is read where commas do not separate cells.
    #[inline]
    fn number(&mut self, text: &str) -> Result<Option<f64>> {
        let may_have_commas = self.header.separator != b',';
        let (number, has_comma) = match fast_float2::parse::<f64, _>(text) {
            Ok(number) => (number, false),
            Err(_) => match text.replace('−', "-").replacen(',', ".", usize::from(may_have_commas)).parse()
            {
                Ok(number) => (number, text.contains(',')),
                Err(_) => return Ok(None),
            },
        };
        if !number.is_finite() {
            return Err(Diagnostic::new(format!("`{}` is not a finite number", excerpt(text)))
                .hint("leave a cell empty for no value"));
        }
        if may_have_commas
            && (has_comma || text.contains('.'))
            && *self.decimal_comma.get_or_insert(has_comma) != has_comma
        {
            let cause = format!(
                "`{}` is ambiguous, since this file has numbers with a point and numbers with a comma",
                excerpt(text)
            );
            return Err(Diagnostic::new(cause).hint("save it without thousands separators"));
        }
        Ok(Some(number))
    }

    fn finish(mut self) -> Batch {
        let membership = |((class, subject), first)| Fact {
            predicate: Predicate::class(class),
            subject,
            value: Value::MEMBER,
            validity: Validity::Since(first),
        };
        self.batch.facts.extend(self.first_seen.into_iter().map(membership));
        self.batch
    }
}
