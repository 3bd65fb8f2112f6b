//! What a class or property says over all of time, and what of that is in force at an instant.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Moment, Oracle};
use crate::model::{Fact, Name, Row, Time, Value, When};

/// The entailed facts of one predicate that a moment can see.
#[derive(Default)]
pub struct Stream {
    pub statics: BTreeSet<Row>,
    pub intervals: BTreeSet<(Time, Time, Row)>,
    /// Recorded or forecast.
    pub instants: BTreeSet<(Time, Row)>,
    /// How many arguments after the first belong to the subject too.
    pub more_subjects: usize,
}

impl Oracle<'_> {
    pub fn stream(&self, predicate: Name, moment: Moment) -> Stream {
        if self.is_timed(predicate) {
            return self.timed_stream(predicate, moment);
        }
        let mut entailed: Vec<(&Fact, &Row)> = Vec::new();
        for (index, fact) in self.kept_facts() {
            let rows = self.consequences[index].rows(predicate).filter(|row| row.iter().all(Value::is_known));
            if fact.when.start().is_none_or(|start| moment.knows(start)) {
                entailed.extend(rows.map(|row| (fact, row)));
            }
        }
        if predicate == "onLane" {
            let true_lanes = self.scene.truth.iter().filter(|fact| fact.predicate == predicate);
            entailed.extend(true_lanes.map(|fact| (fact, &fact.arguments)));
        }
        let mut stream = Stream::default();
        for &(fact, row) in &entailed {
            let overrules = |other: &Fact, at: Time, issued: Time| {
                other.arguments[0] == fact.arguments[0]
                    && match other.when {
                        When::At(recorded) => recorded >= at,
                        When::Forecast { issued: newer, .. } => newer > issued && moment.has_seen(newer),
                        When::Static | When::During(..) => false,
                    }
            };
            match fact.when {
                When::Static => stream.statics.insert(row.clone()),
                When::During(start, end) => stream.intervals.insert((start, end, row.clone())),
                When::At(time) => stream.instants.insert((time, row.clone())),
                When::Forecast { at, issued } => {
                    at > moment.now
                        && moment.has_seen(issued)
                        && !entailed.iter().any(|(other, _)| overrules(other, at, issued))
                        && stream.instants.insert((at, row.clone()))
                }
            };
        }
        stream
    }
}

impl Stream {
    /// The first instant after `time` at which the subject of `row` reports.
    fn next_report(&self, row: &Row, time: Time) -> Option<Time> {
        self.instants
            .iter()
            .find(|(later, other)| {
                *later > time && other[..=self.more_subjects] == row[..=self.more_subjects]
            })
            .map(|(later, _)| *later)
    }

    /// The items at instants that are still in force at `time`.
    pub fn held(&self, time: Time, hold: Time) -> impl Iterator<Item = &Row> {
        let is_in_force = move |(since, row): &&(Time, Row)| {
            (*since..=since + hold).contains(&time)
                && self.next_report(row, *since).is_none_or(|next| next > time)
        };
        self.instants.iter().filter(is_in_force).map(|(_, row)| row)
    }

    pub fn in_force(&self, time: Time, hold: Time) -> BTreeSet<Row> {
        let covering = self.intervals.iter().filter(|(start, end, _)| (*start..=*end).contains(&time));
        self.held(time, hold).chain(&self.statics).chain(covering.map(|(_, _, row)| row)).cloned().collect()
    }

    /// For each fact, from when to when it is in force within the window.
    pub fn stretches(&self, (from, to): (Time, Time), hold: Time) -> Vec<(Row, Time, Time)> {
        let mut stretches = self.statics.iter().map(|row| (row.clone(), from, to)).collect_vec();
        stretches.extend(self.intervals.iter().map(|(start, end, row)| (row.clone(), *start, *end)));
        for (since, row) in &self.instants {
            let next = self.next_report(row, *since);
            if next.is_none_or(|next| next > from) {
                stretches.push((row.clone(), *since, next.unwrap_or(to).max(*since).min(since + hold)));
            }
        }
        let clipped = stretches.into_iter().map(|(row, start, end)| (row, start.max(from), end.min(to)));
        clipped.filter(|(_, start, end)| start <= end).collect()
    }
}
