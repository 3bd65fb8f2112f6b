//! Regression and projected paths.

use geo_types::Coord;
use itertools::Itertools;

use super::bag::{Bag, Item};
use super::{WindowRead, aggregate};
use crate::eval::Context;
use crate::eval::head::SKIPPED_VALUES;
use crate::eval::statistics::fit;
use crate::model::{Crs, Duration, Time, Value};
use crate::plan::{Aggregate, Model};
use crate::spatial::Frame;

/// A second aggregate runs over the predictions at the ends of this many even steps.
const STEPS: i64 = 10;

pub fn apply(
    model: Model,
    ahead: Duration,
    then: Option<Aggregate>,
    bag: &Bag,
    reading: &WindowRead,
    context: &Context,
) -> Option<Value> {
    if model == Model::Trajectory {
        return straight_path(&bag.track(), reading.origin + ahead, context.crs());
    }
    let (seconds, mut numbers): (Vec<f64>, Vec<f64>) = bag
        .items()
        .filter_map(|item| Some(((item.time - reading.origin).seconds(), item.value.number()?)))
        .unzip();
    if numbers.len() < bag.len() {
        context.warn(&reading.atom.place, SKIPPED_VALUES);
    }
    if model == Model::LogLinear {
        numbers =
            numbers.into_iter().map(|number| (number > 0.0).then(|| number.ln())).collect::<Option<_>>()?;
    }
    let curve = fit(&seconds, &numbers, model == Model::Parabola)?;
    let at = |offset: Duration| {
        Value::finite(if model == Model::LogLinear {
            curve(offset.seconds()).exp()
        } else {
            curve(offset.seconds())
        })
    };
    let Some(then) = then else { return at(ahead) };
    let offsets = (0..=STEPS).map(|step| Duration(ahead.0 * step / STEPS));
    let predictions: Vec<Item> =
        offsets.map(|offset| Some(Item::at(reading.origin + offset, at(offset)?))).collect::<Option<_>>()?;
    aggregate::apply(then, &Bag::Items(&predictions), reading, context)
}

/// From the last position on, at the track's velocity.
pub fn straight_path(track: &[(Time, Coord)], until: Time, crs: Crs) -> Option<Value> {
    let &(time, position) = track.last()?;
    let travel = velocity(track, crs)? * (until - time).seconds();
    Value::path(vec![position, Frame::at(crs, position).unproject(travel)])
}

/// The least-squares velocity in m/s, east and north. It needs two instants.
pub fn velocity(track: &[(Time, Coord)], crs: Crs) -> Option<Coord> {
    let &(end, position) = track.last()?;
    let frame = Frame::at(crs, position);
    let seconds = track.iter().map(|(time, _)| (*time - end).seconds()).collect_vec();
    let (east, north): (Vec<f64>, Vec<f64>) =
        track.iter().map(|(_, point)| frame.project(*point).x_y()).unzip();
    let slope = |metres: &[f64]| fit(&seconds, metres, false).map(|line| line(1.0) - line(0.0));
    Some(Coord { x: slope(&east)?, y: slope(&north)? })
}
