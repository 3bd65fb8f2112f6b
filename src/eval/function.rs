//! The built-in functions.

use std::borrow::{Borrow, Cow};

use geo::{BoundingRect, Centroid, CoordsIter};
use geo_types::Coord;

use super::expression::Scope;
use super::text;
use crate::model::{Duration, Interval, Value, period_of};
use crate::plan::{Expr, Function, Test};
use crate::spatial::{self, Course, Lane, Pose, bearing_of, direction_of};
use crate::syntax::Comparison;

/// Degrees of turning from which a path is a turn, and from which a U-turn.
const TURN: f64 = 30.0;
const U_TURN: f64 = 150.0;

impl Scope<'_, '_> {
    pub(super) fn call<V: Borrow<Value>>(
        &self,
        function: Function,
        arguments: &[Expr],
        row: &[V],
    ) -> Option<Value> {
        let crs = self.context.crs();
        let argument = |index: usize| self.value(&arguments[index], row);
        let number = |index| argument(index)?.number();
        let names = self.context.names;
        let truth = |index| text::truth(&*argument(index)?, names);
        let interval = || argument(0)?.interval();
        let length = || Duration::from_seconds(number(1)?).filter(|length| *length > Duration::ZERO);
        let geometry = |index| self.geometry(&*argument(index)?).cloned();
        let pose = |index| self.pose(&*argument(index)?);
        let point = |index| self.point(&*argument(index)?);
        let centroid = |index| self.centroid(&*argument(index)?);
        let course = || self.course(&*argument(0)?);
        let left_turn = || Some(180.0 - (number(1)? - number(0)? + 180.0).rem_euclid(360.0));
        match function {
            Function::Abs => Value::finite(number(0)?.abs()),
            Function::Floor => Value::finite(number(0)?.floor()),
            Function::Ceil => Value::finite(number(0)?.ceil()),
            Function::Round => Value::finite(number(0)?.round()),
            Function::Sqrt => Value::finite(number(0)?.sqrt()),
            Function::Least => argument(usize::from(number(1)? < number(0)?)).map(Cow::into_owned),
            Function::Greatest => argument(usize::from(number(1)? > number(0)?)).map(Cow::into_owned),
            Function::AngleDiff => Value::finite(left_turn()?.abs()),
            Function::TurnAngle => Value::finite(left_turn()?),

            // Values that have no order are neither less nor not less.
            Function::Holds(Test::Compare(
                Comparison::Less | Comparison::LessOrEqual | Comparison::Greater | Comparison::GreaterOrEqual,
            )) if argument(0)?.compare(&*argument(1)?, names).is_none() => None,
            Function::Holds(test) => self.test(test, arguments, row).map(Value::Bool),
            Function::Truth => truth(0).map(Value::Bool),
            Function::If => argument(if truth(0)? { 1 } else { 2 }).map(Cow::into_owned),
            Function::Either | Function::Both => {
                // One operand that decides makes up for another that has no value.
                let (decisive, operands) = (function == Function::Either, [truth(0), truth(1)]);
                let is_decided = operands.contains(&Some(decisive));
                (is_decided || !operands.contains(&None)).then_some(Value::Bool(is_decided == decisive))
            }
            Function::Coalesce => argument(0).or_else(|| argument(1)).map(Cow::into_owned),
            Function::Number => text::number(&*argument(0)?, names),
            Function::IsNumber => Some(Value::Bool(matches!(*argument(0)?, Value::Number(_)))),
            Function::IsIri => Some(Value::Bool(argument(0)?.name().is_some_and(|name| names.is_iri(name)))),
            Function::TextLength => Value::finite(names.local(argument(0)?.name()?).chars().count() as f64),
            Function::Matches { is_whole } => {
                text::matches(&*argument(0)?, names.text(argument(1)?.name()?), is_whole, names)
                    .map(Value::Bool)
            }

            Function::Distance => Value::finite(spatial::distance(crs, &geometry(0)?, &geometry(1)?)),
            Function::Length => Value::finite(spatial::length(crs, &geometry(0)?)?),
            Function::Area => Value::finite(spatial::area(crs, &geometry(0)?)?),
            Function::Buffer => spatial::buffer(crs, &geometry(0)?, number(1)?),
            Function::Intersection => spatial::intersection(&geometry(0)?, &geometry(1)?),
            Function::Union => spatial::union(&geometry(0)?, &geometry(1)?),
            Function::Difference => spatial::difference(&geometry(0)?, &geometry(1)?),
            Function::SymmetricDifference => spatial::symmetric_difference(&geometry(0)?, &geometry(1)?),
            Function::Hull => spatial::convex_hull(geometry(0)?.geometry()?.coords_iter().collect()),
            Function::Envelope => {
                spatial::convex_hull(geometry(0)?.geometry()?.bounding_rect()?.coords_iter().collect())
            }
            Function::Boundary => spatial::boundary(&geometry(0)?),
            Function::Centroid => centroid(0).map(Value::Point),
            Function::X => Value::finite(centroid(0)?.x),
            Function::Y => Value::finite(centroid(0)?.y),
            Function::Segment => Value::path(vec![point(0)?, point(1)?]),
            Function::Manoeuvre([straight, left, right, u_turn]) => {
                Some(Value::Name(match spatial::turn_angle(crs, &geometry(0)?)? {
                    angle if angle.abs() < TURN => straight,
                    angle if angle.abs() >= U_TURN => u_turn,
                    angle if angle > 0.0 => left,
                    _ => right,
                }))
            }

            Function::Along => course().zip(centroid(1)).and_then(|(course, point)| {
                Value::finite(course.locate(point).along.clamp(0.0, course.length()))
            }),
            Function::Offset => Value::finite(course()?.locate(centroid(1)?).offset),
            Function::Bearing if self.lane(&*argument(0)?).is_some_and(|lane| !lane.has_direction) => None,
            Function::Bearing => Value::finite(bearing_of(course()?.direction_at(number(1)?))),
            Function::Centre => Value::path(course()?.vertices().to_vec()),
            Function::LaneEnd => self.lane(&*argument(0)?)?.end_line(crs),

            Function::Position => Some(Value::Point(self.location(&*argument(0)?)?.position)),
            Function::HeadingOf => Value::finite(bearing_of(pose(0)?.facing)),
            Function::Footprint => pose(0)?.footprint(crs),
            Function::Rectangle => Pose {
                front: centroid(0)?,
                facing: direction_of(number(1)?),
                speed: 0.0,
                length: number(2)?,
                width: number(3)?,
            }
            .footprint(crs),
            Function::Forward => Value::finite(pose(1)?.view_of(crs, point(0)?).x),
            Function::Sideways => Value::finite(pose(1)?.view_of(crs, point(0)?).y),
            Function::TimeToCollision => Value::finite(pose(0)?.time_to_collision(&pose(1)?, crs)?),

            Function::Start => Some(Value::Instant(interval()?.start)),
            Function::End => Some(Value::Instant(interval()?.end)),
            Function::Duration => {
                interval().map(|interval| Value::Number((interval.end - interval.start).seconds()))
            }
            Function::Now => Some(Value::Instant(self.moment.now)),
            Function::Recorded => {
                self.context.recording(self.moment.known)?.overlap(interval()?).map(Value::Interval)
            }
            Function::Bucket => Some(Value::Instant(argument(0)?.instant()?.floor(length()?))),
            Function::Interval => Interval::new(interval()?.start, argument(1)?.interval()?.end)
                .overlap(Interval::ALL)
                .map(Value::Interval),
            Function::Period => {
                Some(Value::Interval(period_of(interval()?.end, length()?, &self.map_context.zone)))
            }
        }
    }

    pub(super) fn pose(&self, value: &Value) -> Option<Pose> {
        self.location(value)?.pose
    }

    /// A road user's position, or the centroid of anything else.
    pub(super) fn point(&self, value: &Value) -> Option<Coord> {
        // A road user whose track has ended has no `hasGeo` either, and that is no mistake to warn of.
        let is_placed = || {
            value.name().is_none_or(|name| self.map_context.geometries.all(self.context).contains_key(&name))
        };
        self.location(value)
            .map(|found| found.position)
            .or_else(|| is_placed().then(|| self.centroid(value))?)
    }

    fn centroid(&self, value: &Value) -> Option<Coord> {
        match self.geometry(value)? {
            Value::Point(point) => Some(*point),
            shape => Some(shape.geometry()?.centroid()?.0),
        }
    }

    fn lane(&self, value: &Value) -> Option<&Lane> {
        value.name().and_then(|name| self.map_context.lanes(self.context).lane(name))
    }

    /// A lane's centre line, or any other line. Maps often leave some lanes undrawn, so that draws no warning.
    fn course(&self, value: &Value) -> Option<Cow<'_, Course>> {
        if let Some(lane) = self.lane(value) {
            return Some(Cow::Borrowed(&lane.centre));
        }
        let named = value.name().and_then(|name| self.map_context.geometries.all(self.context).get(&name));
        match named.map_or(value, |placed| &placed.whole) {
            Value::Shape(line) if line.structure().is_none() => {
                Course::new(self.context.crs(), line.vertices().iter().copied()).map(Cow::Owned)
            }
            _ => None,
        }
    }
}
