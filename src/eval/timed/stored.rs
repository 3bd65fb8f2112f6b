//! Stored facts for the rows of a batch: windows of one subject straight from its segments, and atoms without a window.

use std::collections::VecDeque;

use itertools::Itertools;
use smallvec::SmallVec;

use crate::diagnostic::Result;
use crate::eval::scan::tables;
use crate::eval::window::{Bag, Item, WindowRead, emit, items_in_force, summarised};
use crate::eval::{Context, Rows};
use crate::model::{Column, Duration, HashMap, Interval, Name, Run, Segment, Side, Time, Value};
use crate::plan::{Aggregate, Atom, Members, Source, Summary, Window};
use crate::snapshot::{Snapshot, Table};

/// The one table that has an atom's facts, if there is just one and its subjects are the atom's.
pub fn only_table<'s>(members: &'s Members, snapshot: &'s Snapshot) -> Option<&'s Table> {
    tables(&members.tables, snapshot)
        .exactly_one()
        .ok()
        .filter(|(_, side)| *side == Side::Subject)
        .map(|(table, _)| table)
}

/// A window on a property whose facts are all instants of one table.
pub struct StoredWindow<'w> {
    table: &'w Table,
    context: &'w Context<'w>,
    extreme: Option<SlidingExtreme<'w>>,
    /// Room for one window's items, which spares an allocation for each.
    sequence: Vec<(Time, Value)>,
}

/// The greatest or least number of a window that moves forward along one subject's items.
struct SlidingExtreme<'w> {
    /// 1 for the greatest, and -1 for the least.
    sign: f64,
    subject: Name,
    /// The window that `candidates` are for. Empty if there is none.
    span: Interval,
    /// The items that no later one in the window beats, the best first. Their numbers carry `sign`.
    candidates: VecDeque<(Time, f64)>,
    /// The run that has the subject's next items, and the place of the first of them in it.
    ahead: Option<(Run<'w>, usize)>,
}

impl<'w> StoredWindow<'w> {
    pub fn new(atom: &'w Atom, window: &Window, context: &'w Context<'w>) -> Option<Self> {
        let Source::Role(_, members) = &atom.source else { return None };
        let table = only_table(members, context.snapshot)
            .filter(|table| table.lasting.is_empty() && !atom.is_matched())?;
        let sign = match window.summary {
            Summary::Aggregate(Aggregate::Max) => Some(1.0),
            Summary::Aggregate(Aggregate::Min) => Some(-1.0),
            _ => None,
        };
        let span = Interval::new(Time::MAX, Time::MIN);
        let extreme = sign.map(|sign| SlidingExtreme {
            sign,
            subject: Name(0),
            span,
            candidates: VecDeque::new(),
            ahead: None,
        });
        Some(Self { table, context, extreme, sequence: Vec::new() })
    }

    /// Adds one subject's rows. False if the window may need forecasts too.
    #[inline]
    pub fn add_rows(&mut self, read: &WindowRead, subject: Name, out: &mut Rows) -> bool {
        let (table, window, visible, key) = (self.table, read.window, read.visible(), Value::Name(subject));
        if read.span.end > read.moment.now && !table.forecasts.is_empty() {
            return false;
        } else if let Some(force) = window.force() {
            self.add_held_rows(read, subject, force, out);
            return true;
        } else if let (Some(extreme), false) = (&mut self.extreme, read.has_time())
            && let Some(best) = extreme.slide_to(table, subject, visible)
        {
            best.into_iter().for_each(|best| out.put([key.clone(), Value::Number(best)]));
            return true;
        }
        if let (Summary::Aggregate(aggregate @ (Aggregate::Sum | Aggregate::Average)), false) =
            (window.summary, read.has_time() || visible.is_empty())
        {
            let segments: SmallVec<[&Segment; 8]> =
                table.segments_in(visible).iter().map(|segment| &**segment).collect();
            if summarised::applies(aggregate, &segments) {
                summarised::rows(aggregate, &segments, visible, &[subject], out);
                return true;
            }
        }
        let all = table.runs_of(Side::Subject, subject, visible);
        let runs: SmallVec<[Run; 4]> = match window.summary {
            // These read only the two ends of a window, however long it is.
            Summary::Aggregate(Aggregate::First | Aggregate::Last) => {
                all.take(1).chain(table.last_in(Side::Subject, subject, visible)).collect()
            }
            _ => all.collect(),
        };
        if !runs.is_empty() {
            emit(read, &[key], &Bag::Runs(&runs, None), self.context, out);
        }
        true
    }

    /// As `add_rows`, where an item stays in force for `force`.
    fn add_held_rows(&mut self, read: &WindowRead, subject: Name, force: Duration, out: &mut Rows) {
        let (table, window, visible, key) = (self.table, read.window, read.visible(), [Value::Name(subject)]);
        if window.every.is_none() && window.summary == Summary::Items && read.span.start == read.span.end {
            let last = table.last_in(Side::Subject, subject, visible.widened(force, Duration::ZERO));
            let time = read.has_time().then_some(Value::Instant(read.span.start));
            let items = last.into_iter().flat_map(Run::items);
            return items.for_each(|(_, value)| out.push_after(&key, [Some(value), time.clone()]));
        }
        let before =
            Interval::new(visible.start - force, (visible.start - Duration::MICROSECOND).min(visible.end));
        let runs = table.last_in(Side::Subject, subject, before).into_iter().chain(table.runs_of(
            Side::Subject,
            subject,
            visible,
        ));
        self.sequence.clear();
        runs.for_each(|run| self.sequence.extend(run.items()));
        let mut items = items_in_force(read, &self.sequence, &[]);
        if !items.is_empty() {
            Item::sort(&mut items, self.context.names);
            emit(read, &key, &Bag::Items(&items), self.context, out);
        }
    }
}

impl<'w> SlidingExtreme<'w> {
    /// The extreme in `span`, if that has an item. The outer `None` means that not all values are numbers.
    #[inline]
    fn slide_to(&mut self, table: &'w Table, subject: Name, span: Interval) -> Option<Option<f64>> {
        let run_from = |start: Time| {
            table.runs_of(Side::Subject, subject, Interval::new(start, Time::MAX)).next().map(|run| (run, 0))
        };
        if subject != self.subject || !self.span.contains(span.start) || span.end < self.span.end {
            self.candidates.clear();
            (self.subject, self.ahead) = (subject, run_from(span.start));
        }
        self.span = span;
        while let Some((run, next)) = &mut self.ahead
            && run.time(*next) <= span.end
        {
            let (Column::Numbers(numbers), range) = run.column() else {
                self.span = Interval::new(Time::MAX, Time::MIN);
                return None;
            };
            let (time, number) = (run.time(*next), self.sign * numbers[range.start + *next]);
            while self.candidates.pop_back_if(|(_, beaten)| *beaten <= number).is_some() {}
            self.candidates.push_back((time, number));
            *next += 1;
            if *next == run.len() {
                self.ahead = run_from(time + Duration::MICROSECOND);
            }
        }
        while self.candidates.pop_front_if(|(time, _)| *time < span.start).is_some() {}
        Some(self.candidates.front().map(|(_, best)| self.sign * best))
    }
}

/// The rows of an atom without a window, at least those of the `wanted` subjects that have started by `until`.
/// Each ends with the instant from which it holds.
pub fn started(source: &Source, context: &Context, until: Time, wanted: Option<&[Name]>) -> Result<Rows> {
    let (snapshot, is_role) = (context.snapshot, matches!(source, Source::Role(..)));
    let mut rows = Rows::new(2 + usize::from(is_role));
    let Some(members) = source.members() else {
        if let Source::Constant(value) = source {
            rows.put([value.clone(), Value::Instant(Time::MIN)]);
        }
        return Ok(rows);
    };
    let mut firsts: HashMap<(Name, Option<Value>), Time> = HashMap::default();
    let mut note = |name: Name, value: Option<Value>, start: Time| {
        if start <= until && wanted.is_none_or(|wanted| wanted.binary_search(&name).is_ok()) {
            firsts.entry((name, value)).and_modify(|first| *first = start.min(*first)).or_insert(start);
        }
    };
    // A class has its members' names, and a reflexive property leads from each name to itself.
    for (table, side) in tables(if is_role { &members.loops } else { &members.tables }, snapshot) {
        let lasting = table
            .lasting_of(side, wanted)
            .filter_map(|fact| Some((fact.name_on(side)?, fact.validity.span().start)));
        let subjects = wanted.map_or_else(|| table.seen(side).keys().copied().collect(), <[Name]>::to_vec);
        let seen = subjects.into_iter().filter_map(|name| Some((name, table.seen(side).get(&name)?.start)));
        lasting.chain(seen).for_each(|(name, start)| note(name, is_role.then_some(Value::Name(name)), start));
    }
    for (table, side) in tables(&members.tables, snapshot).filter(|_| is_role) {
        table
            .lasting_for(side, wanted)
            .for_each(|(name, value, validity)| note(name, Some(value), validity.span().start));
        for segment in
            table.segments_in(Interval::new(Time::MIN, until)).iter().map(|segment| segment.by(side))
        {
            context.guard.check(0)?;
            segment.each_run_of(wanted.unwrap_or(segment.subjects()), |_, run| {
                run.items().for_each(|(time, value)| note(run.subject, Some(value), time))
            });
        }
    }
    for ((name, value), first) in firsts {
        rows.push_after(&[Value::Name(name)], [value, Some(Value::Instant(first))]);
    }
    Ok(rows)
}
