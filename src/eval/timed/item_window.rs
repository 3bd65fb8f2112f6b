//! A window on the items of a timed head, which count as recorded facts, or on a rule's answers at its pulses.

use itertools::Itertools;

use super::items::{Index, Items};
use crate::diagnostic::Result;
use crate::eval::window::{Bag, Item, WindowRead, emit, hold_answers, items_in_force, summarise_answers};
use crate::eval::{Context, Rows};
use crate::model::{Duration, Interval, Time, Validity, Value};
use crate::plan::{Atom, Summary, Window};

const GRAIN: usize = 64;

/// The items under one windowed atom.
pub struct ItemWindow<'w> {
    pub items: &'w Items,
    /// Whether they are the answers of a rule without a time.
    pub are_pulses: bool,
    pub context: &'w Context<'w>,
}

/// The time of an item as a value. One of no length is an instant.
pub fn time_value(time: Interval) -> Value {
    if time.start == time.end { Value::Instant(time.start) } else { Value::Interval(time) }
}

fn is_wanted(read: &WindowRead, arguments: &[Value]) -> bool {
    let subject = || arguments.first()?.name();
    read.wanted.is_none_or(|wanted| subject().is_some_and(|name| wanted.binary_search(&name).is_ok()))
}

impl ItemWindow<'_> {
    /// How many leading arguments select items. Items that differ in one of those never affect each other.
    pub fn selecting(&self, atom: &Atom, window: &Window) -> usize {
        let arity = atom.arguments.len();
        let by_result = arity - usize::from(window.has_result());
        match (self.are_pulses, window.hold.is_some(), window.force().is_some()) {
            (true, true, _) => by_result.min(1),
            (false, _, true) => by_result.min(subject_length(arity)),
            _ => by_result,
        }
    }

    /// The rows of all subjects, or at least of the wanted ones. They are distinct if they have their times.
    pub fn all_rows(&self, read: &WindowRead) -> Result<Rows> {
        if !self.are_pulses && read.window.summary == Summary::Items && read.window.force().is_none() {
            return Ok(self.plain_rows(read));
        }
        let columns = (0..self.selecting(read.atom, read.window)).collect_vec();
        let index = self.items.index(&columns);
        self.context.guard.produce(read.width(), index.len(), GRAIN, |group, out| {
            // The next look at the limits gives the error again.
            _ = is_wanted(read, index.first(self.items, group))
                .then(|| self.add_rows(read, &index, group, columns.len(), out));
        })
    }

    /// Items that are neither held nor aggregated do not affect each other, and so need no index.
    fn plain_rows(&self, read: &WindowRead) -> Rows {
        let found = self.items.touching(read.span).map(|index| index as u32);
        let mut rows = Rows::with_capacity(read.width(), self.items.most_touching(read.span));
        self.add_plain(read, found.filter(|&index| is_wanted(read, self.item(index).0)), &mut rows);
        rows
    }

    /// Adds the rows of one group of an index. Its items agree in their first `agreeing` arguments.
    pub fn add_rows(
        &self,
        read: &WindowRead,
        index: &Index,
        group: usize,
        agreeing: usize,
        out: &mut Rows,
    ) -> Result<()> {
        let (items, window, arity) = (self.items, read.window, read.atom.arguments.len());
        if self.are_pulses {
            return self.add_pulse_rows(read, index, group, out);
        }
        let force = window.force().unwrap_or_default();
        let carries = force == Duration::FOREVER && agreeing >= subject_length(arity);
        let span = if carries { read.span } else { read.span.widened(force, Duration::ZERO) };
        let found = index.within(items, group, span, carries);
        match window.summary {
            Summary::Items if window.force().is_none() => self.add_plain(read, found.iter().copied(), out),
            Summary::Spans if window.force().is_none() => {
                self.each_group(found, agreeing, arity, |own| self.add_runs(read, own, out))
            }
            _ => {
                let mut pooled = Vec::new();
                self.each_group(found, agreeing, subject_length(arity), |own| {
                    let key = &items.arguments.row(own[0] as usize)[..arity.saturating_sub(1)];
                    match self.bag(read, own) {
                        bag if key.is_empty() && window.has_result() => pooled.extend(bag),
                        bag => self.summarise(read, key, bag, out),
                    }
                });
                self.summarise(read, &[], pooled, out);
            }
        }
        Ok(())
    }

    fn add_plain(&self, read: &WindowRead, found: impl Iterator<Item = u32>, out: &mut Rows) {
        let (has_time, mut last) = (read.has_time(), None);
        found.map(|index| self.item(index)).filter(|(_, time)| time.end >= read.span.start).for_each(
            |(row, time)| {
                if has_time || last.replace(row) != Some(row) {
                    out.push_after(row, [has_time.then(|| time_value(time))]);
                }
            },
        );
    }

    /// `[spans, gap D]` of items with the same arguments.
    fn add_runs(&self, read: &WindowRead, own: &[u32], out: &mut Rows) {
        let gap = read.window.gap.unwrap_or_default();
        let times = own.iter().filter_map(|&index| self.items.times[index as usize].overlap(read.span));
        let runs = times.coalesce(|a, b| if b.start <= a.end + gap { Ok(a.hull(b)) } else { Err((a, b)) });
        for run in runs.take(if read.has_time() { usize::MAX } else { 1 }) {
            out.push_after(self.item(own[0]).0, [read.has_time().then_some(Value::Interval(run))]);
        }
    }

    /// The window's items from those of one subject.
    fn bag(&self, read: &WindowRead, own: &[u32]) -> Vec<Item> {
        let (mut instants, mut lasting) = (Vec::<(Time, Value)>::with_capacity(own.len()), Vec::new());
        for (row, time) in own.iter().map(|&index| self.item(index)) {
            let value = row.last().cloned().unwrap_or(Value::MEMBER);
            if time.start == time.end {
                instants.push((time.start, value))
            } else {
                lasting.push((Validity::During(time), value))
            }
        }
        items_in_force(read, &instants, &lasting)
    }

    fn summarise(&self, read: &WindowRead, key: &[Value], mut bag: Vec<Item>, out: &mut Rows) {
        if !bag.is_empty() {
            Item::sort(&mut bag, self.context.names);
            emit(read, key, &Bag::Items(&bag), self.context, out);
        }
    }

    fn add_pulse_rows(&self, read: &WindowRead, index: &Index, group: usize, out: &mut Rows) -> Result<()> {
        let first = self.context.snapshot.extent.map(|extent| extent.start);
        let (asked, _, hold) = read.window.rule_pulses(read.span, first);
        let found = index.within(self.items, group, asked, false);
        if read.window.summary == Summary::Items && hold.is_none() {
            self.add_plain(read, found.iter().copied(), out);
        } else if !found.is_empty() {
            let mut answers = Rows::with_capacity(read.atom.arguments.len() + 1, found.len());
            for (row, time) in found.iter().map(|&index| self.item(index)) {
                answers.push_after(row, [Some(Value::Instant(time.start))]);
            }
            out.append(summarise_answers(read, &hold_answers(read, answers, self.context)?, self.context)?);
        }
        Ok(())
    }

    fn item(&self, index: u32) -> (&[Value], Interval) {
        (self.items.arguments.row(index as usize), self.items.times[index as usize])
    }

    /// Visits the items that agree in their first `length` arguments, in their order.
    fn each_group(&self, found: &[u32], agreeing: usize, length: usize, mut visit: impl FnMut(&[u32])) {
        match found {
            [] => {}
            _ if agreeing >= length => visit(found),
            _ => {
                let groups = found.iter().copied().into_group_map_by(|index| &self.item(*index).0[..length]);
                groups.into_values().sorted_unstable_by_key(|own| own[0]).for_each(|own| visit(&own));
            }
        }
    }
}

/// For `hold`, an item's subject is all of its arguments but the last, or its only one.
pub fn subject_length(arity: usize) -> usize {
    if arity > 1 { arity - 1 } else { arity }
}
