//! Timed rules: the body is answered once for each time that an open atom gives.
//!
//! Where the contract is silent:
//! - An interval counts by its end in `period(i, P)` and as the b of `interval(a, b)`, and by its start as the a.
//!   An a after b gives no item.
//! - Without hindsight the recording lasts until the instant that is known, and all of a timed body knows that much,
//!   the pulses of its windows too.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use super::body::Binding;
use super::items::Stream;
use super::window::TimedRow;
use super::{Moment, Oracle, Relation, head};
use crate::model::{Extent, FOREVER, Literal, Name, Row, Rule, Summary, Time, Timing, Value, Window};

/// Each with its start and its end.
type Items = BTreeSet<(Time, Time, Row)>;
/// By the atom's predicate, window and geometry, and by what is known.
type OpenRows = BTreeMap<(Name, String, Option<Value>, Option<Time>), Vec<TimedRow>>;
type HeadItems = BTreeMap<(Name, Option<Time>), Rc<Items>>;

/// What has been worked out for one query.
#[derive(Default)]
pub struct TimedItems {
    /// By head, and by what is known.
    heads: RefCell<HeadItems>,
    open: RefCell<OpenRows>,
}

impl Oracle<'_> {
    pub fn is_timed(&self, predicate: Name) -> bool {
        self.rules.iter().any(|rule| rule.name == predicate && rule.time.is_some())
    }

    /// The answer of a timed head.
    pub fn listing(&self, name: Name, moment: Moment) -> Relation {
        let items = self.timed_items(name, moment);
        let started = items.iter().filter(|(start, ..)| *start <= moment.now);
        started.map(|(start, end, row)| [&[*start, *end].map(Value::instant)[..], row].concat()).collect()
    }

    /// What an atom without a window reads of a timed head.
    pub fn started(&self, name: Name, moment: Moment) -> Relation {
        self.listing(name, moment).into_iter().map(|row| row[2..].to_vec()).collect()
    }

    /// The items as recorded facts.
    pub fn timed_stream(&self, name: Name, moment: Moment) -> Stream {
        let mut stream = Stream::default();
        for (start, end, row) in self.timed_items(name, moment).iter().cloned() {
            stream.more_subjects = row.len().saturating_sub(2);
            if start == end {
                stream.instants.insert((start, row))
            } else {
                stream.intervals.insert((start, end, row))
            };
        }
        stream
    }

    /// The rows of an open atom in a timed rule.
    pub fn open_rows(
        &self,
        name: Name,
        window: &Window,
        place: Option<&Value>,
        moment: Moment,
    ) -> Vec<TimedRow> {
        if self.is_timed(name) && window.summary == Summary::Items && window.every.is_none() {
            let time =
                |start, end| if start == end { Value::instant(start) } else { Value::Interval(start, end) };
            let items = self.timed_items(name, moment);
            return items.iter().map(|(start, end, row)| (row.clone(), time(*start, *end))).collect();
        }
        let key = (name, window.to_string(), place.cloned(), moment.known_until);
        if let Some(rows) = self.timed_items.open.borrow().get(&key) {
            return rows.clone();
        }
        let Some((first, last)) = self.scene.extent() else { return Vec::new() };
        let at_end = Moment { now: moment.known_until.unwrap_or(last), is_timed: false, ..moment };
        let rows =
            if at_end.now < first { Vec::new() } else { self.atom_rows(name, window, place, None, at_end) };
        self.timed_items.open.borrow_mut().insert(key, rows.clone());
        rows
    }

    fn timed_items(&self, name: Name, moment: Moment) -> Rc<Items> {
        let key = (name, moment.known_until);
        if let Some(items) = self.timed_items.heads.borrow().get(&key) {
            return items.clone();
        }
        let moment = Moment { delay: FOREVER, is_timed: true, ..moment };
        let rules = self.rules.iter().filter(|rule| rule.name == name);
        let items: Rc<Items> = Rc::new(rules.flat_map(|rule| self.rule_items(rule, moment)).collect());
        self.timed_items.heads.borrow_mut().insert(key, items.clone());
        items
    }

    fn rule_items(&self, rule: &Rule, moment: Moment) -> Items {
        let timing = rule.time.as_ref().expect("a head is timed in all of its rules");
        let mut by_time: BTreeMap<(Time, Time), BTreeSet<Binding>> = BTreeMap::new();
        for time in self.open_times(rule, moment) {
            let given = Binding::default().bind(timing.variable, &time).expect("nothing is bound yet");
            let (start, end) = self.bare_time(timing, &given, moment);
            let moment = Moment { now: end, ..moment };
            for binding in self.bindings(rule, given, moment) {
                let start = match &timing.extent {
                    Extent::From(from) => {
                        self.evaluate(from, &binding, moment).and_then(|from| Some(from.as_interval()?.0))
                    }
                    _ => Some(start),
                };
                if let Some(start) = start.filter(|start| *start <= end) {
                    by_time.entry((start, end)).or_default().insert(binding);
                }
            }
        }
        let items = |((start, end), bindings)| {
            head::rows(&rule.head, &bindings).into_iter().map(move |row| (start, end, row))
        };
        by_time.into_iter().flat_map(items).collect()
    }

    /// An item's time, but for the start of `interval(a, b)`.
    fn bare_time(&self, timing: &Timing, given: &Binding, moment: Moment) -> (Time, Time) {
        let point = self.evaluate(&timing.point(), given, moment).and_then(|point| point.as_interval());
        match (point.expect("an open atom binds a time"), &timing.extent) {
            ((_, end), Extent::Period(length)) => {
                let start = end - end.rem_euclid(*length);
                (start, start + length)
            }
            (point, _) => point,
        }
    }

    /// At least the times that all of a rule's open atoms bind.
    fn open_times(&self, rule: &Rule, moment: Moment) -> BTreeSet<Value> {
        let Some(Literal::Atom(name, terms, Some(window))) =
            rule.body.iter().find(|literal| literal.is_open())
        else {
            unreachable!("a timed rule has an open atom")
        };
        let places = match *name {
            "passes" => {
                let mapped = self.scene.facts.iter().filter(|fact| fact.predicate == "hasGeo");
                let mapped = mapped.flat_map(|fact| fact.arguments.clone());
                mapped.chain(Binding::default().value(&terms[1])).map(Some).collect_vec()
            }
            _ => vec![None],
        };
        let rows = places.iter().flat_map(|place| self.open_rows(name, window, place.as_ref(), moment));
        rows.map(|(_, time)| time).collect()
    }
}
