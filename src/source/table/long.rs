//! Long tables, in which each row has one property and its value.

use geo_types::Coord;

use super::rows::Rows;
use super::units::Role;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, HashMap, Interval, Name, Time, Validity, Value};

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

impl Rows {
    /// `type` gives a class, and `x` and `y` or `lon` and `lat` a position.
    pub(super) fn long_row(
        &mut self,
        subject: Name,
        validity: Validity,
        [property, value]: [&str; 2],
        line: u64,
    ) -> Result<()> {
        if value.is_empty() {
            return Ok(());
        }
        if property.is_empty() {
            return Err(Diagnostic::new("this row has a value and no property"));
        }
        let is = |role: Role| {
            Role::ALL[role as usize].1.iter().any(|spelling| spelling.eq_ignore_ascii_case(property))
        };
        let measure = [Role::Speed, Role::Heading, Role::Acceleration]
            .into_iter()
            .find(|role| role.name().eq_ignore_ascii_case(property));
        let time = if let Validity::At(time) = validity { Some(time) } else { None };
        match (time, AXES.into_iter().find(|(role, ..)| is(*role))) {
            (Some(time), _) if property.eq_ignore_ascii_case("type") => {
                self.class(value, true, subject, time)
            }
            (None, _) if property.eq_ignore_ascii_case("type") => {
                let name = self.batch.names.text(subject).to_owned();
                self.batch.member(value, &name, validity);
            }
            (Some(time), Some((_, crs, axis))) => {
                let key = (subject, time, crs == Crs::Local);
                let halves = self.halves.entry(key).or_default();
                halves[axis] = Some(self.numbers.required(value)?);
                if let [Some(x), Some(y)] = *halves {
                    self.halves.remove(&key);
                    let (settled, _) = *self.batch.crs.get_or_insert((crs, line));
                    if settled != crs {
                        return Err(Diagnostic::new("this table has both x,y and lon,lat"));
                    }
                    self.position(subject, time, Coord { x, y }, crs)?;
                }
            }
            _ => {
                let value = if measure.is_some() {
                    Value::Number(self.numbers.required(value)?)
                } else {
                    self.value(value, line)?
                };
                let property = measure.map_or(property, |role| role.name());
                [Role::Speed, Role::Heading]
                    .into_iter()
                    .zip(&mut self.batch.lacks_motion)
                    .for_each(|(role, lacks)| *lacks &= measure != Some(role));
                match time {
                    Some(time) => self.batch.sample(property, subject, time, value),
                    None => {
                        let name = self.batch.names.text(subject).to_owned();
                        self.batch.property(property, &name, value, validity);
                    }
                }
            }
        }
        Ok(())
    }
}
