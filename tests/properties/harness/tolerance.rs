//! When two cells count as the same.

use itertools::Itertools;
use wayside::Cell;

use crate::model::Position;

#[derive(Clone, Copy)]
pub enum Tolerance {
    /// Only the last digits of numbers may differ.
    Exact,
    /// `absolute` is for numbers, times and coordinates, and `relative` adds to it for numbers.
    Within { absolute: f64, relative: f64 },
}

impl Tolerance {
    /// For results whose last digits depend on the formula that was chosen.
    pub const ROUNDING: Self = Self::Within { absolute: 1e-6, relative: 1e-9 };

    pub fn admits(self, a: &Cell, b: &Cell) -> bool {
        match (self, a, b) {
            (Self::Exact, Cell::Number(a) | Cell::Instant(a), Cell::Number(b) | Cell::Instant(b)) => {
                // A microsecond must show, also on a real clock. The large numbers below those come only
                // from a line through samples a microsecond apart, and are rough.
                (a - b).abs() <= if (1e3..1e9).contains(&a.abs()) { 1e-6 * a.abs() } else { 1e-7 }
            }
            (Self::Exact, ..) => a == b,
            (Self::Within { absolute, relative }, ..) => {
                let is_close = |a: &f64, b: &f64| (a - b).abs() <= absolute;
                match (a, b) {
                    (Cell::Number(a), Cell::Number(b)) => (a - b).abs() <= absolute + relative * a.abs(),
                    (Cell::Number(a) | Cell::Instant(a), Cell::Number(b) | Cell::Instant(b)) => {
                        is_close(a, b)
                    }
                    (Cell::Interval(a, b), Cell::Interval(c, d)) => is_close(a, c) && is_close(b, d),
                    (Cell::Geometry(a), Cell::Geometry(b)) => {
                        let (a, b) = (vertices(a), vertices(b));
                        follows(&a, &b, absolute) && follows(&b, &a, absolute)
                    }
                    _ => a == b,
                }
            }
        }
    }
}

/// One path may have more vertices than the other, but not other ends or another course.
fn follows(path: &[Position], other: &[Position], metres: f64) -> bool {
    let ends = |path: &[Position]| [path[0], path[path.len() - 1]];
    let is_near = |vertex: &Position| {
        let mut edges = other[..1].iter().chain(other).tuple_windows();
        edges.any(|(from, to)| vertex.distance_to_segment(*from, *to) <= metres)
    };
    ends(path).into_iter().zip(ends(other)).all(|(a, b)| (a - b).length() <= metres)
        && path.iter().all(is_near)
}

fn vertices(wkt: &str) -> Vec<Position> {
    wkt.split(['(', ',', ')']).filter_map(Position::parse).collect()
}
