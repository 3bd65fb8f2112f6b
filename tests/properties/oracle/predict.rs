//! Least-squares predictions of numbers and of paths.

use itertools::Itertools;

use super::aggregate::aggregate;
use super::window::{Item, TimedRow, summarise};
use super::{Moment, Oracle};
use crate::model::{Name, Position, Prediction, Range, SECOND, Shape, Time, Value, Window, seconds};

const MOTION_FIT: Time = 2 * SECOND;

/// Where a road user was last, and how far it gets from there.
pub struct Motion {
    pub since: Time,
    pub from: Position,
    pub step: Position,
}

impl Oracle<'_> {
    pub fn predictions(
        &self,
        predicate: Name,
        window: &Window,
        Prediction { model, fit, then }: Prediction,
        moment: Moment,
    ) -> Vec<TimedRow> {
        let Range::Future(ahead) = window.range else { unreachable!("a prediction looks ahead") };
        let fit = fit.unwrap_or(if matches!(model, "traject" | "route") { MOTION_FIT } else { ahead });
        let items = self.items(predicate, &Window { range: Range::Past(fit), ..window.clone() }, moment);
        summarise(items, |bag| {
            let motion = || Motion::fitted(bag, moment.now + ahead);
            match model {
                "traject" => motion().map(|motion| Value::Shape(motion.straight())).into_iter().collect(),
                "route" => {
                    let ways = motion().map(|motion| self.ways(&bag[0].row[0], &motion, moment));
                    ways.into_iter().flatten().map(Value::Shape).collect()
                }
                _ => Vec::from_iter(regression(model, bag, moment.now, ahead, then)),
            }
        })
    }
}

impl Motion {
    fn fitted(bag: &[Item], until: Time) -> Option<Self> {
        let track = bag.iter().filter_map(|item| Some((item.ordered_at, item.value().as_position()?)));
        let track = track.collect_vec();
        let (since, from) = *track.last()?;
        let step = |axis: fn(Position) -> f64| {
            let points = track.iter().map(|(time, at)| (seconds(time - since), axis(*at - from)));
            let line = polynomial(&points.collect_vec(), 1)?;
            Some(line(seconds(until - since)) - line(0.0))
        };
        Some(Self { since, from, step: Position::new(step(|at| at.x)?, step(|at| at.y)?) })
    }

    pub fn straight(&self) -> Shape {
        Shape::path([self.from, self.from + self.step]).expect("there are positions")
    }
}

fn regression(model: Name, bag: &[Item], now: Time, ahead: Time, then: Option<Name>) -> Option<Value> {
    let is_logarithmic = model == "loglinreg";
    let point = |item: &Item| {
        let number = item.value().as_number()?;
        Some((seconds(item.ordered_at - now), if is_logarithmic { number.ln() } else { number }))
    };
    let curve =
        polynomial(&bag.iter().filter_map(point).collect_vec(), if model == "polyreg" { 2 } else { 1 })?;
    let prediction = |step: i32| {
        let fitted = curve(seconds(ahead) * f64::from(step) / 10.0);
        Value::finite(if is_logarithmic { fitted.exp() } else { fitted })
    };
    match then {
        Some(function) => aggregate(function, &(0..=10).map(prediction).collect::<Option<Vec<_>>>()?),
        None => prediction(10),
    }
}

/// The least-squares line or parabola, as a sum of polynomials that are orthogonal on the points.
fn polynomial(points: &[(f64, f64)], degree: usize) -> Option<impl Fn(f64) -> f64 + use<>> {
    let instants = points.iter().map(|(x, _)| *x).sorted_by(f64::total_cmp).dedup().count();
    if instants <= degree || points.iter().any(|(_, y)| !y.is_finite()) {
        return None;
    }
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|(x, y)| term(*x, *y)).sum::<f64>() / points.len() as f64
    };
    let (middle, level) = (mean(&|x, _| x), mean(&|_, y| y));
    let linear = move |x: f64| x - middle;
    let variance = mean(&|x, _| linear(x).powi(2));
    let skew = mean(&|x, _| linear(x).powi(3)) / variance;
    let square = move |x: f64| linear(x).powi(2) - skew * linear(x) - variance;
    let weight =
        |basis: &dyn Fn(f64) -> f64| mean(&|x, y| basis(x) * (y - level)) / mean(&|x, _| basis(x).powi(2));
    let (slope, bend) = (weight(&linear), if degree == 2 { weight(&square) } else { 0.0 });
    Some(move |x| level + slope * linear(x) + bend * square(x))
}
