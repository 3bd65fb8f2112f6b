//! Windowed atoms: their items, and what summaries make of them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::aggregate::aggregate;
use super::items::Stream;
use super::{Moment, Oracle, Relation};
use crate::model::{FOREVER, Name, Range, Row, SECOND, Summary, Time, Value, Window};

/// The order of the fields is the order of items.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub ordered_at: Time,
    pub row: Row,
    /// What `@` binds.
    time: Value,
}

/// An atom's arguments, and what `@` binds.
pub type TimedRow = (Row, Value);

impl Item {
    fn at(time: Time, row: Row) -> Self {
        Self { ordered_at: time, row, time: Value::instant(time) }
    }

    pub fn value(&self) -> Value {
        self.row.last().expect("an atom has an argument").clone()
    }
}

impl Oracle<'_> {
    /// `[at t]` is a window of that one instant, with `hold`.
    pub fn rows_at(&self, predicate: Name, time: &Value, moment: Moment) -> Vec<TimedRow> {
        let Some(instant) = time.as_instant() else { return Vec::new() };
        if self.is_rule(predicate) {
            let rows = self.relation(predicate, moment.moved_to(instant));
            return rows.into_iter().map(|row| (row, time.clone())).collect();
        }
        let back = moment.now - instant;
        let window = Window { hold: Some(FOREVER), ..Window::over(Range::Between(back, back)) };
        self.window_rows(predicate, &window, moment)
    }

    pub fn window_rows(&self, predicate: Name, window: &Window, moment: Moment) -> Vec<TimedRow> {
        let items = || self.items(predicate, window, moment);
        match (window.summary, window.hold, window.every) {
            (Summary::Items, ..) => items().into_iter().map(|item| (item.row, item.time)).collect(),
            (Summary::Aggregate(function), ..) => {
                summarise(items(), |bag| aggregate(function, &bag.iter().map(Item::value).collect_vec()))
            }
            (Summary::Predict(prediction), ..) => self.predictions(predicate, window, prediction, moment),
            (Summary::Always, ..) => {
                let pulses = self.pulses(predicate, window, moment);
                let always = pulses.into_iter().map(|(_, rows)| rows).reduce(|a, b| &a & &b);
                always.into_iter().flatten().map(|row| (row, Value::instant(moment.now))).collect()
            }
            // The contract does not say where a held or a static item ends. It lasts while it is in force.
            (Summary::Spans, hold, None)
                if let Some(gap) = window.gap
                    && !self.is_rule(predicate) =>
            {
                let bounds = self.bounds(window.range, moment);
                runs_with_gap(self.stream(predicate, moment).stretches(bounds, hold.unwrap_or(0)), gap)
            }
            (Summary::Spans, ..) if let Some(gap) = window.gap => {
                let pulses = self.pulses(predicate, window, moment).into_iter();
                let items =
                    pulses.flat_map(|(pulse, rows)| rows.into_iter().map(move |row| (row, pulse, pulse)));
                runs_with_gap(items.collect(), gap)
            }
            // The contract says this of properties. It is read as covering classes too, but not rules.
            (Summary::Spans, Some(hold), None) if !self.is_rule(predicate) => {
                runs(self.stream(predicate, moment).stretches(self.bounds(window.range, moment), hold))
            }
            (Summary::Spans, ..) => {
                let pulses = self.pulses(predicate, window, moment);
                let stretches = pulses.iter().enumerate().flat_map(|(index, (pulse, rows))| {
                    let next = pulses.get(index + 1).map_or(*pulse, |(next, _)| *next);
                    rows.iter().map(move |row| (row.clone(), *pulse, next))
                });
                runs(stretches.collect())
            }
        }
    }

    pub fn items(&self, predicate: Name, window: &Window, moment: Moment) -> BTreeSet<Item> {
        if window.every.is_some() {
            let pulses = self.pulses(predicate, window, moment).into_iter();
            return pulses
                .flat_map(|(pulse, rows)| rows.into_iter().map(move |row| Item::at(pulse, row)))
                .collect();
        }
        let (from, to) = self.bounds(window.range, moment);
        let stream = self.source(predicate, window, moment);
        let carried_in = stream.held(from, window.hold.unwrap_or(0)).chain(&stream.statics);
        let mut items: BTreeSet<Item> = carried_in.map(|row| Item::at(from, row.clone())).collect();
        for (time, row) in stream.instants {
            items.extend((from..=to).contains(&time).then(|| Item::at(time, row)));
        }
        for (start, end, row) in stream.intervals {
            let item = Item { ordered_at: start.max(from), row, time: Value::Interval(start, end) };
            items.extend((start <= to && end >= from).then_some(item));
        }
        items
    }

    fn bounds(&self, range: Range, Moment { now, .. }: Moment) -> (Time, Time) {
        match range {
            Range::Past(back) => (now - back, now),
            Range::Future(ahead) => (now, now + ahead),
            Range::Between(far, near) => (now - far, now - near),
            Range::All | Range::Open => (self.scene.extent().map_or(now, |(first, _)| first.min(now)), now),
            Range::At(_) | Range::In(_) => unreachable!("this range depends on a binding"),
        }
    }

    /// What holds at each multiple of the period.
    fn pulses(&self, predicate: Name, window: &Window, moment: Moment) -> Vec<(Time, Relation)> {
        let (from, to) = self.bounds(window.range, moment);
        let period = window.every.unwrap_or(SECOND);
        // Answers of a rule are at its pulses, and without `hold` each says nothing about the next.
        let hold = window.hold.unwrap_or(if self.is_rule(predicate) { 0 } else { period });
        let stream = self.source(predicate, window, moment);
        multiples(period, from, to).map(|pulse| (pulse, stream.in_force(pulse, hold))).collect()
    }

    /// A rule's stream is its answers at the pulses. `hold` carries in those before the window too, but
    /// none from before the recording, where there would be no end to them.
    fn source(&self, predicate: Name, window: &Window, moment: Moment) -> Stream {
        if !self.is_rule(predicate) {
            return self.stream(predicate, moment);
        }
        let (from, to) = self.bounds(window.range, moment);
        let first = self.scene.extent().map_or(from, |(first, _)| first.min(from));
        let pulses =
            multiples(window.every.unwrap_or(SECOND), first.max(from - window.hold.unwrap_or(0)), to);
        let answers =
            |pulse| self.relation(predicate, moment.moved_to(pulse)).into_iter().map(move |row| (pulse, row));
        Stream { instants: pulses.flat_map(answers).collect(), ..Stream::default() }
    }
}

fn multiples(period: Time, from: Time, to: Time) -> impl Iterator<Item = Time> {
    let multiples = (from.div_euclid(period)..=to.div_euclid(period)).map(move |factor| factor * period);
    multiples.filter(move |multiple| *multiple >= from)
}

/// The earlier arguments group, and the last receives the result.
pub fn summarise<R: IntoIterator<Item = Value>>(
    items: BTreeSet<Item>,
    results: impl Fn(&[Item]) -> R,
) -> Vec<TimedRow> {
    let mut bags: BTreeMap<Row, Vec<Item>> = BTreeMap::new();
    for item in items {
        bags.entry(item.row[..item.row.len() - 1].to_vec()).or_default().push(item);
    }
    let rows = |(key, bag): (Row, Vec<Item>)| {
        let ends = bag.iter().filter_map(|item| item.time.as_interval()).flat_map(<[Time; 2]>::from);
        let (start, end) = ends.minmax().into_option().expect("a bag has an item");
        let row = |result| ([&key[..], &[result]].concat(), Value::Interval(start, end));
        results(&bag).into_iter().map(row).collect_vec()
    };
    bags.into_iter().flat_map(rows).collect()
}

/// Joins the stretches of one row that touch.
pub fn runs(stretches: Vec<(Row, Time, Time)>) -> Vec<TimedRow> {
    runs_with_gap(stretches, 0)
}

fn runs_with_gap(stretches: Vec<(Row, Time, Time)>, gap: Time) -> Vec<TimedRow> {
    let joined = stretches.into_iter().sorted().coalesce(|run, next| {
        if run.0 == next.0 && next.1 <= run.2 + gap {
            Ok((run.0, run.1, run.2.max(next.2)))
        } else {
            Err((run, next))
        }
    });
    joined.map(|(row, start, end)| (row, Value::Interval(start, end))).collect()
}
