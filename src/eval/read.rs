//! Reads one atom, for the rows that are waiting for it.

use std::borrow::Cow;

use itertools::Itertools;

use super::bindings::Bindings;
use super::body::Body;
use super::domains::Domain;
use super::groups::Groups;
use super::window::{self, WindowRead};
use super::{Rows, scan};
use crate::diagnostic::Result;
use crate::model::{Interval, Name, Time, Value};
use crate::plan::{Atom, Model, Source, Summary, Term};

impl Body<'_, '_> {
    /// The bindings of `atom`, at least those that can join `outer`, which holds its inputs.
    pub(super) fn read(&mut self, atom: &Atom, outer: &Bindings) -> Result<Bindings> {
        let values = |term: &Term, rows: &mut dyn Iterator<Item = &[Value]>| match term {
            Term::Constant(value) => Some(vec![value.clone()]),
            _ => outer
                .column(term.variable()?)
                .map(|column| rows.map(|row| &row[column]).unique().cloned().collect_vec()),
        };
        let in_play = atom.subject().and_then(|subject| self.domains.of(subject)).map(Domain::names);
        let anchor_column =
            Vec::from_iter(atom.anchor().and_then(Term::variable).and_then(|anchor| outer.column(anchor)));
        let by_anchor = Groups::new(&outer.rows, &anchor_column);
        let terms = atom.terms().collect_vec();
        let mut all: Option<Rows> = None;
        let first = self.evaluator.context.snapshot.extent.map(|extent| extent.start);
        let time_of = |group: &usize| by_anchor.first(*group)[*anchor_column.first()?].interval();
        // In time order, so that map matching passes over each track once.
        for group in (0..by_anchor.len()).sorted_by_key(time_of) {
            let anchor = atom.anchor().and_then(|anchor| values(anchor, &mut by_anchor.rows(group))?.pop());
            let placed =
                atom.window.as_ref().map(|window| window.placed(anchor.as_ref(), self.moment.now, first));
            let Some(placed) = placed.unwrap_or(Some((self.moment.now, Interval::ALL))) else { continue };
            let subjects = atom.subject().and_then(|subject| values(subject, &mut by_anchor.rows(group)));
            // A rule's first argument need not be a name; then nothing is narrowed.
            let subjects = subjects.and_then(|subjects| {
                subjects.iter().map(Value::name).sorted().collect::<Option<Vec<Name>>>()
            });
            let places = matches!(atom.source, Source::Passes(_))
                .then(|| values(&atom.arguments[1], &mut by_anchor.rows(group)));
            let wanted = subjects.as_deref().or(in_play.as_deref());
            let rows = self.rows(atom, placed, &places.flatten().unwrap_or_default(), wanted)?;
            let Some(anchor) = anchor else { return Ok(Bindings::matching(&terms, Cow::Owned(rows))) };
            let all = all.get_or_insert_with(|| Rows::new(terms.len()));
            let no_time = (rows.width() == atom.arguments.len()).then_some(Value::MEMBER);
            rows.iter()
                .for_each(|row| all.push(row.iter().cloned().chain(no_time.clone()).chain([anchor.clone()])));
            self.evaluator.context.guard.check(all.len())?;
        }
        Ok(Bindings::matching(&terms, Cow::Owned(all.unwrap_or_else(|| Rows::new(terms.len())))))
    }

    /// A column for each argument, and one for the time if the atom asks for it.
    fn rows(
        &mut self,
        atom: &Atom,
        (origin, span): (Time, Interval),
        places: &[Value],
        wanted: Option<&[Name]>,
    ) -> Result<Rows> {
        let Some(options) = &atom.window else {
            return match atom.source {
                Source::Derived(id) => {
                    let rows = self.evaluator.relation(id, self.moment)?;
                    Ok(rows.filter(self.domains.test(atom.terms())))
                }
                _ => {
                    let domains = [0, 1].map(|index| self.domains.of(atom.arguments.get(index)?));
                    scan::certain(&atom.source, &self.evaluator.context, self.moment, wanted, domains)
                }
            };
        };
        let reading = WindowRead { atom, window: options, origin, span, moment: self.moment, wanted };
        match &atom.source {
            Source::Derived(id) => self.evaluator.rule_window(*id, &reading),
            Source::Timed(id) => self.evaluator.timed_window(*id, &reading),
            Source::Passes(tracks) => window::passes(&reading, tracks, places, &self.scope()),
            Source::Operator(operator) => self.evaluator.events(*operator, &reading),
            Source::OnLane(_) => window::on_lane(&reading, &self.scope()),
            Source::Role(_, members)
                if let Summary::Predict { model: Model::Route, ahead, .. } = options.summary =>
            {
                window::routes(&reading, members, ahead, &self.scope())
            }
            Source::Concepts(_, members) | Source::Role(_, members) => {
                self.evaluator.shared.windows.read(&reading, members, &self.evaluator.context)
            }
            Source::Constant(_) => unreachable!("a constant has no window"),
        }
    }
}
