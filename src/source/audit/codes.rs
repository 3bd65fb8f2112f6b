//! What sources write where they have nothing to say.

use geo_types::Coord;

use super::reports::Report;

/// Degrees from 0,0 within which a recording really is there.
const NEAR_ZERO: f64 = 0.1;

/// Trackers write these for a detection that belongs to no track yet.
pub fn is_placeholder_id(id: &str) -> bool {
    id.len() <= 7
        && ["-1", "-1.0", "nan", "null", "none", "n/a", "<na>", "unknown", "?"]
            .iter()
            .any(|word| id.eq_ignore_ascii_case(word))
}

/// The codes for "unavailable" of AIS, ETSI, SAE and phones, raw and scaled, and those that loggers use.
pub fn is_no_speed(number: f64) -> bool {
    [-1.0, -999.0, -9999.0, 163.83, 163.82, 655.35, 999.0, 1023.0, 8191.0, 9999.0, 16_383.0, 65_535.0]
        .contains(&number)
}

/// As `is_no_speed`. -1 is an angle too, so it is not among them.
pub fn is_no_heading(number: f64) -> bool {
    [-999.0, -9999.0, 360.1, 511.0, 999.0, 3601.0, 9999.0, 28_800.0, 65_535.0].contains(&number)
}

/// The longitudes and latitudes for "unavailable" of AIS, and of ETSI and SAE.
pub fn is_no_fix(at: Coord) -> bool {
    [181.0, 180.000_000_1].contains(&at.x) || [91.0, 90.000_000_1].contains(&at.y)
}

/// Tells a receiver's 0,0 for "no fix" from a position that is meant.
#[derive(Default)]
pub struct NullIsland {
    has_near: bool,
    has_far: bool,
}

impl NullIsland {
    /// Takes the positions at 0,0 out of rows in degrees, if all others are far from there. Returns how many.
    pub fn clear(&mut self, rows: &mut [Report]) -> usize {
        let mut zeros = 0;
        for at in rows.iter().filter_map(Report::position) {
            let away = at.x.abs().max(at.y.abs());
            zeros += usize::from(away == 0.0);
            self.has_near |= away > 0.0 && away < NEAR_ZERO;
            self.has_far |= away >= NEAR_ZERO;
        }
        if zeros == 0 || self.has_near || !self.has_far {
            return 0;
        }
        rows.iter_mut()
            .filter(|row| row.position() == Some(Coord::zero()))
            .for_each(|row| *row = row.at(None));
        zeros
    }
}
