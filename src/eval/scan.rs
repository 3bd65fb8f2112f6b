//! Atoms without a window: the static facts, and every recorded fact that has started.

use std::cmp::Ordering;

use itertools::{Either, Itertools};

use super::{Context, Moment, Rows};
use crate::diagnostic::Result;
use crate::model::{Interval, Name, Names, Predicate, Side, Time, Value};
use crate::plan::{Aggregate, Atom, Members, Source, Summary};
use crate::snapshot::{Snapshot, Table};

/// The rows of a class or property, at least those whose first argument is `wanted`.
pub fn certain(source: &Source, context: &Context, moment: Moment, wanted: Option<&[Name]>) -> Result<Rows> {
    let (snapshot, until) = (context.snapshot, moment.past());
    let mut rows = Rows::new(if matches!(source, Source::Role(..)) { 2 } else { 1 });
    match source {
        Source::Constant(value) => rows.push([value.clone()]),
        Source::Concepts(_, members) => names(&members.tables, snapshot, until, wanted)
            .into_iter()
            .for_each(|name| rows.push([Value::Name(name)])),
        Source::Role(_, members) => {
            let loops = names(&members.loops, snapshot, until, wanted)
                .into_iter()
                .map(|name| (name, Value::Name(name)));
            let all = pairs(members, snapshot, until, wanted).chain(loops);
            let is_distinct = members.loops.is_empty()
                && matches!(tables(&members.tables, snapshot).at_most_one(), Ok(one) if one.is_none_or(|(table, _)| !table.is_timed));
            let all = if is_distinct { Either::Left(all) } else { Either::Right(all.unique()) };
            all.take(context.guard.max_rows.saturating_add(1))
                .for_each(|(name, value)| rows.push([Value::Name(name), value]));
        }
        Source::Derived(_) | Source::Passes(_) | Source::OnLane(_) | Source::Operator(_) => {
            unreachable!("rules are evaluated, and the built-in streams have a window")
        }
    }
    context.guard.check(rows.len()).map(|()| rows)
}

/// The tables that have facts.
pub fn tables<'a>(
    members: &'a [(Predicate, Side)],
    snapshot: &'a Snapshot,
) -> impl Iterator<Item = (&'a Table, Side)> + Clone {
    members.iter().filter_map(|&(predicate, side)| Some((snapshot.table(predicate)?, side)))
}

/// The names on these sides of facts that have started by `until`, sorted.
pub fn names(
    members: &[(Predicate, Side)],
    snapshot: &Snapshot,
    until: Time,
    wanted: Option<&[Name]>,
) -> Vec<Name> {
    let mut found = fixedbitset::FixedBitSet::new();
    for (table, side) in tables(members, snapshot) {
        let lasting = table
            .lasting_for(side, wanted)
            .filter(|(.., validity)| validity.span().start <= until)
            .map(|(name, ..)| name);
        let seen = match wanted.filter(|wanted| wanted.len() * 4 < table.seen(side).len()) {
            Some(wanted) => {
                Either::Left(wanted.iter().filter_map(|name| table.seen(side).get_key_value(name)))
            }
            None => Either::Right(table.seen(side).iter()),
        };
        let started = seen.filter(|(_, seen)| seen.start <= until).map(|(name, _)| *name);
        lasting.chain(started).for_each(|name| found.grow_and_insert(name.index()));
    }
    found.ones().map(|index| Name(index as u32)).collect()
}

/// The arguments of each fact that has started by `until`, with repeats.
pub fn pairs<'a>(
    members: &'a Members,
    snapshot: &'a Snapshot,
    until: Time,
    wanted: Option<&'a [Name]>,
) -> impl Iterator<Item = (Name, Value)> {
    let past = Interval::new(Time::MIN, until);
    tables(&members.tables, snapshot).flat_map(move |(table, side)| {
        let lasting =
            table.lasting_for(side, wanted).filter(move |(.., validity)| validity.span().start <= until);
        let mut runs = Vec::new();
        table.segments_in(past).iter().for_each(|segment| segment.by(side).collect_runs(wanted, &mut runs));
        let instants = runs
            .into_iter()
            .filter_map(move |run| run.within(past))
            .flat_map(|run| run.items().map(move |(_, value)| (run.subject, value)).dedup());
        lasting.map(|(name, value, _)| (name, value)).chain(instants)
    })
}

/// The subjects that have a segment in `window`, sorted. Some may have no item in the window itself.
pub fn subjects_in(
    members: &Members,
    snapshot: &Snapshot,
    window: Interval,
    wanted: Option<&[Name]>,
) -> Vec<Name> {
    let mut runs = Vec::new();
    for (table, side) in tables(&members.tables, snapshot).filter(|_| window.start <= window.end) {
        table.segments_in(window).iter().for_each(|segment| segment.by(side).collect_runs(wanted, &mut runs));
    }
    runs.into_iter().map(|run| run.subject).sorted().dedup().collect()
}

/// By time and then by value, so that ties do not depend on the order of loading.
pub fn item_order(names: &Names) -> impl Fn(&(Time, Value), &(Time, Value)) -> Ordering + Copy {
    |a, b| a.0.cmp(&b.0).then_with(|| a.1.total_order(&b.1, names))
}

/// One subject's facts at instants in `window`, in `item_order`.
pub fn series(members: &Members, context: &Context, subject: Name, window: Interval) -> Vec<(Time, Value)> {
    let items = tables(&members.tables, context.snapshot)
        .flat_map(|(table, side)| table.items_of(side, subject, window));
    items.sorted_by(item_order(context.names)).collect()
}

/// Roughly the work of reading an atom, in rows.
pub fn cost(atom: &Atom, snapshot: &Snapshot, moment: Moment) -> usize {
    let Some(members) = atom.source.members() else {
        return if atom.window.is_some() { usize::MAX } else { 0 };
    };
    let cost_of = |(table, side): (&Table, Side)| {
        let streamed = match (&atom.window, &atom.source) {
            (None, Source::Concepts(..)) => table.seen(side).len(),
            (None, _) => table.len(),
            (Some(window), _) => {
                let segments = table.segments_in(window.span(moment.now, Some(Time::MIN))).iter();
                let (runs, items) = segments.fold((0, 0), |(runs, items), segment| {
                    (runs + segment.subject_count(), items + segment.len())
                });
                match window.summary {
                    Summary::Aggregate(Aggregate::First | Aggregate::Last | Aggregate::Count) => 2 * runs,
                    Summary::Aggregate(
                        Aggregate::Min | Aggregate::Max | Aggregate::Sum | Aggregate::Average,
                    ) => 2 * runs + items / 8,
                    _ => 2 * runs + items,
                }
            }
        };
        table.lasting.len() + streamed
    };
    tables(&members.tables, snapshot).map(cost_of).sum()
}
