//! A table's rows as facts.

use csv::StringRecord;
use geo_types::Coord;

use super::clock::Clock;
use super::columns::{Columns, Source, plain};
use super::header::Header;
use super::layouts::{Companions, Layout};
use super::long::{self, Halves};
use super::numbers::Numbers;
use super::units::{Role, Unit};
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::model::{Batch, Crs, Name, Time, Validity, Value};
use crate::source::SubjectFilter;
use crate::source::cells;
use crate::source::traits::{Traits, usual_class};
use crate::spatial::{bearing_of, norm};

const MEASURES: [Role; 3] = [Role::Speed, Role::Heading, Role::Acceleration];
/// km/h from which a velocity tells a heading.
const MOVING: f64 = 0.5;

/// How one table is read.
pub struct Format {
    pub header: Header,
    pub columns: Columns,
    pub companions: Companions,
    pub clock: Clock,
    /// The id of a table that is one track.
    pub stem: String,
    /// The rows of other subjects are passed over.
    pub subjects: Option<SubjectFilter>,
}

pub struct Rows {
    pub batch: Batch,
    pub(super) numbers: Numbers,
    pub(super) halves: Halves,
    traits: Traits,
    positions: usize,
    measures: [usize; 3],
    /// For each of `columns.properties`.
    streams: Vec<usize>,
    /// Whether the class column is `type`, whose every word is a class.
    has_own_classes: bool,
    /// By subject, the word that it was last classed by, and from when.
    classed: Vec<Option<(Name, Time)>>,
}

impl Rows {
    pub fn new(origin: &str, Format { header, columns, .. }: &Format) -> Self {
        let has_velocity = columns.get(Role::SpeedEast).and(columns.get(Role::SpeedNorth)).is_some();
        let has_positions = columns.position.is_some() || columns.is_long();
        let mut batch = Batch {
            crs: columns.position.map(|(_, crs)| (crs, header.preamble as u64 + 1)),
            lacks_motion: [Role::Speed, Role::Heading]
                .map(|role| has_positions && !has_velocity && columns.get(role).is_none()),
            has_plain_speed: columns.get(Role::Speed).is_some_and(|speed| speed.unit_name.is_none()),
            ..Batch::new(origin)
        };
        Self {
            positions: batch.stream("pos"),
            measures: MEASURES.map(|role| batch.stream(role.name())),
            streams: columns.properties.iter().map(|(_, property)| batch.stream(property)).collect(),
            has_own_classes: columns
                .get(Role::Class)
                .is_some_and(|class| plain(&header.titles[class.column]) == "type"),
            batch,
            numbers: Numbers::new(header.separator),
            halves: Halves::default(),
            traits: Traits::default(),
            classed: Vec::new(),
        }
    }

    pub fn add(&mut self, record: &StringRecord, line: u64, format: &Format) -> Result<()> {
        let (columns, titles) = (&format.columns, &format.header.titles);
        let text = |column: usize| trim(record.get(column).unwrap_or_default());
        let cell = |role: Role| columns.get(role).map_or("", |source| text(source.column));
        let in_column = |column: usize| {
            move |cause: Diagnostic| cause.within(format_args!("column `{}`", titles[column]))
        };
        let id = if columns.get(Role::Id).is_some() { cell(Role::Id) } else { &format.stem };
        let Some(clock) = columns.get(Role::Time) else { return Ok(()) };
        if (record.len() != titles.len() || id.is_empty() || cell(Role::Time).is_empty())
            && is_blank(record, titles)?
        {
            return Ok(());
        }
        // The header again, as where files were joined.
        if cell(Role::Time) == titles[clock.column] {
            return Ok(());
        }
        if id.is_empty() {
            return Err(Diagnostic::new("this row has no id"));
        } else if format.subjects.as_ref().is_some_and(|is_wanted| !is_wanted(id)) {
            return Ok(());
        }
        let (subject, long) =
            (self.batch.names.word(id), columns.is_long().then(|| [cell(Role::Property), cell(Role::Value)]));
        if let Some(pair) = long.filter(|_| cell(Role::Time).is_empty()) {
            return self.long_row(subject, Validity::Always, pair, line);
        }
        let time =
            self.time(cell(Role::Time), cell(Role::Date), clock, format).map_err(in_column(clock.column))?;
        if let Some(pair) = long {
            let mut other = |role| {
                (!cell(role).is_empty())
                    .then(|| self.time(cell(role), cell(Role::Date), clock, format))
                    .transpose()
            };
            let validity = long::validity(time, other(Role::End)?, other(Role::Issued)?)?;
            self.long_row(subject, validity, pair, line)?;
        }

        let class = format.companions.classes.get(id).map_or(cell(Role::Class), String::as_str);
        if !class.is_empty() && self.is_news(class, subject, time) {
            self.class(
                columns.layout.and_then(|layout| layout.class(class)).unwrap_or(class),
                self.has_own_classes,
                subject,
                time,
            );
        }
        let numbers = &mut self.numbers;
        let mut measure = |role: Role| {
            let Some(Source { column, unit, .. }) =
                columns.get(role).filter(|source| !text(source.column).is_empty())
            else {
                return Ok(None);
            };
            // Vissim writes a point as `x y z`.
            let is_packed = matches!(role, Role::X | Role::Y)
                && columns.layout == Some(Layout::Vissim)
                && text(*column).contains(' ');
            let digits = if is_packed {
                text(*column).split_whitespace().nth(usize::from(role == Role::Y)).unwrap_or_default()
            } else {
                text(*column)
            };
            numbers.required(digits).map(|number| Some(unit.convert(number))).map_err(in_column(*column))
        };
        let position = match columns.position {
            Some(([x, y], crs)) => match (measure(x)?, measure(y)?) {
                (Some(x), Some(y)) => Some((Coord { x, y }, crs)),
                (None, None) => None,
                (found, _) => {
                    return Err(in_column(
                        columns.get(if found.is_some() { y } else { x }).map_or(0, |source| source.column),
                    )(Diagnostic::new("the cell is empty")));
                }
            },
            None => None,
        };
        let mut values = [measure(Role::Speed)?, measure(Role::Heading)?, measure(Role::Acceleration)?];
        // These stay properties too, so text in them is no error.
        let mut lenient = |role: Role| measure(role).ok().flatten();
        if let Some(velocity) = lenient(Role::SpeedEast)
            .zip(lenient(Role::SpeedNorth))
            .map(Coord::from)
            .filter(|velocity| norm(*velocity).is_finite())
        {
            let rounded = |number: f64| (number * 1e6).round() / 1e6;
            values[0] = values[0].or(columns.get(Role::Speed).is_none().then(|| rounded(norm(velocity))));
            values[1] =
                values[1].or((norm(velocity) > MOVING).then(|| rounded(bearing_of(velocity)) % 360.0));
        }
        let size = [lenient(Role::Length), lenient(Role::Width)];
        if let Some((at, crs)) = position {
            self.position(subject, time, at, crs)?;
            self.traits.size(&mut self.batch, size, subject, time);
        }
        for (stream, value) in self.measures.into_iter().zip(values) {
            value
                .into_iter()
                .for_each(|value| self.batch.streams[stream].1.push(subject, time, Value::Number(value)));
        }
        for (index, (column, _)) in
            columns.properties.iter().enumerate().filter(|(_, (column, _))| !text(*column).is_empty())
        {
            let value = self.value(text(*column), line).map_err(in_column(*column))?;
            self.batch.streams[self.streams[index]].1.push(subject, time, value);
        }
        Ok(())
    }

    /// Most rows repeat the class of the row before.
    #[inline]
    fn is_news(&mut self, class: &str, subject: Name, time: Time) -> bool {
        let known = self.classed.get(subject.index()).copied().flatten();
        if known.is_some_and(|(word, since)| since <= time && self.batch.names.text(word) == class) {
            return false;
        }
        self.classed.resize(self.batch.names.len(), None);
        self.classed[subject.index()] = Some((self.batch.names.word(class), time));
        true
    }

    /// Takes in the rows that follow these. False, with nothing taken, if their decimals differ.
    pub fn absorb(&mut self, later: Self) -> bool {
        let Self { batch: Batch { names, streams, has_geometry, off_globe, .. }, numbers, traits, .. } =
            later;
        if !self.numbers.absorb(numbers) {
            return false;
        }
        let known: Vec<Name> =
            (0..names.len() as u32).map(|name| self.batch.names.word(names.text(Name(name)))).collect();
        for ((_, own), (_, mut samples)) in self.batch.streams.iter_mut().zip(streams) {
            samples.rename(|name| known[name.index()]);
            own.append(samples);
        }
        self.traits.absorb(traits, |name| known[name.index()]);
        self.batch.has_geometry |= has_geometry;
        self.batch.off_globe = self.batch.off_globe.take().or(off_globe);
        true
    }

    pub fn finish(mut self) -> Batch {
        (0..self.halves.len()).for_each(|_| self.batch.skip("coordinates without their other half"));
        self.traits.finish(&mut self.batch);
        self.batch
    }

    /// A data set's word also gives the bundled class that it stands for.
    pub(super) fn class(&mut self, word: &str, is_own_class: bool, subject: Name, time: Time) {
        let usual = usual_class(word).filter(|usual| *usual != word || !is_own_class);
        is_own_class
            .then_some(word)
            .into_iter()
            .chain(usual)
            .for_each(|class| self.traits.class(&mut self.batch, class, subject, time));
    }

    #[inline]
    pub(super) fn position(&mut self, subject: Name, time: Time, at: Coord, crs: Crs) -> Result<()> {
        if !crs.holds(at) {
            crs.check(&Value::Point(at))?;
        }
        self.batch.has_geometry = true;
        self.batch.streams[self.positions].1.push(subject, time, Value::Point(at));
        Ok(())
    }

    pub(super) fn value(&mut self, text: &str, line: u64) -> Result<Value> {
        // `007` is a code: as a number it would lose its zeros.
        let is_code = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        if let Some(number) = self.numbers.read(text)?.filter(|_| !is_code) {
            return Ok(Value::Number(number));
        }
        if let Some(geometry) = cells::wkt(text).transpose()? {
            self.batch.note_geometry(&geometry, || line);
            return Ok(geometry);
        }
        let flag = [true, false]
            .into_iter()
            .find(|&flag| text.eq_ignore_ascii_case(if flag { "true" } else { "false" }));
        Ok(flag.map_or_else(|| Value::Name(self.batch.names.word(text)), Value::Bool))
    }

    fn time(&mut self, text: &str, date: &str, source: &Source, format: &Format) -> Result<Time> {
        let Some(number) = self.numbers.read(text)? else { return format.clock.read(text, date) };
        let unit = match (source.unit_name.as_deref(), format.companions.frame_rate) {
            (Some("frame"), Some(rate)) => Unit::times(1.0 / rate),
            (Some("frame"), None) => {
                return Err(Diagnostic::new("frames need their rate").hint("give it as in --fps 25"));
            }
            _ => source.unit,
        };
        Time::from_seconds(number * unit.factor).ok_or_else(|| {
            let hint = format!(
                "times are seconds; for milliseconds add --columns time={}:ms",
                format.header.titles[source.column]
            );
            Diagnostic::new(format!("`{}` is not a time between the years -5000 and 9000", excerpt(text)))
                .hint(hint)
        })
    }
}

#[inline]
fn trim(cell: &str) -> &str {
    let ends = cell.as_bytes().first().zip(cell.as_bytes().last());
    if ends.is_some_and(|(first, last)| first.is_ascii_graphic() && last.is_ascii_graphic()) {
        cell
    } else {
        cell.trim()
    }
}

/// An error if its cells do not fit the header.
fn is_blank(record: &StringRecord, titles: &[String]) -> Result<bool> {
    let used = |cells: &mut dyn Iterator<Item = &str>| {
        cells.enumerate().filter(|(_, cell)| !cell.trim().is_empty()).last().map_or(0, |(index, _)| index + 1)
    };
    let (filled, expected) = (used(&mut record.iter()), used(&mut titles.iter().map(String::as_str)));
    if filled > 0 && (record.len() < expected || filled > titles.len()) {
        let cause =
            Diagnostic::new(format!("the header has {expected} columns, but this row has {}", record.len()));
        return Err(cause.hint(if record.len() < expected {
            "is the file truncated?"
        } else {
            "quote a cell that holds the separator"
        }));
    }
    Ok(filled == 0)
}
