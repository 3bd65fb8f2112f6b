//! Rules without a time, answered for many instants at once and only for the subjects that their callers ask about.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use super::batch::{Batch, now_of};
use super::items::Items;
use super::lookup::value_in;
use crate::diagnostic::Result;
use crate::eval::bindings::Bindings;
use crate::eval::groups::Groups;
use crate::eval::rows::RowSet;
use crate::eval::{Guard, MAX_ROUNDS, Rows, blame, endless_recursion, head};
use crate::model::{HashMap, HashSet, Interval, Time, Value};
use crate::plan::{Atom, Call, Pipeline, RelationId, Rule, Term, Variable, Variables, Window};

/// What one batch has asked of each rule, so that no question is answered twice.
#[derive(Default)]
pub struct Calls {
    answered: HashMap<Call, Answers>,
    /// The rows so far of the recursions that are under way.
    growing: HashMap<RelationId, Arc<Rows>>,
}

struct Answers {
    /// Each instant, with the arguments that were given.
    asked: RowSet,
    /// Each instant, with a row of the head.
    rows: Arc<Rows>,
}

fn instants(times: impl Iterator<Item = Time>) -> Rows {
    let mut rows = Rows::new(1);
    times.for_each(|time| rows.put([Value::Instant(time)]));
    rows
}

impl Batch<'_, '_> {
    /// The rows of a relation at one instant.
    pub fn rows_at(&mut self, id: RelationId, now: Time) -> Result<Rows> {
        if let Some(rows) = self.step.timeless.get(&id) {
            return Ok((**rows).clone());
        }
        let rows = self.call((id, Vec::new()), &instants([now].into_iter()))?;
        Ok(rows.filter(|row| now_of(row) == now).select(&(1..rows.width()).collect_vec()))
    }

    /// The geometries in a relation of one column.
    pub fn places(&mut self, id: RelationId, now: Time) -> Result<Vec<Value>> {
        Ok(self.rows_at(id, now)?.values().to_vec())
    }

    /// At least the answers that the waiting rows can join, each after its instant.
    pub fn answers_for(&mut self, id: RelationId, atom: &Atom, waiting: &Bindings) -> Result<Arc<Rows>> {
        let (call, given) = self.given(id, atom, waiting);
        let mut questions = Rows::with_capacity(1 + given.width(), given.len());
        waiting
            .rows
            .iter()
            .zip(given.iter())
            .for_each(|(row, given)| questions.push([&row[0]].into_iter().chain(given).cloned()));
        self.call(call, &questions)
    }

    /// At least the answers at the pulses of each waiting row's window.
    pub fn pulses_for(
        &mut self,
        id: RelationId,
        atom: &Atom,
        window: &Window,
        waiting: &Bindings,
    ) -> Result<Items> {
        let (call, given) = self.given(id, atom, waiting);
        let (first, anchor) =
            (self.step.first(), window.anchor.as_ref().map(|term| value_in(term, &waiting.variables)));
        let period = window.rule_pulses(Interval::ALL, first).1;
        let mut spans: HashMap<&[Value], Vec<Interval>> = HashMap::default();
        for (row, given) in waiting.rows.iter().zip(given.iter()) {
            if let Some((_, span)) =
                window.placed(anchor.as_ref().and_then(|anchor| anchor(row)), now_of(row), first)
            {
                let asked = window.rule_pulses(span, first).0;
                Guard::check_pulses(asked, period)?;
                spans.entry(given).or_default().push(asked);
            }
        }
        let mut questions = Rows::new(1 + given.width());
        // In the order of the subjects, and each in time order, as windows slide best.
        for (given, spans) in
            spans.into_iter().sorted_unstable_by_key(|(given, _)| given.first().and_then(Value::name))
        {
            let joined = spans
                .into_iter()
                .sorted_unstable()
                .coalesce(|a, b| if b.start <= a.end { Ok(a.hull(b)) } else { Err((a, b)) });
            for pulse in joined.flat_map(|span| span.pulses(period)) {
                questions.push([Value::Instant(pulse)].into_iter().chain(given.iter().cloned()));
            }
            self.step.context.guard.check(questions.len())?;
        }
        self.pulse_items(call, &questions, period)
    }

    /// The answers for all subjects at the pulses of one window.
    pub fn pulses_in(&mut self, id: RelationId, window: &Window, span: Interval) -> Result<Items> {
        let (asked, period, _) = window.rule_pulses(span, self.step.first());
        Guard::check_pulses(asked, period)?;
        self.pulse_items((id, Vec::new()), &instants(asked.pulses(period)), period)
    }

    fn pulse_items(&mut self, call: Call, questions: &Rows, period: crate::model::Duration) -> Result<Items> {
        let answers = self.call(call, questions)?;
        let (mut arguments, mut times) = (Rows::new(answers.width() - 1), Vec::new());
        for row in answers.iter().filter(|row| now_of(row).floor(period) == now_of(row)) {
            arguments.push_after(&row[1..], []);
            times.push(Interval::instant(now_of(row)));
        }
        Ok(Items::of(arguments, times))
    }

    /// How an atom calls its rule, and the arguments that each waiting row gives.
    fn given(&self, id: RelationId, atom: &Atom, waiting: &Bindings) -> (Call, Rows) {
        let is_bound = |term: &Term| {
            matches!(term, Term::Constant(_)) || term.variable().and_then(|own| waiting.column(own)).is_some()
        };
        let call = self.step.plan.call(id, atom, is_bound);
        let values =
            call.1.iter().map(|&column| value_in(&atom.arguments[column], &waiting.variables)).collect_vec();
        let mut given = Rows::with_capacity(values.len(), waiting.rows.len());
        waiting.rows.iter().for_each(|row| given.push(values.iter().filter_map(|value| value(row)).cloned()));
        (call, given)
    }

    /// At least the answers to `questions`, which are instants with the call's given arguments.
    fn call(&mut self, call: Call, questions: &Rows) -> Result<Arc<Rows>> {
        let relation = self.step.plan.relation(call.0);
        if let Some(rows) = self.calls.growing.get(&call.0) {
            return Ok(rows.clone());
        }
        let unasked = || Answers {
            asked: RowSet::new(questions.width()),
            rows: Arc::new(Rows::new(relation.arity + 1)),
        };
        let new = self.calls.answered.entry(call.clone()).or_insert_with(unasked).asked.insert_all(questions);
        let rows = match relation.cycle.is_empty() {
            _ if new.is_empty() => Rows::new(relation.arity + 1),
            true => self.answer_rules(&call, &new)?,
            false => self.fixpoint(call.0, new)?,
        };
        let known = &mut self.calls.answered.entry(call).or_insert_with(unasked).rows;
        if !rows.is_empty() {
            Arc::make_mut(known).append(rows);
        }
        Ok(known.clone())
    }

    fn answer_rules(&mut self, call @ (id, given): &Call, questions: &Rows) -> Result<Rows> {
        let (plan, relation) = (self.step.plan, self.step.plan.relation(*id));
        let mut rows = Rows::new(relation.arity + 1);
        for ((rule, _), pipeline) in relation.rules.iter().zip(&*plan.pipelines_of(call)) {
            let now = Term::Variable(rule.now());
            let terms =
                [&now].into_iter().chain(given.iter().map(|&column| &rule.head[column].term)).collect_vec();
            let key = self.step.context.key_of(*id, rule);
            let answers =
                self.answer(rule, pipeline, key, Bindings::matching(&terms, Cow::Borrowed(questions)));
            rows.append(answers.map_err(|cause| blame(cause, relation, &rule.place))?);
        }
        Ok(if relation.rules.len() > 1 { rows.distinct() } else { rows })
    }

    /// The distinct rows of one rule's head, each after its instant.
    pub fn answer(
        &mut self,
        rule: &Rule,
        pipeline: &Pipeline,
        key: Option<Variable>,
        questions: Bindings,
    ) -> Result<Rows> {
        let (context, now) = (self.step.context, rule.now());
        // An aggregate without a group, such as a count, has a row even where the body has none.
        let of_nothing =
            rule.is_aggregating().then(|| head::rows(rule, None, Bindings::empty(rule.outputs()), context));
        let asked = of_nothing
            .filter(|rows| !rows.is_empty())
            .map(|rows| (questions.rows.iter().map(now_of).unique().collect_vec(), rows));
        let (bindings, kept) =
            (self.run(rule, pipeline, key, questions)?, &rule.outputs() | &Variables::from([now]));
        let bindings =
            Bindings { rows: bindings.ordered(&kept).distinct(), variables: kept.into_iter().collect() };
        let mut rows = head::rows(rule, Some(now), bindings, context);
        if let Some((asked, of_nothing)) = asked {
            let answered: HashSet<Time> = rows.iter().map(now_of).collect();
            for time in asked.into_iter().filter(|time| !answered.contains(time)) {
                rows.push([Value::Instant(time)].into_iter().chain(of_nothing.row(0).iter().cloned()));
            }
        }
        Ok(rows)
    }

    /// Each round answers the rules of the recursion again, at the instants that the round before has added rows to.
    fn fixpoint(&mut self, wanted: RelationId, mut open: Rows) -> Result<Rows> {
        let (plan, members) = (self.step.plan, &self.step.plan.relation(wanted).cycle);
        let mut totals = members.iter().map(|id| RowSet::new(plan.relation(*id).arity + 1)).collect_vec();
        for _ in 0..MAX_ROUNDS {
            let mut grown = Vec::new();
            for place in 0..members.len() {
                let at_open = Groups::new(&open, &[0]);
                let so_far = totals
                    .iter()
                    .map(|total| Arc::new(total.shared().filter(|row| at_open.find(row, &[0]).is_some())));
                self.calls.growing.extend(members.iter().copied().zip(so_far));
                let found = self.answer_rules(&(members[place], Vec::new()), &open);
                members.iter().for_each(|id| _ = self.calls.growing.remove(id));
                grown.extend(totals[place].insert_all(&found?).iter().map(now_of));
                self.step.context.guard.check(totals[place].len())?;
            }
            if grown.is_empty() {
                let own = members.iter().position(|id| *id == wanted).unwrap_or_default();
                return Ok(Arc::unwrap_or_clone(totals.swap_remove(own).shared()));
            }
            open = instants(grown.into_iter().sorted_unstable().dedup());
        }
        Err(endless_recursion(plan.relation(wanted)))
    }
}
