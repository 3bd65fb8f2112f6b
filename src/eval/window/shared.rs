//! Aggregated windows that several atoms, rules or standing queries read at one instant.

use std::collections::VecDeque;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{WindowRead, stored};
use crate::diagnostic::Result;
use crate::eval::{Context, Moment, Rows};
use crate::model::{Duration, HoldsNames, Name, Predicate, Side, Value};
use crate::plan::{Atom, Members, Plan, Range, Source, Summary, Term};

const KEPT: usize = 16;

/// A cache of aggregated windows. It must be cleared when facts change.
pub struct SharedWindows {
    /// The windows that more than one atom reads. Keeping others would only cost a copy.
    common: Vec<Form>,
    entries: VecDeque<Entry>,
}

/// What identifies a window, apart from the instant at which it is read.
#[derive(Clone, PartialEq)]
struct Form {
    summary: Summary,
    range: Range,
    force: [Option<Duration>; 2],
    has_time: bool,
    tables: Arc<[(Predicate, Side)]>,
}

struct Entry {
    /// The index of its form, and when it was read.
    key: (usize, Moment),
    /// The subjects that have been read; `None` for all.
    covered: Option<FixedBitSet>,
    rows: Rows,
}

impl Form {
    fn of(atom: &Atom) -> Option<Self> {
        let (Source::Role(_, members), Some(window)) = (&atom.source, &atom.window) else { return None };
        (matches!(window.summary, Summary::Aggregate(_)) && window.anchor.is_none()).then(|| Self {
            summary: window.summary,
            range: window.range,
            force: [window.hold, window.every],
            has_time: atom.time != Term::Ignored,
            tables: members.tables.clone(),
        })
    }
}

impl SharedWindows {
    pub fn new<'p>(plans: impl IntoIterator<Item = &'p Plan>) -> Self {
        let all = plans
            .into_iter()
            .flat_map(Plan::rules)
            .flat_map(|rule| rule.all_atoms())
            .filter_map(Form::of)
            .collect_vec();
        let repeats = all.iter().enumerate().filter(|(index, form)| all[..*index].contains(form));
        Self { common: repeats.map(|(_, form)| form.clone()).collect(), entries: VecDeque::new() }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// As [`stored`], but each subject's aggregate is worked out once.
    pub fn read(&mut self, reading: &WindowRead, members: &Members, context: &Context) -> Result<Rows> {
        let WindowRead { atom, moment, wanted, .. } = *reading;
        let Some(form) = Form::of(atom).and_then(|own| self.common.iter().position(|form| *form == own))
        else {
            return stored(reading, members, context);
        };
        let key = (form, moment);
        let known = self
            .entries
            .iter()
            .position(|entry| entry.key == key)
            .and_then(|index| self.entries.remove(index));
        let unread = || Entry { key, covered: Some(FixedBitSet::new()), rows: Rows::new(reading.width()) };
        let mut entry = known.unwrap_or_else(unread);
        match (&mut entry.covered, wanted) {
            (None, _) => {}
            (Some(_), None) => (entry.covered, entry.rows) = (None, stored(reading, members, context)?),
            (Some(covered), Some(wanted)) => {
                covered.grow(context.names.len());
                let missing = wanted.iter().copied().filter(|name| !covered.put(name.index())).collect_vec();
                if !missing.is_empty() {
                    entry.rows.append(stored(
                        &WindowRead { wanted: Some(&missing), ..*reading },
                        members,
                        context,
                    )?);
                }
            }
        }
        let rows = of_subjects(&entry.rows, wanted);
        self.entries.truncate(KEPT - 1);
        self.entries.push_front(entry);
        Ok(rows)
    }
}

/// At least the rows of the `wanted` subjects.
fn of_subjects(rows: &Rows, wanted: Option<&[Name]>) -> Rows {
    match wanted.filter(|wanted| wanted.len() * 8 < rows.len()) {
        Some(wanted) => {
            rows.filter(|row| matches!(row[0], Value::Name(name) if wanted.binary_search(&name).is_ok()))
        }
        None => rows.clone(),
    }
}

impl HoldsNames for SharedWindows {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { entries, common: _ } = self;
        for Entry { rows, covered, key: _ } in entries {
            rows.each_name(visit);
            covered.iter().flat_map(FixedBitSet::ones).for_each(|index| visit(Name(index as u32)));
        }
    }
}
