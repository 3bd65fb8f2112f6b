//! Which stored facts a window reads. Its items are made from these, and proofs cite them.

use itertools::Itertools;

use super::WindowRead;
use crate::eval::{Context, Evaluator, Moment, scan};
use crate::model::{Duration, Fact, Interval, Name, Run, Side, Time};
use crate::plan::{Atom, Members};
use crate::snapshot::Table;

/// The known static and interval facts that touch the window, at least those of the wanted subjects.
pub fn lasting<'a>(read: &WindowRead<'a>, table: &'a Table, side: Side) -> impl Iterator<Item = &'a Fact> {
    let WindowRead { span, moment, wanted, .. } = *read;
    table.lasting_of(side, wanted).filter(move |fact| {
        fact.validity.span().overlap(span).is_some() && fact.validity.span().start <= moment.known
    })
}

/// Each wanted subject's last items before the window, where they may still be in force at its start.
pub fn carried_in<'a>(read: &WindowRead, table: &'a Table, side: Side) -> Vec<Run<'a>> {
    let WindowRead { span, moment, wanted, window, .. } = *read;
    let Some(force) = window.force() else { return Vec::new() };
    let before = Interval::new(span.start - force, (span.start - Duration::MICROSECOND).min(moment.known));
    let last = |name: &Name| table.last_in(side, *name, before);
    match wanted {
        Some(wanted) => wanted.iter().filter_map(last).collect(),
        None => table.seen(side).keys().filter_map(last).collect(),
    }
}

/// Each subject's newest forecast over all member tables, beyond `now` and beyond its last recorded item.
pub fn forecasts<'a>(
    read: &WindowRead,
    members: &'a Members,
    context: &Context<'a>,
) -> Vec<(&'a Fact, Side)> {
    let (WindowRead { span, moment, .. }, mut found) = (*read, Vec::new());
    if span.end <= moment.now {
        return found;
    }
    let tables = scan::tables(&members.tables, context.snapshot);
    let announced = tables
        .clone()
        .flat_map(|(table, side)| table.newest_forecasts(moment.past()).map(move |fact| (fact, side)));
    let ahead = Interval::new(moment.now, moment.known);
    for ((subject, side), facts) in announced.into_group_map_by(|(fact, side)| (fact.subject, *side)) {
        let same_side = tables.clone().filter(|(_, other)| *other == side);
        let recorded =
            same_side.filter_map(|(table, _)| table.last_instant(subject, ahead)).fold(moment.now, Time::max);
        let newest = facts.into_iter().max_set_by_key(|(fact, _)| fact.validity.issued()).into_iter();
        let unrecorded = recorded + Duration::MICROSECOND..=span.end;
        found.extend(newest.filter(|(fact, _)| unrecorded.contains(&fact.validity.span().start)));
    }
    found
}

impl Evaluator<'_> {
    /// The facts that a windowed atom reads over `span`, of one subject or of all. Each comes with the side on
    /// which it has the subject.
    pub fn facts_in_window(
        &self,
        atom: &Atom,
        members: &Members,
        subject: Option<Name>,
        span: Interval,
        moment: Moment,
    ) -> Vec<(Fact, Side)> {
        let Some(window) = &atom.window else { return Vec::new() };
        let wanted = subject.as_ref().map(std::slice::from_ref);
        let read = WindowRead { atom, window, origin: moment.now, span, moment, wanted };
        let mut found = Vec::new();
        for &(predicate, side) in &*members.tables {
            let Some(table) = self.context.snapshot.table(predicate) else { continue };
            found.extend(lasting(&read, table, side).map(|fact| (fact.clone(), side)));
            let subjects =
                subject.map_or_else(|| table.seen(side).keys().copied().collect(), |own| vec![own]);
            let inside = subjects.into_iter().flat_map(|name| table.runs_of(side, name, read.visible()));
            for run in inside.chain(carried_in(&read, table, side)) {
                let facts = run.items().filter_map(|item| Fact::of_item(predicate, side, run.subject, item));
                found.extend(facts.map(|fact| (fact, side)));
            }
        }
        found.extend(
            forecasts(&read, members, &self.context).into_iter().map(|(fact, side)| (fact.clone(), side)),
        );
        found.retain(|(fact, side)| {
            fact.name_on(*side).is_some_and(|name| subject.is_none_or(|own| own == name))
        });
        found
    }
}
