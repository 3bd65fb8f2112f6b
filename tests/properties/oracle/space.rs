//! Spatial atoms: `geo` on every pair, and visits by clipping each leg of a track.

use std::rc::Rc;

use geo::{Coord, Distance, Euclidean, Geometry, LineString, MultiLineString, Point, Polygon, Relate};
use itertools::Itertools;

use super::regions::Samples;
use super::window::{Item, TimedRow, runs};
use super::{Moment, Oracle};
use crate::model::{Name, Position, SECOND, Shape, Time, Value, Window};

const LONGEST_LEG: Time = 5 * SECOND;

impl Oracle<'_> {
    pub fn relate(&self, relation: Name, a: &Value, b: &Value, moment: Moment) -> bool {
        self.pairs(a, b, moment).any(|(a, b)| {
            if relation.starts_with("rcc8") {
                return self.rcc8(a, b) == Some(relation);
            }
            let matrix = geometry(&a).relate(&geometry(&b));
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
        self.distance(a, b, moment).is_some_and(|least| least <= distance)
    }

    pub fn distance(&self, a: &Value, b: &Value, moment: Moment) -> Option<f64> {
        let distances =
            self.pairs(a, b, moment).map(|(a, b)| Euclidean.distance(&geometry(&a), &geometry(&b)));
        distances.min_by(f64::total_cmp)
    }

    fn rcc8(&self, a: Shape, b: Shape) -> Option<Name> {
        let samples = |shape: Shape| {
            let Shape::Region(_) = shape else { return None };
            Some(
                self.samples
                    .borrow_mut()
                    .entry(shape)
                    .or_insert_with_key(|it| Rc::new(Samples::of(it)))
                    .clone(),
            )
        };
        Some(samples(a)?.rcc8(samples(b)?.as_ref()))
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

    fn pairs(&self, a: &Value, b: &Value, moment: Moment) -> impl Iterator<Item = (Shape, Shape)> {
        self.shapes(a, moment).into_iter().cartesian_product(self.shapes(b, moment))
    }

    /// An individual stands for each of its `hasGeo`.
    pub fn shapes(&self, value: &Value, moment: Moment) -> Vec<Shape> {
        let model = self.model(moment);
        let values = model.rows_with("hasGeo", 0, value.clone()).map(|row| &row[1]).chain([value]);
        values
            .filter_map(|value| if let Value::Shape(shape) = value { Some(shape.clone()) } else { None })
            .collect()
    }
}

fn geometry(shape: &Shape) -> Geometry {
    let coord = |&Position { x, y }: &Position| Coord { x, y };
    let line = |positions: &Vec<Position>| LineString(positions.iter().map(coord).collect());
    match shape {
        Shape::Point(position) => Point(coord(position)).into(),
        Shape::Line(positions) => line(positions).into(),
        Shape::Region(rings) => Polygon::new(line(&rings[0]), rings[1..].iter().map(line).collect()).into(),
        Shape::Tree(edges) => MultiLineString(edges.iter().map(line).collect()).into(),
    }
}

/// From when to when a leg is in a shape that fills its bounding box.
fn stay(from: &Item, to: &Item, shape: &Shape) -> Option<(Time, Time)> {
    let (Value::Shape(Shape::Point(a)), Value::Shape(Shape::Point(b))) = (&from.row[1], &to.row[1]) else {
        unreachable!("a position is a point");
    };
    let (low, high) = shape.bounds();
    let (mut entry, mut exit) = (from.ordered_at, to.ordered_at);
    for (a, b, low, high) in [(a.x, b.x, low.x, high.x), (a.y, b.y, low.y, high.y)] {
        if a.max(b) < low || a.min(b) > high {
            return None;
        }
        if a != b {
            let reaches = |edge: f64| {
                from.ordered_at + (to.ordered_at - from.ordered_at) * (edge - a) as Time / (b - a) as Time
            };
            entry = entry.max(reaches(low).min(reaches(high)));
            exit = exit.min(reaches(low).max(reaches(high)));
        }
    }
    (entry <= exit).then_some((entry, exit))
}
