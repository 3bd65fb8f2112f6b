//! The items of an open atom in one batch, each with the `now` that its time gives.

use std::borrow::Cow;

use itertools::Itertools;

use super::batch::Batch;
use super::item_window::time_value;
use super::lookup::Pattern;
use super::stored::only_table;
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::expression::is_met;
use crate::eval::scan::{subjects_in, tables};
use crate::model::{Column, Duration, Interval, Name, Run, Side, Time, Validity, Value};
use crate::plan::{Atom, ConditionKind, Extent, Members, Operation, Rule, Source, Test, Timing, Window};
use crate::snapshot::Table;
use crate::syntax::Comparison;

/// Takes items, and keeps those of its batch as rows.
struct Sink<'s> {
    timing: &'s Timing,
    zone: &'s jiff::tz::TimeZone,
    driven: Interval,
    pattern: Pattern<'s>,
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

    #[inline]
    fn add_fact(&mut self, is_class: bool, subject: Name, value: Value, time: Time) {
        let (subject, at) = (Value::Name(subject), Value::Instant(time));
        match is_class {
            true => self.add(&[subject, at], Interval::instant(time)),
            false => self.add(&[subject, value, at], Interval::instant(time)),
        }
    }
}

impl Batch<'_, '_> {
    /// `later` are the operations that follow. It does those of them that compare a stored value with a number.
    pub fn scan(&mut self, rule: &Rule, atom: &Atom, later: &mut &[Operation]) -> Result<Bindings> {
        let (Some(timing), Some(window)) = (&rule.timing, &atom.window) else {
            unreachable!("only timed rules scan")
        };
        let (step, pattern) = (self.step, Pattern::new(atom, &[rule.now()]));
        let variables = pattern.variables.clone();
        let rows = Rows::new(variables.len());
        let mut sink = Sink {
            timing,
            zone: &step.plan.zone,
            driven: self.driven,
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
                let limits = std::iter::from_fn(|| take_limit(rule, atom, later)).collect_vec();
                self.scan_facts(members, is_class, &limits, &mut sink);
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
            (source, sampling, Some(span)) => {
                // An item that is held into a batch belongs to an earlier one.
                let is_held = sampling.is_some() || matches!(source, Source::Derived(_));
                let window = if is_held {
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
    fn scan_facts(&self, members: &Members, is_class: bool, limits: &[(Comparison, f64)], sink: &mut Sink) {
        let (snapshot, known) = (self.step.context.snapshot, self.step.known);
        let within = |number: f64| {
            limits.iter().all(|(comparison, limit)| is_met(*comparison, number.total_cmp(limit)))
        };
        let passes =
            |value: &Value| limits.is_empty() || value.number().is_some_and(|number| within(number + 0.0));
        let span = self.driven.clipped(Interval::new(Time::MIN, known));
        for subject in subjects_in(members, snapshot, span, None) {
            for run in
                tables(&members.tables, snapshot).flat_map(|(table, side)| table.runs_of(side, subject, span))
            {
                match run.column() {
                    (Column::Numbers(numbers), range) => {
                        for (index, number) in
                            numbers[range].iter().enumerate().filter(|(_, number)| within(**number + 0.0))
                        {
                            sink.add_fact(is_class, subject, Value::Number(*number), run.time(index));
                        }
                    }
                    _ => run
                        .items()
                        .filter(|(_, value)| passes(value))
                        .for_each(|(time, value)| sink.add_fact(is_class, subject, value, time)),
                }
            }
        }
        let Some(first) = self.step.first() else { return };
        let lasting =
            tables(&members.tables, snapshot).flat_map(|(table, side)| table.lasting_for(side, None));
        for (subject, value, validity) in
            lasting.filter(|(_, value, validity)| validity.span().start.max(first) <= known && passes(value))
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

/// Takes the next operation if it compares the atom's value with a number, as `kmh < 2` does.
fn take_limit(rule: &Rule, atom: &Atom, operations: &mut &[Operation]) -> Option<(Comparison, f64)> {
    let Operation::Compute(index) = operations.first()? else { return None };
    let ConditionKind::Test { test: Test::Compare(comparison), operands, negated: false } =
        &rule.conditions[*index].kind
    else {
        return None;
    };
    let is_order = !matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    let limit = operands[1]
        .number()
        .filter(|_| is_order && operands[0].term().is_some_and(|term| Some(term) == atom.arguments.get(1)))?;
    operations.split_off_first();
    Some((*comparison, limit + 0.0))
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
        for pulse in Interval::new(run.time(0), next.min(run.span().end + force)).clipped(span).pulses(period)
        {
            let Some(before) = run.within(Interval::new(Time::MIN, pulse)) else { continue };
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
