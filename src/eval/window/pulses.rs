//! A window on a rule: its answers at each pulse are the items.

use itertools::Itertools;

use super::bag::{Bag, Item};
use super::force::{HoldMode, in_force};
use super::{WindowRead, summary};
use crate::diagnostic::Result;
use crate::eval::groups::Groups;
use crate::eval::{Context, Evaluator, Guard, Rows};
use crate::model::{Time, Value};
use crate::plan::RelationId;

const GRAIN: usize = 2048;

impl Evaluator<'_> {
    pub(in crate::eval) fn rule_window(&mut self, id: RelationId, reading: &WindowRead) -> Result<Rows> {
        summarise_answers(reading, &self.answers_in(id, reading)?, &self.context)
    }

    /// The rule's rows, each followed by its pulse, in time order for each subject.
    fn answers_in(&mut self, id: RelationId, reading: &WindowRead) -> Result<Rows> {
        let WindowRead { window, span, moment, wanted, atom, .. } = *reading;
        let (asked, period, _) =
            window.rule_pulses(span, self.context.snapshot.extent.map(|extent| extent.start));
        Guard::check_pulses(asked, period)?;
        let is_wanted = |row: &&[Value]| {
            wanted.is_none_or(|wanted| row[0].name().is_some_and(|name| wanted.binary_search(&name).is_ok()))
        };
        let mut answers = Rows::new(atom.arguments.len() + 1);
        for pulse in asked.pulses(period) {
            let rows = self.relation(id, moment.pulse(pulse))?;
            rows.iter()
                .filter(is_wanted)
                .for_each(|row| answers.push(row.iter().cloned().chain([Value::Instant(pulse)])));
            self.context.guard.check(answers.len())?;
        }
        hold_answers(reading, answers, &self.context)
    }
}

/// A rule's rows, each followed by its pulse, as `hold` leaves them in force in the window.
pub fn hold_answers(reading: &WindowRead, answers: Rows, context: &Context) -> Result<Rows> {
    let WindowRead { window, span, atom, .. } = *reading;
    let (_, period, hold) = window.rule_pulses(span, None);
    let Some(limit) = hold else { return Ok(answers) };
    let (arity, runs_at_pulses) =
        (atom.arguments.len(), window.every.is_some() || window.summary.is_about_runs());
    let view = if runs_at_pulses { HoldMode::Sampled(period) } else { HoldMode::Carried };
    let subject = Vec::from_iter(0..arity.min(1));
    let subjects = Groups::new(&answers, &subject);
    context.guard.produce(arity + 1, subjects.len(), GRAIN, |group, out| {
        let sequence: Vec<(Time, &[Value])> =
            subjects.rows(group).filter_map(|row| Some((row[arity].instant()?, &row[..arity]))).collect();
        in_force(&sequence, limit, span, view, |time, _, row| {
            out.push(row.iter().cloned().chain([Value::Instant(time)]))
        });
    })
}

/// The window's rows from a rule's rows, each of which is followed by its pulse.
pub fn summarise_answers(reading: &WindowRead, answers: &Rows, context: &Context) -> Result<Rows> {
    let arity = reading.atom.arguments.len();
    let key = (0..arity.saturating_sub(1)).collect_vec();
    let groups = Groups::new(answers, &key);
    context.guard.produce(reading.width(), groups.len(), GRAIN, |group, out| {
        let item = |row: &[Value]| {
            Some(Item::at(row[arity].instant()?, row[..arity].last().cloned().unwrap_or(Value::MEMBER)))
        };
        let mut items = groups.rows(group).filter_map(item).collect_vec();
        if reading.window.has_result() {
            Item::sort(&mut items, context.names);
        }
        summary::emit(reading, &groups.first(group)[..key.len()], &Bag::Items(&items), context, out);
    })
}
