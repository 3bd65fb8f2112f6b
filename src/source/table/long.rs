//! Long tables, in which each row has one property and its value.

use geo_types::Coord;

use super::cell::Cell;
use super::rows::{Row, Rows};
use super::units::Role;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, HashMap, Interval, Name, Predicate, Time, Validity, Value};
use crate::source::audit::{Report, classes_of};

const AXES: [(Role, Crs, usize); 4] = [
    (Role::X, Crs::Local, 0),
    (Role::Y, Crs::Local, 1),
    (Role::Longitude, Crs::Wgs84, 0),
    (Role::Latitude, Crs::Wgs84, 1),
];

/// The coordinates that wait for their other half.
pub type Halves = HashMap<(Name, Time, bool), [Option<f64>; 2]>;

pub fn validity(time: Time, end: Option<Time>, issued: Option<Time>) -> Result<Validity> {
    match (end, issued) {
        (None, None) => Ok(Validity::At(time)),
        (None, Some(issued)) => Ok(Validity::Forecast { issued, at: time }),
        (Some(end), None) if time <= end => Ok(Validity::During(Interval::new(time, end))),
        (Some(_), None) => Err(Diagnostic::new("the interval ends before it starts")),
        (Some(_), Some(_)) => Err(Diagnostic::new("a row has an `end` or is `issued`, but not both")),
    }
}

/// Without the apostrophe that keeps a spreadsheet from taking a text for a formula.
pub fn unescaped(text: &str) -> &str {
    text.strip_prefix('\'')
        .filter(|rest| rest.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@']))
        .unwrap_or(text)
}

impl Rows {
    /// `type` gives a class, and `x` and `y` or `lon` and `lat` a position.
    pub(super) fn long_row(&mut self, subject: Name, validity: Validity, row: Row) -> Result<()> {
        let is_typed = row.format.columns.get(Role::Number).is_some();
        let mut cells = [Role::Value, Role::Number, Role::Point]
            .into_iter()
            .take(if is_typed { 3 } else { 1 })
            .map(|role| row.get(role));
        let (property, cell) =
            (row.get(Role::Property).text(), cells.find(|cell| !cell.is_empty()).unwrap_or(Cell::Empty));
        let property = unescaped(&property);
        if cell.is_empty() {
            return Ok(());
        } else if property.is_empty() {
            return Err(Diagnostic::new("this row has a value and no property"));
        }
        let is = |role: Role| {
            Role::ALL[role as usize].1.iter().any(|spelling| spelling.eq_ignore_ascii_case(property))
        };
        let time = if let Validity::At(time) = validity { Some(time) } else { None };
        match (time, AXES.into_iter().find(|(role, ..)| is(*role))) {
            _ if property.eq_ignore_ascii_case("type") => {
                self.long_class(unescaped(&cell.text()), subject, validity)
            }
            (Some(time), Some((_, crs, axis))) => {
                let key = (subject, time, crs == Crs::Local);
                let halves = self.halves.entry(key).or_default();
                halves[axis] = self.numbers.optional(cell)?;
                if let [Some(x), Some(y)] = *halves {
                    self.halves.remove(&key);
                    if self.batch.crs.get_or_insert((crs, row.line)).0 != crs {
                        return Err(Diagnostic::new("this table has both x,y and lon,lat"));
                    }
                    let position = self.checked(Coord { x, y }, crs)?;
                    self.reports().rows.push(Report::new(subject, time).at(position));
                }
            }
            _ => {
                let measure = [Role::Speed, Role::Heading, Role::Acceleration]
                    .into_iter()
                    .find(|role| role.name().eq_ignore_ascii_case(property));
                let value = match cell {
                    _ if measure.is_some() => self.numbers.optional(cell)?.map(Value::Number),
                    Cell::Text(text) if is_typed && text.parse::<bool>().is_err() => {
                        Some(Value::Name(self.batch.names.word(text)))
                    }
                    Cell::Text(text) if unescaped(text) != text => {
                        Some(Value::Name(self.batch.names.word(unescaped(text))))
                    }
                    _ => self.value(cell, row.line)?,
                };
                value.into_iter().for_each(|value| {
                    self.long_property(measure.map_or(property, |role| role.name()), subject, value, validity)
                });
            }
        }
        Ok(())
    }

    /// A class at an instant holds from then on, with the bundled one that its word stands for.
    fn long_class(&mut self, word: &str, subject: Name, validity: Validity) {
        let Validity::At(time) = validity else {
            let name = self.batch.names.text(subject).to_owned();
            return self.batch.member(word, &name, validity);
        };
        self.reports().rows.push(Report::new(subject, time));
        for class in [word].into_iter().chain(classes_of(word).map(|class| -> &str { class })) {
            let class = Predicate::class(self.batch.names.word(class));
            self.reports().add_lasting(class, Value::MEMBER);
        }
    }

    fn long_property(&mut self, property: &str, subject: Name, value: Value, validity: Validity) {
        for (derived, derives) in ["speed", "heading"].into_iter().zip(&mut self.reports().source.derives) {
            *derives &= property != derived;
        }
        let Validity::At(time) = validity else {
            let name = self.batch.names.text(subject).to_owned();
            return self.batch.property(property, &name, value, validity);
        };
        let (report, stream) = (Report::new(subject, time), self.batch.stream(property));
        let reports = self.reports();
        match (property, value) {
            ("pos", Value::Point(at)) => reports.rows.push(report.at(Some(at))),
            ("speed", Value::Number(kmh)) => reports.rows.push(Report { speed: kmh.into(), ..report }),
            ("heading", Value::Number(degrees)) => {
                reports.rows.push(Report { heading: degrees.into(), ..report })
            }
            (_, value) => {
                reports.rows.push(report);
                reports.add_other(stream, value);
            }
        }
    }
}
