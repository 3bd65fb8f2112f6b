//! Where road users are, which way they face, and what lies around them.

use itertools::Itertools;

use super::window::Item;
use super::{Moment, Oracle};
use crate::model::{Name, Position, Range, SECOND, Time, Value, Window, seconds};

const FRESH: Time = 2 * SECOND;
/// Sines of right angles are not exact, which must not push a place off a diagonal.
const ROUNDING: f64 = 1e-9;

/// In metres from the front of a road user.
pub struct Offset {
    pub ahead: f64,
    pub left: f64,
}

impl Offset {
    pub fn quarter(&self) -> Option<Name> {
        match self.ahead.abs() + ROUNDING >= self.left.abs() {
            _ if self.ahead.hypot(self.left) < ROUNDING => None,
            true => Some(if self.ahead > 0.0 { "frontOf" } else { "behind" }),
            false => Some(if self.left > 0.0 { "leftOf" } else { "rightOf" }),
        }
    }
}

impl Oracle<'_> {
    /// `other` is a point, a place at a point, or a road user.
    pub fn seen_from(&self, other: &Value, user: &Value, moment: Moment) -> Option<Offset> {
        let place = self.shapes(other, moment).first().map(|shape| shape.bounds().0);
        let step = place.or_else(|| self.position(other, moment))? - self.position(user, moment)?;
        let facing = self.facing(user, moment)?;
        Some(Offset { ahead: facing.dot(step), left: facing.cross(step) })
    }

    pub fn position(&self, user: &Value, moment: Moment) -> Option<Position> {
        let last = self.reports("pos", user, Range::Past(FRESH), moment).pop()?;
        let reported = self.fresh_number("speed", user, moment).map(|kmh| kmh / 3.6);
        let speed = reported.or_else(|| self.last_step_speed(user, moment)).unwrap_or(0.0);
        let metres = speed * seconds(moment.now - last.ordered_at);
        let facing = self.facing(user, moment).unwrap_or(Position::new(0, 0));
        Some(last.value().as_position()? + facing * metres)
    }

    /// In m/s.
    fn last_step_speed(&self, user: &Value, moment: Moment) -> Option<f64> {
        let (last, earlier) = self.reports("pos", user, Range::All, moment).into_iter().rev().next_tuple()?;
        let (step, took) = (
            last.value().as_position()? - earlier.value().as_position()?,
            last.ordered_at - earlier.ordered_at,
        );
        (took <= FRESH).then(|| step.length() / seconds(took))
    }

    /// One metre ahead.
    fn facing(&self, user: &Value, moment: Moment) -> Option<Position> {
        self.fresh_number("heading", user, moment).map(Position::towards).or_else(|| {
            let track = self.reports("pos", user, Range::All, moment);
            let places = track.iter().rev().filter_map(|item| item.value().as_position());
            let (last, earlier) = places.dedup().next_tuple()?;
            Some((last - earlier) * (1.0 / (last - earlier).length()))
        })
    }

    fn fresh_number(&self, property: Name, user: &Value, moment: Moment) -> Option<f64> {
        self.reports(property, user, Range::Past(FRESH), moment).pop()?.value().as_number()
    }

    fn reports(&self, property: Name, user: &Value, range: Range, moment: Moment) -> Vec<Item> {
        let items = self.items(property, &Window::over(range), moment);
        items.into_iter().filter(|item| item.row[0] == *user).collect()
    }
}
