//! Speed and heading, for tracks that have only positions.

use geo_types::Coord;
use itertools::Itertools;

use crate::diagnostic::Diagnostic;
use crate::model::{Batch, Column, Duration, HashMap, Name, Samples, Time, Value};
use crate::spatial::{Frame, HEADING_BASE, bearing_of, norm};

pub const DERIVED: [&str; 2] = ["speed", "heading"];
/// Samples further apart say nothing of the way between them.
const MAX_GAP: Duration = Duration::of_seconds(60);
/// Samples that a stated speed is compared over.
const COMPARED: usize = 20_000;

/// Where each track of one file was last, by the index of its name.
#[derive(Default)]
pub struct Motion(Vec<Option<Last>>);

#[derive(Clone, Copy)]
struct Last {
    time: Time,
    position: Coord,
    is_first: bool,
    /// Where it was when its heading was last taken.
    anchor: Coord,
    heading: Option<f64>,
}

/// A sample came before one that an earlier part of the file had.
pub struct OutOfOrder;

impl Motion {
    /// Adds those of [`DERIVED`] that `is_wanted` accepts. Each is from the step before, so it needs no
    /// hindsight; a track's first sample takes them from the step after.
    pub fn derive(
        &mut self,
        batch: &mut Batch,
        is_wanted: impl Fn(usize, &Batch, Name) -> bool,
    ) -> Result<(), OutOfOrder> {
        let (stream, crs) = (batch.stream("pos"), batch.crs.map(|(crs, _)| crs).unwrap_or_default());
        let (positions, mut found) = (&batch.streams[stream].1, [Samples::default(), Samples::default()]);
        self.0.resize(batch.names.len(), None);
        for index in in_time_order(positions, batch.names.len()) {
            let (subject, time, Value::Point(position)) =
                (positions.subjects[index], positions.times[index], positions.values.get(index))
            else {
                continue;
            };
            let fresh = Last { time, position, is_first: true, anchor: position, heading: None };
            let last = self.0[subject.index()].get_or_insert(fresh);
            match time - last.time {
                Duration(..0) => return Err(OutOfOrder),
                Duration::ZERO => continue,
                gap if gap > MAX_GAP => {
                    *last = fresh;
                    continue;
                }
                _ => {}
            }
            let plane = Frame::at(crs, position);
            let way = -plane.project(last.anchor);
            let kmh = is_wanted(0, batch, subject).then(|| {
                let kmh = norm(plane.project(last.position)) / (time - last.time).seconds() * 3.6;
                (kmh * 1000.0).round() / 1000.0
            });
            if norm(way) >= HEADING_BASE {
                (last.anchor, last.heading) = (position, Some(hundredths(bearing_of(way))));
            }
            let heading = last.heading.filter(|_| is_wanted(1, batch, subject));
            for (samples, value) in found.iter_mut().zip([kmh, heading]) {
                let Some(value) = value else { continue };
                if last.is_first {
                    samples.push(subject, last.time, Value::Number(value));
                }
                samples.push(subject, time, Value::Number(value));
            }
            *last = Last { time, position, is_first: false, ..*last };
        }
        for (property, samples) in DERIVED.into_iter().zip(found).filter(|(_, samples)| samples.len() > 0) {
            let stream = batch.stream(property);
            batch.streams[stream].1 = samples;
        }
        Ok(())
    }
}

/// As `Motion`, from one batch of a live source to the next.
#[derive(Default)]
pub struct LiveMotion {
    last: HashMap<Box<str>, Last>,
    /// How many were left when those that had gone were last dropped.
    kept: usize,
}

impl LiveMotion {
    /// A track that goes back in time starts anew.
    pub fn derive(&mut self, batch: &mut Batch) {
        let names = || (0..batch.names.len() as u32).map(Name);
        let mut motion = Motion(names().map(|name| self.last.get(batch.names.text(name)).copied()).collect());
        let stream = batch.stream("pos");
        for (subject, time, _) in batch.streams[stream].1.iter() {
            motion.0[subject.index()].take_if(|last| time < last.time);
        }
        let wanted = batch.lacks_motion;
        // That is the only way in which it can be out of order.
        let _ = motion.derive(batch, |kind, _, _| wanted[kind]);
        let ends = motion
            .0
            .into_iter()
            .zip(0..)
            .filter_map(|(last, name)| Some((batch.names.text(Name(name)).into(), last?)));
        self.last.extend(ends);
        if let Some(now) =
            batch.streams[stream].1.times.iter().min().filter(|_| self.last.len() > 2 * self.kept)
        {
            self.last.retain(|_, last| last.time + MAX_GAP >= *now);
            self.kept = self.last.len();
        }
    }
}

/// Rounds a bearing, which stays below 360.
fn hundredths(degrees: f64) -> f64 {
    Some((degrees * 100.0).round() / 100.0).filter(|rounded| *rounded < 360.0).unwrap_or(0.0)
}

/// A warning if `speed`, which is km/h, fits the positions only in another unit.
pub fn doubt_speed_unit(batch: &mut Batch) -> Option<Diagnostic> {
    let [stated, positions] = ["speed", "pos"].map(|property| batch.stream(property));
    let first = |stream: usize| batch.streams[stream].1.iter().take(COMPARED);
    let speeds: HashMap<_, _> =
        first(stated).filter_map(|(subject, time, speed)| Some(((subject, time), speed.number()?))).collect();
    let crs = batch.crs.filter(|_| matches!(batch.streams[positions].1.values, Column::Points(_)))?.0;
    let steps = first(positions)
        .sorted_by_key(|(subject, time, _)| (*subject, *time))
        .tuple_windows()
        .filter_map(|(from, to)| {
            let metres = norm(Frame::at(crs, from.2.vertices()[0]).project(to.2.vertices()[0]));
            let kmh = metres / (to.1 - from.1).seconds() * 3.6;
            (from.0 == to.0 && from.1 < to.1 && kmh > 5.0).then_some(kmh / speeds.get(&(to.0, to.1))?)
        });
    let ratios = steps.sorted_by(f64::total_cmp).collect_vec();
    let quartiles =
        [1, 3].map(|quarter| ratios.get(ratios.len() * quarter / 4).filter(|_| ratios.len() >= 3));
    let fits = |(factor, _): &(f64, &str)| {
        quartiles.iter().all(|ratio| ratio.is_some_and(|ratio| (ratio / factor - 1.0).abs() < 0.15))
    };
    let (_, unit) = [(3.6, "m/s"), (1.609, "mph")].into_iter().find(fits)?;
    Some(
        Diagnostic::new(format!("`speed` is read as km/h, but the positions say that it is in {unit}"))
            .hint(format!("add --columns speed=speed:{unit}")),
    )
}

/// The indices of each subject's samples ascend in time.
fn in_time_order(samples: &Samples, name_count: usize) -> impl Iterator<Item = usize> {
    let (mut order, mut latest) = ((0..samples.len() as u32).collect_vec(), vec![Time::MIN; name_count]);
    let mut items = samples.subjects.iter().zip(&samples.times);
    if !items.all(|(subject, time)| std::mem::replace(&mut latest[subject.index()], *time) <= *time) {
        order.sort_by_key(|&index| samples.times[index as usize]);
    }
    order.into_iter().map(|index| index as usize)
}
