//! A proof of one row: a rule and a binding that give it, and a proof of each literal under that.

use itertools::Itertools;

use super::Reason;
use super::explainer::{Binding, Explainer, Literal, flat, restricted, substituted, unify, value_of};
use super::items::starting_at;
use crate::diagnostic::{Diagnostic, Result, counted, line_at};
use crate::eval::Moment;
use crate::model::{Interval, Value};
use crate::plan::{
    Atom, Condition, ConditionKind, Range, RelationId, Rule, Source, Summary, Term, Variables,
};

/// The limits of one proof: its depth in rules, and its rows. Beyond either, rows are named without their proofs.
const MAX_DEPTH: usize = 120;
const MAX_GOALS: usize = 2000;

impl Explainer<'_> {
    pub fn proof(&mut self, row: &[Value], moment: Moment) -> Result<Reason> {
        let found = self.prove(self.words.plan.goal, row, moment)?;
        let proof =
            found.ok_or_else(|| Diagnostic::new("no proof was found for this row, which is a bug"))?;
        let plan = self.words.plan;
        Ok(if plan.is_timed(plan.goal) {
            proof
        } else {
            Reason { text: format!("At {}, {}", self.time(moment.now), proof.text), ..proof }
        })
    }

    /// A proof of `row`. `None` if each of its proofs goes through a row that is itself being proved.
    pub fn prove(&mut self, id: RelationId, row: &[Value], moment: Moment) -> Result<Option<Reason>> {
        // An item is the same whenever it is read, and its rule is answered at its end.
        let end = row.get(1).and_then(Value::instant).filter(|_| self.words.plan.is_timed(id));
        let moment = end.map_or(moment, |end| moment.of_item(end));
        let (goal, text) =
            ((id, row.iter().cloned().map(Some).collect(), moment), self.row_text(id, row.iter().map(Some)));
        if self.path.contains(&goal) {
            return Ok(None);
        } else if self.proved.contains(&goal) {
            return Ok(Some(Reason::new(format!("{text}, as shown above"))));
        } else if self.path.len() >= MAX_DEPTH || self.proved.len() >= MAX_GOALS {
            return Ok(Some(Reason::new(format!("{text}, whose proof is left out for its size"))));
        }
        self.path.push(goal);
        let mut rules = self.words.plan.relation(id).rules.iter();
        let found =
            rules.find_map(|(rule, _)| {
                let reason = self.by_rule(id, rule, row, moment).transpose()?;
                Some(reason.map(|reason| Reason {
                    text: format!("{text}, by {}", self.rule_name(id, rule)),
                    ..reason
                }))
            });
        let goal = self.path.pop();
        self.proved.extend(goal.filter(|_| found.is_some()));
        found.transpose()
    }

    pub fn rule_name(&self, id: RelationId, rule: &Rule) -> String {
        let source = &rule.place.source;
        let line = line_at(&source.text, rule.place.range.start);
        if self.words.plan.relation(id).name.contains('·') {
            "the rewriting".into()
        } else if source.text.trim().contains('\n') {
            format!("the rule at {}:{line}", source.name)
        } else {
            "its rule".into()
        }
    }

    fn by_rule(
        &mut self,
        id: RelationId,
        rule: &Rule,
        row: &[Value],
        moment: Moment,
    ) -> Result<Option<Reason>> {
        let (whole, (times, row)) = (row, row.split_at(row.len() - rule.head.len()));
        let Some(fixed) = unify(rule, row.iter().map(Some)) else { return Ok(None) };
        let literals = Literal::all_of(rule, &Binding::new());
        let (body, variables) = (
            starting_at(restricted(rule, &literals, &fixed), times.first()),
            literals.iter().flat_map(Literal::variables).collect(),
        );
        if rule.is_aggregating() && !self.evaluator.solve(&body, moment)?.iter().contains(&row) {
            return Ok(None);
        }
        let bindings = self.bindings(&body, &variables, moment)?;
        if !rule.is_aggregating() {
            let mut tries = self.earliest_first(id, rule, bindings, moment)?.into_iter();
            let proof = tries.find_map(|binding| {
                let steps = self.steps(rule, &literals, &binding, moment).transpose()?;
                let sentence = self.sentence(rule, whole, &binding, moment.now);
                Some(steps.map(|steps| Reason { steps, sentence, ..Reason::default() }))
            });
            return proof.transpose();
        }
        let (outputs, mut cases) = (rule.outputs(), Vec::new());
        let own = |binding: &Binding| {
            binding.iter().filter(|(variable, _)| outputs.contains(variable)).cloned().collect_vec()
        };
        let varying = &outputs - &fixed.iter().map(|(variable, _)| *variable).collect();
        for binding in bindings.iter().unique_by(|binding| own(binding)) {
            let Some(steps) = self.steps(rule, &literals, binding, moment)? else { return Ok(None) };
            cases.push(Reason {
                steps,
                ..Reason::new(format!("with {}", self.binding_text(rule, binding, &varying)))
            });
        }
        let text = format!("{} is over {}", flat(&rule.place.quote()), counted(cases.len(), "binding"));
        Ok(Some(Reason {
            steps: vec![Reason { steps: cases, has_cases: true, ..Reason::new(text) }],
            sentence: self.sentence(rule, whole, &fixed, moment.now),
            ..Reason::default()
        }))
    }

    /// A recursion finds a row from earlier ones, so trying those first seldom leads in a circle.
    fn earliest_first(
        &mut self,
        id: RelationId,
        rule: &Rule,
        bindings: Vec<Binding>,
        moment: Moment,
    ) -> Result<Vec<Binding>> {
        let mut ranked = bindings.into_iter().map(|binding| (None, binding)).collect_vec();
        for atom in &rule.atoms {
            let Source::Derived(used) = atom.source else { continue };
            if atom.window.is_none() && self.words.plan.relation(id).cycle.contains(&used) {
                let rows = self.evaluator.relation(used, moment)?;
                for (rank, binding) in &mut ranked {
                    *rank = rows.iter().position(|row| agrees(&atom.arguments, binding, row)).max(*rank);
                }
            }
        }
        Ok(ranked.into_iter().sorted_by_key(|(rank, _)| *rank).map(|(_, binding)| binding).collect())
    }

    fn steps(
        &mut self,
        rule: &Rule,
        literals: &[Literal],
        binding: &Binding,
        moment: Moment,
    ) -> Result<Option<Vec<Reason>>> {
        let (before, mut steps) = ((self.proved.len(), self.has_map), Vec::new());
        for literal in literals {
            let step = match (literal.positive(), literal) {
                (Some(atom), _) => self.atom_holds(&substituted(atom, binding), rule, moment)?,
                (_, Literal::Condition(index, condition)) => {
                    Some(self.condition_holds(rule, *index, condition, binding, moment))
                }
                _ => None,
            };
            let Some(step) = step else {
                self.proved.truncate(before.0);
                self.has_map = before.1;
                return Ok(None);
            };
            // The helpers of a rewriting mean nothing to the query's author.
            if step.text.ends_with("by the rewriting") { steps.extend(step.steps) } else { steps.push(step) }
        }
        Ok(Some(steps))
    }

    fn condition_holds(
        &mut self,
        rule: &Rule,
        index: usize,
        condition: &Condition,
        binding: &Binding,
        moment: Moment,
    ) -> Reason {
        if let ConditionKind::Absent(atom) = &condition.kind {
            return Reason::new(format!(
                "not {}: nothing known gives it",
                self.atom_text(&substituted(atom, binding), rule)
            ));
        }
        let variables: Variables = condition.variables();
        let mut values = binding
            .iter()
            .filter(|(variable, _)| variables.contains(variable))
            .map(|(_, value)| value.clone())
            .collect_vec();
        for mut expression in condition.expressions().iter().cloned() {
            expression.each_term(&mut |term| values.extend(value_of(term, &Binding::new()).cloned()));
        }
        let with = if variables.is_empty() {
            String::new()
        } else {
            format!(", with {}", self.binding_text(rule, binding, &variables))
        };
        let mut reason = Reason::new(format!("{}{with}", flat(&self.words.condition(rule, index))));
        self.add_map_context(&mut reason, &|uses| condition.uses(uses), &values, moment);
        reason.geometries = values.into_iter().filter(Value::is_geometry).collect();
        reason
    }

    /// A proof of an atom that has no variables.
    pub fn atom_holds(&mut self, atom: &Atom, rule: &Rule, moment: Moment) -> Result<Option<Reason>> {
        if let (Source::Derived(id), None) = (&atom.source, &atom.window) {
            let rows = self.evaluator.relation(*id, moment)?;
            let mut fitting =
                rows.iter().filter(|row| agrees(&atom.arguments, &Binding::new(), row)).collect_vec();
            if self.words.plan.relation(*id).cycle.is_empty() {
                fitting.sort_by(|a, b| self.order(a, b));
            }
            return fitting.into_iter().find_map(|row| self.prove(*id, row, moment).transpose()).transpose();
        }
        let Some(atom) = self.without_wildcards(atom, rule, moment)? else { return Ok(None) };
        let arguments =
            atom.arguments.iter().filter_map(|term| value_of(term, &Binding::new()).cloned()).collect_vec();
        let mut reason = Reason::new(flat(&self.atom_text(&atom, rule)));
        match atom.source {
            Source::Derived(id) => self.add_pulses(&mut reason, id, &atom, &arguments, moment)?,
            Source::Timed(id) => self.add_items(&mut reason, id, &atom, &arguments, moment)?,
            _ => self.add_evidence(&mut reason, &atom, &arguments, moment),
        }
        reason.geometries = arguments.into_iter().filter(Value::is_geometry).collect();
        Ok(Some(reason))
    }

    fn without_wildcards(&mut self, atom: &Atom, rule: &Rule, moment: Moment) -> Result<Option<Atom>> {
        if !atom.arguments.contains(&Term::Ignored) {
            return Ok(Some(atom.clone()));
        }
        let (mut atom, mut rule) = (atom.clone(), rule.clone());
        atom.arguments
            .iter_mut()
            .filter(|term| **term == Term::Ignored)
            .for_each(|term| *term = Term::Variable(rule.fresh()));
        let body = restricted(&rule, &[Literal::Atom(atom.clone())], &Binding::new());
        Ok(self
            .bindings(&body, &atom.variables(), moment)?
            .first()
            .map(|binding| substituted(&atom, binding)))
    }

    /// Adds proofs of a rule's rows at the pulses of a window, as far as the atom depends on them.
    pub fn add_pulses(
        &mut self,
        reason: &mut Reason,
        id: RelationId,
        atom: &Atom,
        arguments: &[Value],
        moment: Moment,
    ) -> Result<()> {
        let (Some(window), Some(span)) = (&atom.window, self.span(atom, moment)) else { return Ok(()) };
        let (asked, period, hold) = window.rule_pulses(span, self.snapshot.extent.map(|extent| extent.start));
        let is_one_item = window.summary == Summary::Items && hold.is_none();
        let time = value_of(&atom.time, &Binding::new()).and_then(Value::instant).filter(|_| is_one_item);
        let selecting = arguments.len() - usize::from(window.has_result());
        // A held row ends with its subject's next one.
        let key = &arguments[..if hold.is_some() { selecting.min(1) } else { selecting }];
        let mut pulses = time.map_or(asked, Interval::instant).pulses(period).collect_vec();
        if is_one_item {
            pulses.reverse();
        }
        for pulse in pulses {
            let rows = self.evaluator.relation(id, moment.pulse(pulse))?;
            for row in rows.iter().filter(|row| row.starts_with(key)).sorted_by(|a, b| self.order(a, b)) {
                let proof = self.prove(id, row, moment.pulse(pulse))?;
                reason.steps.extend(proof.map(|proof| Reason {
                    text: format!("at {}, {}", self.time(pulse), proof.text),
                    ..proof
                }));
            }
            if is_one_item && !reason.steps.is_empty() {
                break;
            }
        }
        if !is_one_item {
            reason.text +=
                &format!(", over {} from {}", counted(reason.steps.len(), "item"), self.stretch(span));
        }
        reason.has_cases = true;
        if window.range == Range::All || asked.start > span.start - hold.unwrap_or_default() {
            self.add_start(reason);
        }
        Ok(())
    }
}

fn agrees(terms: &[Term], binding: &Binding, row: &[Value]) -> bool {
    terms.iter().zip(row).all(|(term, value)| value_of(term, binding).is_none_or(|known| known == value))
}
