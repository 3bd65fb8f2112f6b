//! The items of an open atom in one batch, each with the `now` that its time gives.

use std::borrow::Cow;

use itertools::Itertools;
use smallvec::SmallVec;

use super::batch::Batch;
use super::item_window::time_value;
use super::lookup::Pattern;
use super::number_scan::NumberScan;
use super::stored::only_table;
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::scan::{subjects_in, tables};
use crate::model::{Duration, Interval, Name, Run, Side, Time, Validity, Value};
use crate::plan::{Atom, Extent, Members, Operation, Rule, Source, Timing, Window};
use crate::snapshot::Table;

/// Takes items, and keeps those of its batch as rows.
struct Sink<'s> {
    timing: &'s Timing,
    zone: &'s jiff::tz::TimeZone,
    driven: Interval,
    pattern: Pattern<'s>,
    /// Whether an item at an instant is a row as it is, after that instant.
    keeps_all: bool,
    /// The last period that an item was in, since the next is mostly in it too.
    period: Interval,
    rows: Rows,
}

impl Sink<'_> {
    /// `item` has the atom's arguments and then its time.
    #[inline]
    fn add(&mut self, item: &[Value], time: Interval) {
        let mut now = self.timing.edge.of(time).end;
        if !self.driven.contains(now) {
            return;
        } else if matches!(self.timing.extent, Extent::Period(_)) {
            if !(self.period.start..self.period.end).contains(&now) {
                self.period = self.timing.item_time(time, self.zone);
            }
            now = self.period.end;
        }
        self.pattern.extend(&[Value::Instant(now)], item, &mut self.rows);
    }

    #[inline(always)]
    fn add_fact(&mut self, is_class: bool, subject: Name, value: Value, time: Time) {
        let (subject, at) = (Value::Name(subject), Value::Instant(time));
        match is_class {
            true => self.add(&[subject, at], Interval::instant(time)),
            false if self.keeps_all && self.driven.contains(time) => {
                self.rows.put([Value::Instant(time), subject, value, at])
            }
            false => self.add(&[subject, value, at], Interval::instant(time)),
        }
    }
}

impl Batch<'_, '_> {
    /// `later` are the operations that follow. It does the first of them too, as far as they are about numbers alone.
    pub fn scan(&mut self, rule: &Rule, atom: &Atom, later: &mut &[Operation]) -> Result<Bindings> {
        let (Some(timing), Some(window)) = (&rule.timing, &atom.window) else {
            unreachable!("only timed rules scan")
        };
        let (step, pattern) = (self.step, Pattern::new(atom, &[rule.now()]));
        if window.sampling().is_none()
            && !matches!(timing.extent, Extent::Period(_))
            && let Some(mut scan) = NumberScan::new(atom, step.context.snapshot, self.driven, step.known)
        {
            while later.first().is_some_and(|operation| scan.absorb(rule, operation)) {
                later.split_off_first();
            }
            let are_items = later.is_empty() && scan.gives_only_subjects(rule) && timing.is_whole();
            return Ok(scan.run(rule.now(), self.join_gap.take().filter(|_| are_items)));
        }
        self.join_gap = None;
        let variables = pattern.variables.clone();
        let rows = Rows::new(variables.len());
        let mut sink = Sink {
            timing,
            zone: &step.plan.zone,
            driven: self.driven,
            keeps_all: variables.len() == atom.arguments.len() + 2
                && !matches!(timing.extent, Extent::Period(_)),
            pattern,
            period: Interval::instant(Time::MIN),
            rows,
        };
        let span = step.recording().and_then(|recording| recording.overlap(self.driven));
        let is_class = matches!(atom.source, Source::Concepts(..));
        match (&atom.source, window.sampling(), span) {
            (Source::Timed(id), None, _) => {
                let (is_run, mut item) = (step.plan.relation(*id).runs.is_some(), Vec::new());
                let items = step.streams.get(id).into_iter();
                for (items, index) in
                    items.flat_map(|items| items.touching(self.driven).map(move |index| (items, index)))
                {
                    let time = items.times[index];
                    item.clear();
                    item.extend_from_slice(items.arguments.row(index));
                    item.push(if is_run { Value::Interval(time) } else { time_value(time) });
                    sink.add(&item, time);
                }
            }
            (Source::Concepts(_, members) | Source::Role(_, members), None, _) => {
                self.scan_facts(members, is_class, &mut sink)
            }
            (Source::Role(_, members), Some(period), Some(span))
                if let Some(table) =
                    only_table(members, step.context.snapshot).filter(|table| table.lasting.is_empty()) =>
            {
                let force = window.force().unwrap_or_default();
                for subject in table.seen_subjects.keys().copied().sorted_unstable() {
                    sample(table, subject, span, period, force, &mut sink);
                }
            }
            (_, sampling, Some(span)) => {
                // An item that is held into a batch belongs to an earlier one.
                let window = if sampling.is_some() {
                    Cow::Borrowed(window)
                } else {
                    Cow::Owned(Window { hold: None, ..window.clone() })
                };
                let items = self.read_all(atom, &window, span, &[], false)?;
                items.iter().for_each(|item| {
                    item.last().and_then(Value::interval).into_iter().for_each(|time| sink.add(item, time))
                });
            }
            (.., None) => {}
        }
        Ok(Bindings { variables, rows: sink.rows })
    }

    /// Each subject's facts in time order, and then the static and interval facts.
    fn scan_facts(&self, members: &Members, is_class: bool, sink: &mut Sink) {
        let (snapshot, known) = (self.step.context.snapshot, self.step.known);
        let span = self.driven.clipped(Interval::new(Time::MIN, known));
        for subject in subjects_in(members, snapshot, span, None) {
            for run in
                tables(&members.tables, snapshot).flat_map(|(table, side)| table.runs_of(side, subject, span))
            {
                run.items().for_each(|(time, value)| sink.add_fact(is_class, subject, value, time));
            }
        }
        let Some(first) = self.step.first() else { return };
        let lasting =
            tables(&members.tables, snapshot).flat_map(|(table, side)| table.lasting_for(side, None));
        for (subject, value, validity) in
            lasting.filter(|(.., validity)| validity.span().start.max(first) <= known)
        {
            match validity {
                Validity::During(time) if is_class => {
                    sink.add(&[Value::Name(subject), Value::Interval(time)], time)
                }
                Validity::During(time) => {
                    sink.add(&[Value::Name(subject), value, Value::Interval(time)], time)
                }
                _ => sink.add_fact(is_class, subject, value, validity.span().start.max(first)),
            }
        }
    }
}

/// What one subject has in force at each multiple of `period` in `span`.
fn sample(table: &Table, subject: Name, span: Interval, period: Duration, force: Duration, sink: &mut Sink) {
    let carried = table.last_in(
        Side::Subject,
        subject,
        Interval::new(span.start - force, span.start - Duration::MICROSECOND),
    );
    let mut runs = carried.into_iter().chain(table.runs_of(Side::Subject, subject, span)).peekable();
    while let Some(run) = runs.next() {
        let next = runs.peek().map_or(Time::MAX, |next: &Run| next.time(0) - Duration::MICROSECOND);
        let pulses =
            Interval::new(run.time(0), next.min(run.span().end + force)).clipped(span).pulses(period);
        let cuts = pulses.filter_map(|pulse| Some((pulse, run.within(Interval::new(Time::MIN, pulse))?)));
        // Samples that are a period apart lie in different cache lines.
        let cuts: SmallVec<[_; 16]> = cuts.inspect(|(_, before)| before.prefetch_ends()).collect();
        for (pulse, before) in cuts {
            let latest = before.time(before.len() - 1);
            for index in (0..before.len())
                .rev()
                .take_while(|&index| before.time(index) == latest && pulse <= latest + force)
            {
                sink.add_fact(false, subject, before.value(index), pulse);
            }
        }
    }
}
