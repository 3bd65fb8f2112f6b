//! Why a timed head has an item, and why it has none.

use itertools::Itertools;

use super::Reason;
use super::explainer::{
    Binding, Explainer, Literal, flat, restricted, showing, substituted, unify, value_of,
};
use super::failure::{Failure, MAX_DEPTH, furthest, longest_prefix};
use crate::diagnostic::{Result, counted};
use crate::eval::Moment;
use crate::model::{Duration, Interval, Time, Value};
use crate::plan::{
    Atom, Condition, ConditionKind, Edge, Expr, Function, Range, RelationId, Rule, Runs, Source, Summary,
    Term, Test, Window,
};
use crate::syntax::Comparison;

/// Items of one window that are proved. The others are only counted.
const MAX_PROVED: usize = 50;

/// The body of a timed rule, for its items with this start only.
pub fn starting_at(mut body: Rule, start: Option<&Value>) -> Rule {
    if let Some((timing, start)) = body.timing.as_ref().zip(start) {
        let operands = vec![
            Expr::Call(Function::Start, vec![timing.expression()]),
            Expr::Term(Term::Constant(start.clone())),
        ];
        let kind = ConditionKind::Test { test: Test::Compare(Comparison::Equal), operands, negated: false };
        body.conditions.push(Condition::new(kind, body.place.clone()));
    }
    body
}

impl Explainer<'_> {
    /// The items in the window of an atom without variables, as far as the atom depends on them.
    pub fn add_items(
        &mut self,
        reason: &mut Reason,
        id: RelationId,
        atom: &Atom,
        arguments: &[Value],
        moment: Moment,
    ) -> Result<()> {
        let (Some(window), Some(span)) = (&atom.window, self.span(atom, moment)) else { return Ok(()) };
        if let Some(runs) = &self.words.plan.relation(id).runs {
            return self.add_run(reason, runs, arguments, span, moment);
        }
        let selecting = arguments.len() - usize::from(window.has_result());
        let key = arguments[..selecting].iter().cloned().map(Some).collect_vec();
        let is_one_item = window.summary == Summary::Items;
        let time = value_of(&atom.time, &Binding::new())
            .and_then(Value::interval)
            .filter(|_| is_one_item && window.force().is_none());
        let mut items = self.items_in(id, &key, window, span, moment)?;
        items.retain(|item| time.is_none_or(|time| item[..2] == [time.start, time.end].map(Value::Instant)));
        // Of the items before the window, only the last can be in force.
        let earlier = items.iter().take_while(|item| item[1].instant() < Some(span.start)).count();
        items.drain(..if is_one_item { items.len() } else { earlier }.saturating_sub(1));
        if !is_one_item {
            reason.text += &format!(", over {} from {}", counted(items.len(), "item"), self.stretch(span));
        }
        for item in items.iter().take(MAX_PROVED) {
            reason.steps.extend(self.prove(id, item, moment)?);
        }
        reason.has_cases = !is_one_item;
        // An open atom would only repeat the line of its item.
        if let Some(proof) = reason.steps.pop_if(|proof| is_one_item && proof.text.starts_with(&reason.text))
        {
            *reason = proof;
        }
        Ok(())
    }

    /// What the atom that was written reads for one of its runs, which is at `time`.
    fn add_run(
        &mut self,
        reason: &mut Reason,
        runs: &Runs,
        arguments: &[Value],
        time: Interval,
        moment: Moment,
    ) -> Result<()> {
        // The samples on both sides of a crossing lie outside it.
        let margin =
            if runs.edge == Edge::Whole && runs.places.is_none() { Duration::ZERO } else { runs.slack() };
        let anchor = Some(Term::Constant(Value::Interval(time.widened(margin, margin))));
        let window = Some(Window { range: Range::Within, anchor, ..runs.window().clone() });
        let atom = Atom {
            arguments: arguments.iter().cloned().map(Term::Constant).collect(),
            window,
            ..runs.atom.clone()
        };
        match atom.source {
            Source::Timed(id) => self.add_items(reason, id, &atom, arguments, moment)?,
            _ => self.add_evidence(reason, &atom, arguments, moment),
        }
        Ok(())
    }

    /// The items that a window over `span` may read and that have the values in `key`, in time order.
    fn items_in(
        &mut self,
        id: RelationId,
        key: &[Option<Value>],
        window: &Window,
        span: Interval,
        moment: Moment,
    ) -> Result<Vec<Vec<Value>>> {
        let ends = self.words.plan.stream_read(id, window, span).with_carried();
        let rows = self.evaluator.listed(id, ends, moment.known)?;
        let fits = |row: &&[Value]| {
            row[0].instant() <= Some(span.end)
                && key
                    .iter()
                    .zip(&row[2..])
                    .all(|(wanted, value)| wanted.as_ref().is_none_or(|wanted| wanted == value))
        };
        Ok(rows.iter().filter(fits).sorted_by(|a, b| self.order(a, b)).map(<[Value]>::to_vec).collect())
    }

    /// Why the goal has no such row, for each of its rules.
    pub fn goal_failures(&mut self, row: &[Option<Value>], moment: Moment) -> Result<Vec<Failure>> {
        let plan = self.words.plan;
        match plan.is_timed(plan.goal) {
            true => {
                let [start, end] = [&row[0], &row[1]].map(|time| time.as_ref().and_then(Value::instant));
                let longest = plan.relation(plan.goal).longest_item;
                let by_start = start.map(|start| Interval::instant(start).widened(Duration::ZERO, longest));
                let ends =
                    end.map(Interval::instant).or(by_start).unwrap_or(self.prepared.asked(self.settings));
                self.item_failures(plan.goal, &row[2..], ends, moment)
            }
            false => self.failures(plan.goal, row, moment),
        }
    }

    /// Where an atom on a timed head fails for want of any item in `span`: why that head has none, with the innermost
    /// cause. The atom has its variables filled in as far as they are known, and `text` is how it is shown.
    pub fn items_fail(
        &mut self,
        atom: &Atom,
        text: &str,
        span: Interval,
        moment: Moment,
    ) -> Result<Option<(Reason, Option<String>)>> {
        let (&Source::Timed(id), Some(window)) = (&atom.source, &atom.window) else { return Ok(None) };
        let (selecting, unbound) = (atom.arguments.len() - usize::from(window.has_result()), Binding::new());
        let known =
            |(index, term): (usize, &Term)| value_of(term, &unbound).filter(|_| index < selecting).cloned();
        let row = atom.arguments.iter().enumerate().map(known).collect_vec();
        if self.path.len() > MAX_DEPTH || !self.items_in(id, &row, window, span, moment)?.is_empty() {
            return Ok(None);
        }
        let shown = match self.snapshot.extent {
            Some(recording) if !span.start.is_finite() || !span.end.is_finite() => span.clipped(recording),
            _ => span,
        };
        let lead = format!("`{text}` fails: it has no item from {}", self.stretch(shown));
        let failures =
            self.item_failures(id, &row, self.words.plan.stream_read(id, window, span).ends, moment)?;
        let line = (!failures.is_empty()).then(|| furthest(&failures));
        Ok(Some((
            Reason {
                steps: failures.into_iter().map(|failure| failure.reason).collect(),
                ..Reason::new(lead)
            },
            line,
        )))
    }

    /// For each rule of a timed head, why it gives no such item that ends in `ends`.
    fn item_failures(
        &mut self,
        id: RelationId,
        row: &[Option<Value>],
        ends: Interval,
        moment: Moment,
    ) -> Result<Vec<Failure>> {
        self.failure_of_each_rule(id, row, moment, |own, rule| own.item_failure(id, rule, row, ends, moment))
    }

    /// Explains the rule at an instant where most of its body holds; of those, at the nearest to `moment`.
    fn item_failure(
        &mut self,
        id: RelationId,
        rule: &Rule,
        row: &[Option<Value>],
        ends: Interval,
        moment: Moment,
    ) -> Result<Failure> {
        let Some(fixed) = unify(rule, row.iter().map(Option::as_ref)) else {
            return self.failure(id, rule, row, moment);
        };
        let (literals, mut nearest) = (Literal::all_of(rule, &fixed), None::<Time>);
        longest_prefix(literals.len(), |length| {
            let body = showing(&restricted(rule, &literals[..length], &fixed), &[]);
            let rows = self.evaluator.solve_timed(&body, ends, moment.known)?;
            let instants = rows.iter().filter_map(|row| row[0].instant());
            let found = instants.min_by_key(|time| ((*time - moment.now).0.abs(), *time));
            nearest = found.or(nearest);
            Ok(found.is_some())
        })?;
        if let Some(now) = nearest {
            let mut failure = self.failure(id, rule, row, moment.of_item(now))?;
            let now = self.time(now);
            failure.reason.text = format!("at {now}, {}", failure.reason.text);
            // The line is about the innermost cause, which may have named its own instant.
            if !failure.line.starts_with("at ") {
                failure.line = format!("at {now}, {}", failure.line);
            }
            return Ok(failure);
        }
        let Some((_, driver)) = rule.driver() else { unreachable!("a timed rule has an open atom") };
        let driver = substituted(driver, &fixed);
        let text = flat(&self.atom_text(&driver, rule));
        let span = rule.timing.as_ref().map_or(ends, |timing| self.words.plan.driven_by(timing, ends));
        Ok(match self.items_fail(&driver, &text, span, moment)? {
            Some((reason, line)) => {
                Failure { line: line.unwrap_or_else(|| reason.text.clone()), reason, progress: 0.0 }
            }
            None => Failure::new(format!("`{text}` fails: nothing gives it at any instant that counts"), 0.0),
        })
    }
}
