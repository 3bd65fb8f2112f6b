//! The items of one group, ordered by time and then by value.

use std::ops::Range;
use std::sync::Arc;

use geo_types::Coord;
use itertools::Either;

use crate::model::{Bounds, Column, Interval, Names, Run, Stream, Time, Value, prefetch_all};
use crate::spatial::SpatialIndex;

/// How many runs ahead a track is prefetched, since each lies in another segment.
const PREFETCHED_RUNS: usize = 3;

#[derive(Clone, PartialEq)]
pub struct Item {
    pub time: Time,
    pub value: Value,
    /// For an interval fact its whole interval; in exact spans, while the item is in force.
    pub during: Option<Interval>,
}

/// Never empty where a row is made from it.
pub enum Bag<'a> {
    /// Straight from the segments, without a copy. With their stream, where a path is asked for.
    Runs(&'a [Run<'a>], Option<&'a Arc<Stream>>),
    Items(&'a [Item]),
}

impl Item {
    pub fn at(time: Time, value: Value) -> Self {
        Self { time, value, during: None }
    }

    /// Also drops repeats: an item counts once, however often it is derived.
    pub fn sort(items: &mut Vec<Self>, names: &Names) {
        items.sort_by(|a, b| {
            a.time
                .cmp(&b.time)
                .then_with(|| a.value.total_order(&b.value, names))
                .then(a.during.cmp(&b.during))
        });
        items.dedup();
    }

    pub fn span(&self) -> Interval {
        self.during.unwrap_or(Interval::instant(self.time))
    }
}

impl Bag<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Runs(runs, _) => runs.iter().map(Run::len).sum(),
            Self::Items(items) => items.len(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        match self {
            Self::Runs(runs, _) => Either::Left(
                runs.iter().flat_map(|run| run.items()).map(|(time, value)| Item::at(time, value)),
            ),
            Self::Items(items) => Either::Right(items.iter().cloned()),
        }
    }

    pub fn first(&self) -> Option<Value> {
        match self {
            Self::Runs(runs, _) => runs.first().map(|run| run.value(0)),
            Self::Items(items) => items.first().map(|item| item.value.clone()),
        }
    }

    pub fn last(&self) -> Option<Value> {
        match self {
            Self::Runs(runs, _) => runs.last().map(|run| run.value(run.len() - 1)),
            Self::Items(items) => items.last().map(|item| item.value.clone()),
        }
    }

    /// From the first item to the last.
    pub fn span(&self) -> Option<Interval> {
        match self {
            Self::Runs(runs, _) => Some(runs.first()?.span().hull(runs.last()?.span())),
            Self::Items(items) => items.iter().map(Item::span).reduce(Interval::hull),
        }
    }

    /// Its path, if that needs no copy.
    pub fn stored_path(&self) -> Option<Value> {
        if let Self::Runs(runs, Some(stream)) = self { Value::track(stream, runs) } else { None }
    }

    /// Visits the numbers in order. Gives whether there were values of another kind too.
    #[inline]
    pub fn each_numbers(&self, mut visit: impl FnMut(&[f64])) -> bool {
        let mut skipped = false;
        self.each_stretch(|stretch| match stretch {
            Stretch::Numbers(numbers) => visit(numbers),
            Stretch::Value(value) if let Some(number) = value.number() => visit(&[number]),
            _ => skipped = true,
        });
        skipped
    }

    /// The vertices of all geometries in order, and whether there were values of another kind too.
    pub fn vertices(&self) -> (Vec<Coord>, bool) {
        let (mut vertices, mut skipped) = (Vec::with_capacity(self.len()), false);
        self.each_stretch(|stretch| match stretch {
            Stretch::Points(points) => vertices.extend_from_slice(points),
            Stretch::Value(value) if value.bounds().is_some() => vertices.extend_from_slice(value.vertices()),
            _ => skipped = true,
        });
        (vertices, skipped)
    }

    /// The items that are points.
    pub fn track(&self) -> Vec<(Time, Coord)> {
        let mut track = Vec::with_capacity(self.len());
        let mut add = |time, value: &Value| {
            if let Value::Point(point) = value {
                track.push((time, *point));
            }
        };
        match self {
            Self::Runs(runs, _) => {
                runs.iter().flat_map(|run| run.items()).for_each(|(time, value)| add(time, &value))
            }
            Self::Items(items) => items.iter().for_each(|item| add(item.time, &item.value)),
        }
        track
    }

    /// Stretches of `track` that hold every step whose box meets one of the `places`, which `index` has by
    /// their numbers. The rest is seldom read.
    pub fn track_near(&self, places: &[Value], index: &SpatialIndex) -> Vec<Vec<(Time, Coord)>> {
        let Self::Runs(runs, _) = self else { return vec![self.track()] };
        let (mut pieces, mut near, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let (mut before, mut goes_on) = (None, false);
        for (number, run) in runs.iter().enumerate() {
            runs.get(number + PREFETCHED_RUNS).into_iter().for_each(Run::prefetch_boxes);
            let (Column::Points(points), range) = run.column() else { return vec![self.track()] };
            // A piece is its box, the run and the index of its first point, and the indices of its others in this run.
            pieces.clear();
            run.each_piece(|bounds, first, last| {
                pieces.push((
                    bounds,
                    (run, first - range.start),
                    first + 1 - range.start..last + 1 - range.start,
                ))
            });
            // The step from the run before lies within the two boxes beside it, which spares reading its points.
            if let Some((earlier, last)) = before.replace((run, pieces[pieces.len() - 1].0)) {
                pieces.insert(0, (pieces[0].0.join(last), (earlier, earlier.len() - 1), 0..1));
            }
            // One search serves the whole run.
            near.clear();
            let whole = pieces.iter().fold(Bounds::NOWHERE, |all, (bounds, ..)| all.join(*bounds));
            index.search(whole, |place| near.extend(places[place].bounds()));
            for (bounds, first, rest) in pieces.drain(..) {
                let follows = std::mem::replace(&mut goes_on, near.iter().any(|place| place.meets(&bounds)));
                if goes_on {
                    prefetch_all(points, range.start + rest.start..=range.start + rest.end);
                    prefetch_all(run.offsets(), rest.start..=rest.end);
                    found.push(((!follows).then_some(first), run, rest));
                }
            }
        }
        let sample = |run: &Run, index: usize| match run.column() {
            (Column::Points(points), range) => (run.time(index), points[range.start + index]),
            _ => unreachable!("every run has been seen to hold points"),
        };
        let stretch = |pieces: &[NearPiece]| {
            let mut track = Vec::with_capacity(pieces.iter().map(|(.., rest)| 1 + rest.len()).sum());
            for (first, run, rest) in pieces {
                track.extend(first.map(|(run, index)| sample(run, index)));
                track.extend(rest.clone().map(|index| sample(run, index)));
            }
            track
        };
        found.chunk_by(|_, (first, ..)| first.is_none()).map(stretch).collect()
    }

    #[inline]
    fn each_stretch(&self, mut visit: impl FnMut(Stretch)) {
        match self {
            Self::Items(items) => items.iter().for_each(|item| visit(Stretch::Value(&item.value))),
            Self::Runs(runs, _) => runs.iter().for_each(|run| match run.column() {
                (Column::Numbers(numbers), range) => visit(Stretch::Numbers(&numbers[range])),
                (Column::Points(points), range) => visit(Stretch::Points(&points[range])),
                (Column::Names(_), _) => visit(Stretch::Names),
                (Column::Mixed(values), range) => {
                    values[range].iter().for_each(|value| visit(Stretch::Value(value)))
                }
            }),
        }
    }
}

/// The sample before a piece, where that starts a stretch; and the piece's run, with the indices of its samples.
type NearPiece<'a> = (Option<(&'a Run<'a>, usize)>, &'a Run<'a>, Range<usize>);

/// An unboxed run whole, or one other value.
enum Stretch<'a> {
    Numbers(&'a [f64]),
    Points(&'a [Coord]),
    Names,
    Value(&'a Value),
}
