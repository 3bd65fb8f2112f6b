//! Why a rule gives no such row: the first literal with which its body has no binding left.

use itertools::Itertools;

use super::Reason;
use super::explainer::{Binding, Explainer, Literal, flat, restricted, substituted, unify, value_of};
use crate::diagnostic::Result;
use crate::eval::Moment;
use crate::model::Value;
use crate::plan::{Atom, ConditionKind, RelationId, Rule, Source, Variables};

/// How many rules deep a failure is followed, below the answer's own.
pub const MAX_DEPTH: usize = 8;
/// The most bindings that are searched for the nearest miss.
const MAX_CANDIDATES: usize = 50_000;

pub struct Failure {
    pub reason: Reason,
    /// The share of the rule's literals that can hold together.
    pub progress: f64,
    /// The innermost cause, in one line.
    pub line: String,
}

/// The literals of a rule that hold together, before the one that fails.
pub struct Prefix<'p> {
    pub rule: &'p Rule,
    pub literals: &'p [Literal],
    pub fixed: &'p Binding,
    pub moment: Moment,
}

/// The line of the rule that came closest; of equals, the first.
pub fn furthest(failures: &[Failure]) -> String {
    let best = failures.iter().rev().max_by(|a, b| a.progress.total_cmp(&b.progress));
    best.map(|failure| failure.line.clone()).unwrap_or_default()
}

/// How many of a body's literals hold together. A body that has no binding has none with more literals either.
pub fn longest_prefix(literals: usize, mut holds: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut holding, mut failing) = (0, literals + 1);
    while holding + 1 < failing {
        let middle = (holding + failing) / 2;
        *(if holds(middle)? { &mut holding } else { &mut failing }) = middle;
    }
    Ok(holding)
}

impl Failure {
    pub fn new(line: String, progress: f64) -> Self {
        Self { reason: Reason::new(&line), progress, line }
    }
}

impl Prefix<'_> {
    pub fn body(&self) -> Rule {
        restricted(self.rule, self.literals, self.fixed)
    }

    pub fn bound(&self) -> Variables {
        self.literals
            .iter()
            .flat_map(Literal::variables)
            .chain(self.fixed.iter().map(|(variable, _)| *variable))
            .collect()
    }
}

impl Explainer<'_> {
    /// Why each rule of the relation fails to give the row.
    pub fn failures(
        &mut self,
        id: RelationId,
        row: &[Option<Value>],
        moment: Moment,
    ) -> Result<Vec<Failure>> {
        self.failure_of_each_rule(id, row, moment, |own, rule| own.failure(id, rule, row, moment))
    }

    /// What `explain` says of each of a head's rules. Where there are several, each is named.
    pub fn failure_of_each_rule(
        &mut self,
        id: RelationId,
        row: &[Option<Value>],
        moment: Moment,
        explain: impl Fn(&mut Self, &Rule) -> Result<Failure>,
    ) -> Result<Vec<Failure>> {
        self.path.push((id, row.to_vec(), moment));
        let rules = &self.words.plan.relation(id).rules;
        let failure = |(rule, _): &(Rule, _)| {
            let mut failure = explain(self, rule)?;
            if rules.len() > 1 {
                failure.reason.text = format!("in {}, {}", self.rule_name(id, rule), failure.reason.text);
            }
            Ok(failure)
        };
        let failures = rules.iter().map(failure).collect();
        self.path.pop();
        failures
    }

    pub fn failure(
        &mut self,
        id: RelationId,
        rule: &Rule,
        row: &[Option<Value>],
        moment: Moment,
    ) -> Result<Failure> {
        let Some(fixed) = unify(rule, row.iter().map(Option::as_ref)) else {
            return Ok(Failure::new(format!("the head {} does not fit", flat(&rule.place.quote())), -1.0));
        };
        let literals = Literal::all_of(rule, &fixed);
        let holding = longest_prefix(literals.len(), |length| {
            Ok(!self.rows(&restricted(rule, &literals[..length], &fixed), &[], moment)?.is_empty())
        })?;
        let Some(literal) = literals.get(holding) else {
            let rows = self.evaluator.solve(&restricted(rule, &literals, &fixed), moment)?;
            let rows = rows
                .iter()
                .sorted_by(|a, b| self.order(a, b))
                .map(|row| self.row_text(id, row.iter().map(Some)));
            let line = match super::causes::listed(rows) {
                none if none.is_empty() => format!("{} has no value to aggregate", flat(&rule.place.quote())),
                rows => format!("the body holds, but gives {rows}"),
            };
            return Ok(Failure::new(line, 1.0));
        };
        let prefix = Prefix { rule, literals: &literals[..holding], fixed: &fixed, moment };
        let (reason, inner) = match (literal.positive(), literal) {
            (Some(atom), _) => self.atom_fails(atom, &prefix)?,
            (_, Literal::Condition(index, condition)) => {
                let mut reason =
                    Reason::new(format!("`{}` fails", flat(&self.words.condition(rule, *index))));
                if let ConditionKind::Absent(atom) = &condition.kind {
                    reason.text += ", since that holds";
                    let binding =
                        self.candidates(&atom.variables(), &prefix)?.and_then(|all| all.into_iter().next());
                    let proof =
                        binding.map(|binding| self.atom_holds(&substituted(atom, &binding), rule, moment));
                    reason.steps.extend(proof.transpose()?.flatten());
                } else {
                    reason.text += &format!(": {}", self.test_cause(condition, &prefix)?);
                }
                (reason, None)
            }
            _ => unreachable!("an atom is positive"),
        };
        Ok(Failure {
            line: inner.unwrap_or_else(|| reason.text.clone()),
            reason,
            progress: holding as f64 / literals.len() as f64,
        })
    }

    /// Why an atom fails. If it reads a rule, the line about that rule's failure comes with it.
    fn atom_fails(&mut self, atom: &Atom, prefix: &Prefix) -> Result<(Reason, Option<String>)> {
        let mut single = Binding::new();
        for variable in &atom.variables() & &prefix.bound() {
            let values = self.rows(&prefix.body(), &[variable], prefix.moment)?;
            single.extend(values.values().iter().exactly_one().ok().map(|value| (variable, value.clone())));
        }
        let known = substituted(atom, &single);
        let shown = if matches!(atom.source, Source::Constant(_)) { atom } else { &known };
        let text = flat(&self.atom_text(shown, prefix.rule));
        if let Some(span) = self.span(&known, prefix.moment)
            && let Some(found) = self.items_fail(&known, &text, span, prefix.moment)?
        {
            return Ok(found);
        }
        let pulse = self.span(&known, prefix.moment).map(|span| span.end);
        let (Source::Derived(id), false) = (&atom.source, self.path.len() > MAX_DEPTH) else {
            return Ok((
                Reason::new(format!("`{text}` fails: {}", self.atom_cause(atom, &known, prefix)?)),
                None,
            ));
        };
        let moment = match (&atom.window, pulse) {
            (Some(window), Some(end)) if window.anchor.is_none() => {
                prefix.moment.pulse(end.floor(window.rule_pulse()))
            }
            (_, end) => end.map_or(prefix.moment, |end| prefix.moment.pulse(end)),
        };
        let rows = self.evaluator.relation(*id, moment)?;
        let selecting = atom.arguments.len()
            - usize::from(atom.window.as_ref().is_some_and(|window| window.has_result()));
        let row_for = |binding: &Binding| {
            let values = atom
                .arguments
                .iter()
                .enumerate()
                .map(|(index, term)| value_of(term, binding).filter(|_| index < selecting));
            values.map(|value| value.cloned()).collect_vec()
        };
        let is_missing = |wanted: &[Option<Value>]| {
            !rows.iter().any(|row| {
                wanted
                    .iter()
                    .zip(row)
                    .all(|(wanted, value)| wanted.as_ref().is_none_or(|wanted| wanted == value))
            })
        };
        // Where the rule has rows for others, one of the bindings that are left serves as an example.
        let mut row = row_for(&single);
        if !is_missing(&row) {
            let candidates = self.candidates(&(&atom.variables() & &prefix.bound()), prefix)?;
            row = candidates.and_then(|all| all.first().map(row_for)).unwrap_or(row);
        }
        if !is_missing(&row) || self.path.contains(&(*id, row.clone(), moment)) {
            return Ok((
                Reason::new(format!("`{text}` fails: {}", self.atom_cause(atom, &known, prefix)?)),
                None,
            ));
        }
        let when =
            if moment == prefix.moment { String::new() } else { format!(" at {}", self.time(moment.now)) };
        let text = format!(
            "`{text}` fails: there is no {}{when}",
            self.row_text(*id, row.iter().map(Option::as_ref))
        );
        let (goal, is_helper) = ((*id, row, moment), self.words.plan.relation(*id).name.contains('·'));
        if let Some((_, line)) = self.refuted.iter().find(|(known, _)| *known == goal) {
            return Ok((
                Reason::new(if is_helper { line.clone() } else { format!("{text}, as shown above") }),
                Some(line.clone()),
            ));
        }
        let failures = self.failures(*id, &goal.1, moment)?;
        let line = furthest(&failures);
        self.refuted.push((goal, line.clone()));
        let steps = failures.into_iter().map(|failure| failure.reason).collect();
        Ok((if is_helper { Reason::new(&line) } else { Reason { steps, ..Reason::new(text) } }, Some(line)))
    }

    /// The bindings of `variables` under the prefix, unless they may be too many.
    pub fn candidates(&mut self, variables: &Variables, prefix: &Prefix) -> Result<Option<Vec<Binding>>> {
        let (body, mut most) = (prefix.body(), 1usize);
        for &variable in variables.iter().filter(|_| variables.len() > 1) {
            most = most.saturating_mul(self.rows(&body, &[variable], prefix.moment)?.len());
        }
        (most <= MAX_CANDIDATES).then(|| self.bindings(&body, variables, prefix.moment)).transpose()
    }
}
