//! Atoms without a window: the static facts, and every recorded fact that has started.

use std::cmp::Ordering;

use fixedbitset::FixedBitSet;
use itertools::{Either, Itertools};

use super::domains::Domain;
use super::{Context, Moment, Rows};
use crate::diagnostic::Result;
use crate::model::{Interval, Name, Names, Predicate, Segment, Side, Time, Value};
use crate::plan::{Members, Source};
use crate::snapshot::{Snapshot, Table};

/// The rows of a class or property, at least those whose first argument is `wanted` and that fit `domains`.
pub fn certain(
    source: &Source,
    context: &Context,
    moment: Moment,
    wanted: Option<&[Name]>,
    domains: [Option<&Domain>; 2],
) -> Result<Rows> {
    let (snapshot, until) = (context.snapshot, moment.past());
    let mut rows = Rows::new(if matches!(source, Source::Role(..)) { 2 } else { 1 });
    let allows = |argument: usize, value: &Value| domains[argument].is_none_or(|domain| domain.allows(value));
    match source {
        Source::Constant(value) => rows.put([value.clone()]),
        Source::Concepts(_, members) => {
            let found = names(&members.tables, snapshot, until, wanted);
            rows = Rows::with_capacity(1, found.len());
            found
                .into_iter()
                .map(Value::Name)
                .filter(|name| allows(0, name))
                .for_each(|name| rows.put([name]));
        }
        // One static table has no repeats.
        Source::Role(_, members)
            if members.loops.is_empty()
                && let Ok((table, Side::Subject)) = tables(&members.tables, snapshot).exactly_one()
                && !table.is_timed =>
        {
            rows = Rows::with_capacity(2, wanted.map_or(table.lasting.len(), <[Name]>::len));
            table.lasting_of(Side::Subject, wanted).for_each(|fact| {
                if allows(0, &Value::Name(fact.subject)) && allows(1, &fact.value) {
                    rows.put([Value::Name(fact.subject), fact.value.clone()]);
                }
            });
        }
        Source::Role(_, members) => {
            let loops = names(&members.loops, snapshot, until, wanted).into_iter();
            let all =
                pairs(members, snapshot, until, wanted).chain(loops.map(|name| (name, Value::Name(name))));
            let fitting = all.filter(|(name, value)| allows(0, &Value::Name(*name)) && allows(1, value));
            let limit = context.guard.max_rows.saturating_add(1);
            fitting.unique().take(limit).for_each(|(name, value)| rows.put([Value::Name(name), value]));
        }
        Source::Derived(_)
        | Source::Timed(_)
        | Source::Passes(_)
        | Source::OnLane(_)
        | Source::Operator(_) => {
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
    let mut found = FixedBitSet::new();
    for (table, side) in tables(members, snapshot) {
        let mut note = |name: Name| {
            if name.index() >= found.len() {
                found.grow(2 * name.index() + 1);
            }
            found.insert(name.index());
        };
        let lasting = table.lasting_of(side, wanted).filter(|fact| fact.validity.span().start <= until);
        lasting.filter_map(|fact| fact.name_on(side)).for_each(&mut note);
        let seen = match wanted.filter(|wanted| wanted.len() * 4 < table.seen(side).len()) {
            Some(wanted) => {
                Either::Left(wanted.iter().filter_map(|name| table.seen(side).get_key_value(name)))
            }
            None => Either::Right(table.seen(side).iter()),
        };
        seen.filter(|(_, seen)| seen.start <= until).for_each(|(name, _)| note(*name));
    }
    sorted_names(&found)
}

/// Whether `names` has this one.
pub fn has_name(members: &[(Predicate, Side)], snapshot: &Snapshot, until: Time, name: Name) -> bool {
    tables(members, snapshot).any(|(table, side)| {
        table.seen(side).get(&name).is_some_and(|seen| seen.start <= until)
            || table
                .lasting_of(side, Some(&[name]))
                .any(|fact| fact.name_on(side) == Some(name) && fact.validity.span().start <= until)
    })
}

fn sorted_names(set: &FixedBitSet) -> Vec<Name> {
    let mut names = Vec::with_capacity(set.count_ones(..));
    set.ones().for_each(|index| names.push(Name(index as u32)));
    names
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
        for segment in table.segments_in(past).iter().map(|segment| segment.by(side)) {
            segment.each_run_of(wanted.unwrap_or(segment.subjects()), |_, run| runs.push(run));
        }
        let instants = runs
            .into_iter()
            .filter_map(move |run| run.within(past))
            .flat_map(|run| run.items().map(move |(_, value)| (run.subject, value)).dedup());
        lasting.map(|(name, value, _)| (name, value)).chain(instants)
    })
}

/// The `wanted` subjects, sorted: at least those that have an item in `window`.
pub fn subjects_in(
    members: &Members,
    snapshot: &Snapshot,
    window: Interval,
    wanted: Option<&[Name]>,
) -> Vec<Name> {
    let tables = tables(&members.tables, snapshot).filter(|_| window.start <= window.end);
    let segments = tables
        .flat_map(|(table, side)| table.segments_in(window).iter().map(move |segment| segment.by(side)));
    subjects_of(&segments.collect_vec(), wanted)
}

/// The `wanted` subjects, sorted: at least those that are in any of these segments.
pub fn subjects_of(segments: &[&Segment], wanted: Option<&[Name]>) -> Vec<Name> {
    let lists = segments.iter().map(|segment| segment.subjects());
    // Dropping the absent ones from a short list costs more than it saves.
    if let Some(few) = wanted.filter(|wanted| lists.clone().any(|list| list.len() >= wanted.len())) {
        return few.to_vec();
    }
    let size = lists.clone().filter_map(|list| list.last()).max().map_or(0, |last| last.index() + 1);
    let mut present = FixedBitSet::with_capacity(size);
    lists.dedup().flatten().for_each(|name| present.insert(name.index()));
    match wanted {
        Some(wanted) => wanted.iter().copied().filter(|name| present.contains(name.index())).collect(),
        None => sorted_names(&present),
    }
}

/// By time and then by value, so that ties do not depend on the order of loading.
pub fn item_order(names: &Names) -> impl Fn(&(Time, Value), &(Time, Value)) -> Ordering + Copy {
    |a, b| a.0.cmp(&b.0).then_with(|| a.1.total_order(&b.1, names))
}

/// One subject's facts at instants in `window`, in `item_order`.
pub fn series(members: &Members, context: &Context, subject: Name, window: Interval) -> Vec<(Time, Value)> {
    let mut items = Vec::new();
    for run in tables(&members.tables, context.snapshot)
        .flat_map(|(table, side)| table.runs_of(side, subject, window))
    {
        items.extend(run.items());
    }
    items.sort_by(item_order(context.names));
    items
}
