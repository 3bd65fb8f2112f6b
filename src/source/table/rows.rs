//! A table's rows as reports on road users and signals.

use super::cell::{Cell, Cells};
use super::clock::without_colons;
use super::columns::Source;
use super::format::{Format, LONGEST_DAY};
use super::long::{self, Halves};
use super::numbers::Numbers;
use super::signals::{self, LightColumns};
use super::units::Role;
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Batch, Finding, HashMap, Name, Time, Validity, Value};
use crate::source::audit::{self, Report, Reports, is_placeholder_id};
use crate::source::cells;
use crate::source::signals::signal_name;

/// What spreadsheets call a row that sums up those above it.
const TOTALS: [&str; 9] =
    ["total", "totals", "total:", "grand total", "sum", "summe", "gesamt", "average", "mean"];

pub struct Rows {
    pub batch: Batch,
    /// One for each recording, in the order of their first rows.
    pub tracks: Vec<Reports>,
    /// The index in `tracks` of each recording, and of that of the last row.
    recordings: HashMap<Option<String>, usize>,
    current: (String, usize),
    pub(super) numbers: Numbers,
    pub(super) halves: Halves,
    /// For each of `columns.properties`.
    streams: Vec<usize>,
}

/// The cells of one row, by their roles.
#[derive(Clone, Copy)]
pub(super) struct Row<'r> {
    pub cells: &'r [Cell<'r>],
    pub line: u64,
    pub format: &'r Format,
}

impl<'r> Row<'r> {
    #[inline]
    pub fn at(self, column: usize) -> Cell<'r> {
        self.cells.get(column).copied().unwrap_or(Cell::Empty)
    }

    #[inline]
    pub fn get(self, role: Role) -> Cell<'r> {
        self.format.columns.get(role).map_or(Cell::Empty, |source| self.at(source.column))
    }

    pub fn in_column(self, column: usize) -> impl Fn(Diagnostic) -> Diagnostic {
        move |cause| cause.within(format_args!("column `{}`", self.format.header.titles[column]))
    }
}

impl Rows {
    pub fn new(origin: &str, Format { header, columns, .. }: &Format) -> Self {
        let mut batch = Batch {
            crs: columns.position.map(|(_, crs)| (crs, header.preamble as u64 + 1)),
            ..Batch::new(origin)
        };
        // Every part of a file has the same streams in the same order.
        ["pos", "speed", "heading", "acceleration", "hasState"]
            .into_iter()
            .for_each(|property| _ = batch.stream(property));
        let streams = columns.properties.iter().map(|(_, property)| batch.stream(property)).collect();
        let (tracks, recordings, current, halves) = Default::default();
        Self { batch, tracks, recordings, current, numbers: Numbers::new(header.separator), halves, streams }
    }

    pub fn add(&mut self, cells: &[Cell], line: u64, format: &Format) -> Result<()> {
        let (count, repeated) = (format.header.titles.len(), format.columns.layout.repeated);
        if repeated == 0 || cells.len() <= count {
            return self.add_row(Row { cells, line, format });
        }
        let (fixed, samples) = cells.split_at(count - repeated);
        let mut samples =
            samples.chunks(repeated).filter(|sample| !sample.iter().all(|cell| cell.is_empty()));
        samples.try_for_each(|sample| {
            self.add_row(Row { cells: &fixed.iter().chain(sample).copied().collect::<Cells>(), line, format })
        })
    }

    fn add_row(&mut self, row: Row) -> Result<()> {
        let Format { columns, header, .. } = row.format;
        let Some(clock) = columns.get(Role::Time) else { return Ok(()) };
        let id = if columns.get(Role::Id).is_some() {
            row.get(Role::Id).text()
        } else {
            row.format.stem.as_str().into()
        };
        if !columns.is_long() && [row.at(0), row.get(Role::Id), row.get(Role::Time)].into_iter().any(is_total)
        {
            self.batch.findings.add(Finding::warning("left out {} of totals").counting(1, "row"));
            return Ok(());
        }
        let is_odd =
            row.cells.len() != header.titles.len() || id.is_empty() || row.get(Role::Time).is_empty();
        // The header comes again where files were joined.
        if is_odd && is_blank(row.cells, &header.titles)?
            || row.get(Role::Time) == Cell::Text(&header.titles[clock.column])
        {
            return Ok(());
        }
        let id = if columns.is_long() { long::unescaped(&id) } else { &id };
        if id.is_empty() {
            return Err(Diagnostic::new("this row has no id"));
        } else if row.format.subjects.as_ref().is_some_and(|is_wanted| !is_wanted(id)) {
            return Ok(());
        } else if columns.has_positions() && is_placeholder_id(id) {
            self.batch.findings.add(
                Finding::warning("left out {} with a placeholder for an id").counting(1, "row").example(id),
            );
            return Ok(());
        }
        self.enter_recording(row);
        let subject = self.batch.names.word(id);
        if columns.is_long() && row.get(Role::Time).is_empty() {
            return self.long_row(subject, Validity::Always, row);
        }
        let time = self.time(row.get(Role::Time), clock, row)?;
        if columns.is_long() {
            let mut other =
                |role| (!row.get(role).is_empty()).then(|| self.time(row.get(role), clock, row)).transpose();
            let validity = long::validity(time, other(Role::End)?, other(Role::Issued)?)?;
            self.long_row(subject, validity, row)?;
        }
        self.add_states(id, time, row)?;
        let report = Report { class: self.class(id, row), ..self.measure(Report::new(subject, time), row)? };
        self.reports().rows.push(report);
        for (index, (column, _)) in columns.properties.iter().enumerate() {
            if let Some(value) = self.value(row.at(*column), row.line).map_err(row.in_column(*column))? {
                self.tracks[self.current.1].add_other(self.streams[index], value);
            }
        }
        Ok(())
    }

    /// Those of the last row's recording.
    #[inline]
    pub(super) fn reports(&mut self) -> &mut Reports {
        &mut self.tracks[self.current.1]
    }

    #[inline]
    fn enter_recording(&mut self, row: Row) {
        let (own, source) = (row.get(Role::Recording).text(), &row.format.source);
        if self.tracks.is_empty() || self.current.0 != own {
            let recording = (!own.is_empty()).then(|| {
                source.recording.iter().map(String::as_str).chain([&*own]).collect::<Vec<_>>().join(" ")
            });
            self.current = (
                own.into(),
                self.index_of(&audit::Source {
                    recording: recording.or(source.recording.clone()),
                    ..source.clone()
                }),
            );
        }
    }

    fn index_of(&mut self, source: &audit::Source) -> usize {
        *self.recordings.entry(source.recording.clone()).or_insert_with(|| {
            self.tracks.push(Reports::new(source.clone()));
            self.tracks.len() - 1
        })
    }

    #[inline]
    fn add_states(&mut self, id: &str, time: Time, row: Row) -> Result<()> {
        if let Some(Source { column, .. }) =
            row.format.columns.get(Role::State).filter(|_| !row.get(Role::State).is_empty())
        {
            self.add_state(
                &signal_name(id),
                time,
                signals::state(&row.at(*column).text()).map_err(row.in_column(*column))?,
            );
        }
        for (column, name) in row
            .format
            .lights
            .iter()
            .flat_map(|lights| &lights.0)
            .filter(|(column, _)| !row.at(*column).is_empty())
        {
            self.add_state(
                name,
                time,
                LightColumns::state(&row.at(*column).text()).map_err(row.in_column(*column))?,
            );
        }
        Ok(())
    }

    fn add_state(&mut self, signal: &str, time: Time, state: &str) {
        let (stream, signal, state) =
            (self.batch.stream("hasState"), self.batch.names.word(signal), self.batch.names.word(state));
        self.reports().rows.push(Report::new(signal, time));
        self.reports().add_other(stream, Value::Name(state));
    }

    #[inline]
    fn class(&mut self, id: &str, row: Row) -> Option<Name> {
        let Format { columns, companions, .. } = row.format;
        let probability = |column: usize| {
            self.numbers.clone().optional(row.at(column)).ok().flatten().filter(|share| *share > 0.0)
        };
        let weighed =
            columns.probabilities.iter().filter_map(|(column, word)| Some((probability(*column)?, word)));
        let likeliest = weighed.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word);
        let cell = row.get(Role::Class).text();
        let word = companions
            .classes
            .get(id)
            .or(likeliest.filter(|_| cell.is_empty()))
            .map_or(&*cell, String::as_str);
        (!word.is_empty()).then(|| self.batch.names.word(columns.layout.class(word)))
    }

    /// Takes in the rows that follow these. False, with nothing taken, if their decimals differ.
    pub fn absorb(&mut self, later: Self) -> bool {
        let Self { batch: Batch { names, has_geometry, off_globe, findings, .. }, numbers, tracks, .. } =
            later;
        if !self.numbers.absorb(numbers) {
            return false;
        }
        let known: Vec<Name> =
            (0..names.len() as u32).map(|name| self.batch.names.word(names.text(Name(name)))).collect();
        for reports in tracks {
            let index = self.index_of(&reports.source);
            self.tracks[index].append(reports, |name| known[name.index()]);
        }
        // No cell has this text, so the next row looks its recording up.
        self.current.0 = " ".into();
        self.batch.findings.append(findings);
        self.batch.has_geometry |= has_geometry;
        self.batch.off_globe = self.batch.off_globe.take().or(off_globe);
        true
    }

    pub fn finish(mut self) -> (Batch, Vec<Reports>) {
        (0..self.halves.len()).for_each(|_| self.batch.skip("coordinates without their other half"));
        (self.batch, self.tracks)
    }

    /// `None` for an empty cell, NaN and the infinities.
    #[inline]
    pub(super) fn value(&mut self, cell: Cell, line: u64) -> Result<Option<Value>> {
        // `007` is a code: as a number it would lose its zeros.
        let is_code = matches!(cell, Cell::Text(text) if matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]));
        if let Some(number) = self.numbers.read(cell)?.filter(|_| !is_code) {
            return Ok(Value::finite(number));
        }
        let value = match cell {
            Cell::Empty => return Ok(None),
            Cell::Flag(flag) => Value::Bool(flag),
            Cell::Instant(time) => Value::Instant(time),
            Cell::Binary(bytes) if let Ok(geometry) = cells::wkb(bytes) => {
                return Ok(geometry.inspect(|geometry| self.batch.note_geometry(geometry, || line)));
            }
            Cell::Text(text) if let Some(geometry) = cells::wkt(text) => geometry?,
            Cell::Text(text) if text.eq_ignore_ascii_case("true") => Value::Bool(true),
            Cell::Text(text) if text.eq_ignore_ascii_case("false") => Value::Bool(false),
            other => Value::Name(self.batch.names.word(&other.text())),
        };
        self.batch.note_geometry(&value, || line);
        Ok(Some(value))
    }

    #[inline]
    fn time(&mut self, cell: Cell, source: &Source, row: Row) -> Result<Time> {
        let (Format { clock, companions, header, .. }, date) = (row.format, row.get(Role::Date).text());
        let out_of_range = || {
            let hint = format!(
                "times are seconds; for milliseconds add --columns time={}:ms",
                header.titles[source.column]
            );
            Diagnostic::new(format!(
                "`{}` is not a time between the years -5000 and 9000",
                excerpt(&cell.text())
            ))
            .hint(hint)
        };
        let mut read = || match (cell, self.numbers.read(cell)?, source.unit_name.as_deref()) {
            (Cell::Instant(time), ..) => {
                Time::from_seconds(time.seconds()).map(|_| time).ok_or_else(out_of_range)
            }
            (Cell::Clock(time), ..) => clock.in_zone(time),
            (_, None, _) => clock.read(&cell.text(), &date),
            (_, Some(number), Some("hhmmss")) => clock.read(&without_colons(number), &date),
            (_, Some(frame), Some("frame")) => {
                let rate = companions.frame_rate.ok_or_else(|| {
                    Diagnostic::new("frames need their rate").hint("give it as in --fps 25")
                })?;
                Time::from_seconds(frame / rate).ok_or_else(out_of_range)
            }
            (_, Some(number), _) => {
                let time = Time::from_seconds(number * source.unit.factor).ok_or_else(out_of_range)?;
                let is_time_of_day = !date.is_empty() && (0.0..LONGEST_DAY).contains(&time.seconds());
                Ok(is_time_of_day.then(|| clock.on_date(time, &date)).transpose()?.flatten().unwrap_or(time))
            }
        };
        read().map_err(row.in_column(source.column))
    }
}

#[inline]
pub fn is_total(cell: Cell) -> bool {
    matches!(cell, Cell::Text(text) if text.as_bytes()[0].is_ascii_alphabetic() && TOTALS.iter().any(|word| text.eq_ignore_ascii_case(word)))
}

/// An error if its cells do not fit the header.
pub fn is_blank(cells: &[Cell], titles: &[String]) -> Result<bool> {
    let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let expected = titles.iter().rposition(|title| !title.is_empty()).map_or(0, |last| last + 1);
    if filled > 0 && (cells.len() < expected || filled > titles.len()) {
        let cause =
            Diagnostic::new(format!("the header has {expected} columns, but this row has {}", cells.len()));
        return Err(cause.hint(if cells.len() < expected {
            "is the file truncated?"
        } else {
            "quote a cell that holds the separator"
        }));
    }
    Ok(filled == 0)
}
