//! How one road user stands to another in one frame.
//!
//! It is measured from the other's path, at the point that is abreast. That holds in a curve, and in
//! a camera's perspective, where lanes converge.

use geo::Vector2DOps;

use super::path::State;
use super::{Frames, Path};

/// Seconds before or after which the other's passing this place no longer matters.
pub const HEADWAY: f64 = 5.0;
/// Metres from the other's path: two lanes and a half.
pub const REACH: f64 = 9.0;
/// Metres ahead or behind within which two are level.
const LEVEL: f64 = 2.0;
/// Metres aside below which they are in line, and above which they are not.
const IN_LINE: f64 = 1.3;
const ASIDE: f64 = 2.0;
/// Cosines: 60° apart is another direction, and from 20° it is turning, not settled in a lane.
const SAME_DIRECTION: f64 = 0.5;
const PARALLEL: f64 = 0.94;
/// Metres that it must move sideways within so many seconds to either side. Slower drift is an error of position.
const MIN_SHIFT: f64 = 1.2;
const SHIFT_REACH: f64 = 1.5;
/// Metres. A whole lane change has over one.
const MIN_SWERVE: f64 = 0.15;
/// Metres a second. A lane change of 5 s has about one at its middle.
const MIN_DRIFT: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Behind,
    Left,
    Right,
    /// It moves sideways from the other's path, and from most paths around. Of two alone, its own bends more.
    Swerves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Is(bool),
    /// Too close to tell, so jitter changes nothing.
    AsBefore,
    /// One is absent, parked, far away or going another way.
    DontCare,
}

impl Relation {
    pub const ALL: [Self; 4] = [Self::Behind, Self::Left, Self::Right, Self::Swerves];

    pub fn name(self) -> &'static str {
        ["behind", "left", "right", "swerves"][self as usize]
    }
}

/// In the order of [`Relation::ALL`].
#[inline]
pub fn readings(subject: &Path, other: &Path, frame: usize, frames: &Frames) -> [Reading; 4] {
    compare(subject, other, frame, frames).unwrap_or([Reading::DontCare; 4])
}

fn compare(subject: &Path, other: &Path, frame: usize, frames: &Frames) -> Option<[Reading; 4]> {
    let Placement { own, abreast, ahead, left, alignment } = place(subject, other, frame, frames)?;
    let beyond = |value: f64, low: f64, high: f64| {
        if (low..=high).contains(&value) { Reading::AsBefore } else { Reading::Is(value > high) }
    };
    let behind = other
        .state(frame)
        .filter(|now| now.is_moving)
        .map_or(Reading::DontCare, |now| beyond(now.travelled - abreast.travelled - ahead, -LEVEL, LEVEL));
    let side =
        |metres| if alignment >= PARALLEL { beyond(metres, IN_LINE, ASIDE) } else { Reading::AsBefore };
    let shift = || {
        let reach = frames.count(SHIFT_REACH);
        let left_at = |frame: usize| Some(place(subject, other, frame, frames)?.left);
        let (before, after) = (frame.saturating_sub(reach)..frame, frame..=frame + reach);
        after.rev().find_map(left_at).unwrap_or(left) - before.into_iter().find_map(left_at).unwrap_or(left)
    };
    let sideways = match own.drift {
        Some(drift) => Some(drift).filter(|drift| drift.abs() > MIN_DRIFT),
        None => {
            Some(own.swerve).filter(|swerve| swerve.abs() > MIN_SWERVE.max(-abreast.swerve * swerve.signum()))
        }
    };
    let swerves = sideways.is_some_and(|leftward| shift() * leftward.signum() > MIN_SHIFT);
    Some([behind, side(left), side(-left), Reading::Is(swerves)])
}

/// Metres to the left of the other's path, unless one of them turns.
pub(super) fn aside(subject: &Path, other: &Path, frame: usize, frames: &Frames) -> Option<f64> {
    place(subject, other, frame, frames).filter(|found| found.alignment >= PARALLEL).map(|found| found.left)
}

struct Placement<'p> {
    own: &'p State,
    /// The other, when it last was not yet past this place.
    abreast: &'p State,
    /// Metres from there.
    ahead: f64,
    left: f64,
    /// The cosine between their directions.
    alignment: f64,
}

#[inline]
fn place<'p>(subject: &'p Path, other: &'p Path, frame: usize, frames: &Frames) -> Option<Placement<'p>> {
    let own = subject.state(frame).filter(|own| own.is_moving && subject.plane == other.plane)?;
    let headway = frames.count(HEADWAY);
    let (first, end) =
        (frame.saturating_sub(headway).max(other.first), (frame + headway + 1).min(other.end()));
    let trail = other.states.get(first - other.first..end.checked_sub(other.first)?)?;
    let passed = trail
        .partition_point(|then| then.metres(own.position - then.position).dot_product(then.direction) >= 0.0);
    // A path goes on straight for a little where the track ends, but not where the headway does.
    let is_beyond_headway = passed == 0 && first > other.first || passed == trail.len() && end < other.end();
    let abreast =
        trail.get(passed.saturating_sub(1)).filter(|abreast| abreast.is_moving && !is_beyond_headway)?;
    let (offset, alignment) =
        (own.metres(own.position - abreast.position), own.direction.dot_product(abreast.direction));
    (offset.magnitude_squared() <= REACH * REACH && alignment >= SAME_DIRECTION).then(|| Placement {
        own,
        abreast,
        ahead: offset.dot_product(abreast.direction),
        left: abreast.direction.wedge_product(offset),
        alignment,
    })
}
