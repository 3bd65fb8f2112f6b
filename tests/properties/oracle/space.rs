//! Spatial atoms: `geo` on every pair, and visits by clipping each leg of a track.

use geo::{Coord, Distance, Euclidean, Geometry, LineString, Point, Rect, Relate};
use itertools::Itertools;

use super::window::{Item, TimedRow, runs};
use super::{Moment, Oracle};
use crate::model::{Name, Position, SECOND, Shape, Time, Value, Window};

const LONGEST_LEG: Time = 5 * SECOND;

impl Oracle<'_> {
    pub fn relate(&self, relation: Name, a: &Value, b: &Value, moment: Moment) -> bool {
        self.any_pair(a, b, moment, |a, b| {
            let matrix = a.relate(b);
            match relation {
                "intersects" => matrix.is_intersects(),
                "disjoint" => matrix.is_disjoint(),
                "inside" => matrix.is_within(),
                "contains" => matrix.is_contains(),
                "touches" => matrix.is_touches(),
                "crosses" => matrix.is_crosses(),
                "overlaps" => matrix.is_overlaps(),
                "equals" => matrix.is_equal_topo(),
                "covers" => matrix.is_covers(),
                "coveredBy" => matrix.is_coveredby(),
                _ => unreachable!("{relation} is not generated"),
            }
        })
    }

    pub fn near(&self, a: &Value, b: &Value, distance: f64, moment: Moment) -> bool {
        self.any_pair(a, b, moment, |a, b| Euclidean.distance(a, b) <= distance)
    }

    /// The rows of `passes(v, place)`.
    pub fn visits(&self, place: &Value, window: &Window, moment: Moment) -> Vec<TimedRow> {
        let samples = self.items("pos", window, moment).into_iter().sorted_by_key(|item| item.row[0].clone());
        let samples = samples.collect_vec();
        let legs = samples.iter().tuple_windows().filter(|(from, to): &(&Item, &Item)| {
            from.row[0] == to.row[0] && to.ordered_at - from.ordered_at <= LONGEST_LEG
        });
        let legs = legs.chain(samples.iter().map(|sample| (sample, sample)));
        let shapes = self.shapes(place, moment);
        let stays = legs.cartesian_product(&shapes).filter_map(|((from, to), shape)| {
            let (entry, exit) = stay(from, to, shape)?;
            Some((vec![from.row[0].clone(), place.clone()], entry, exit))
        });
        runs(stays.collect())
    }

    fn any_pair(
        &self,
        a: &Value,
        b: &Value,
        moment: Moment,
        test: impl Fn(&Geometry, &Geometry) -> bool,
    ) -> bool {
        let mut pairs = self.shapes(a, moment).into_iter().cartesian_product(self.shapes(b, moment));
        pairs.any(|(a, b)| test(&geometry(&a), &geometry(&b)))
    }

    /// An individual stands for each of its `hasGeo`.
    fn shapes(&self, value: &Value, moment: Moment) -> Vec<Shape> {
        let model = self.model(moment);
        let values = model.rows_with("hasGeo", 0, value.clone()).map(|row| &row[1]).chain([value]);
        values
            .filter_map(|value| if let Value::Shape(shape) = value { Some(shape.clone()) } else { None })
            .collect()
    }
}

fn geometry(shape: &Shape) -> Geometry {
    let coord = |&(x, y): &Position| Coord { x: f64::from(x), y: f64::from(y) };
    match shape {
        Shape::Point(position) => Point(coord(position)).into(),
        Shape::Line(positions) => LineString(positions.iter().map(coord).collect()).into(),
        Shape::Rectangle(low, high) => Rect::new(coord(low), coord(high)).to_polygon().into(),
    }
}

/// From when to when a leg is in a shape that fills its bounding box.
fn stay(from: &Item, to: &Item, shape: &Shape) -> Option<(Time, Time)> {
    let (Value::Shape(Shape::Point(a)), Value::Shape(Shape::Point(b))) = (&from.row[1], &to.row[1]) else {
        unreachable!("a position is a point");
    };
    let (low, high) = match shape {
        Shape::Point(position) => (*position, *position),
        Shape::Line(ends) => (ends[0].min(ends[1]), ends[0].max(ends[1])),
        Shape::Rectangle(low, high) => (*low, *high),
    };
    let (mut entry, mut exit) = (from.ordered_at, to.ordered_at);
    for (a, b, low, high) in [(a.0, b.0, low.0, high.0), (a.1, b.1, low.1, high.1)] {
        if a.max(b) < low || a.min(b) > high {
            return None;
        }
        if a != b {
            let reaches = |edge: i32| {
                from.ordered_at + (to.ordered_at - from.ordered_at) * Time::from(edge - a) / Time::from(b - a)
            };
            entry = entry.max(reaches(low).min(reaches(high)));
            exit = exit.min(reaches(low).max(reaches(high)));
        }
    }
    (entry <= exit).then_some((entry, exit))
}
