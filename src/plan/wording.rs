//! The parts of a plan as users would write them.

use itertools::Itertools;

use super::{Atom, ConditionKind, Expr, Plan, Relation, Rule, Source, Term};
use crate::model::{Names, Predicate, Side, Value, number_text};
use crate::ontology::{Concept, Ontology, Role, Usage};

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub plan: &'a Plan,
    pub ontology: &'a Ontology,
    pub names: &'a Names,
}

impl Wording<'_> {
    pub fn head(&self, relation: &Relation, rule: &Rule) -> String {
        if rule.is_aggregating() || rule.timing.is_some() {
            return rule.place.quote();
        }
        format!(
            "{}({})",
            relation.name,
            rule.head.iter().map(|output| self.term(&output.term, rule)).join(", ")
        )
    }

    pub fn body(&self, rule: &Rule) -> String {
        let conditions = (0..rule.conditions.len()).map(|index| self.condition(rule, index));
        rule.atoms.iter().map(|atom| self.atom(atom, rule)).chain(conditions).join(", ")
    }

    pub fn condition(&self, rule: &Rule, index: usize) -> String {
        let condition = &rule.conditions[index];
        match &condition.kind {
            ConditionKind::Lookup(atom) => self.atom(atom, rule),
            ConditionKind::Absent(atom) => format!("not {}", self.atom(atom, rule)),
            ConditionKind::Bind(variable, _) if rule.variables[variable.0].1 == condition.place => {
                format!("{} = {}", rule.variables[variable.0].0, condition.place.quote())
            }
            ConditionKind::Test { operands, .. }
                if rule.atoms.iter().any(|atom| atom.place == condition.place) =>
            {
                operands.iter().filter_map(Expr::term).map(|term| self.term(term, rule)).join(" = ")
            }
            _ => condition.place.quote(),
        }
    }

    pub fn atom(&self, atom: &Atom, rule: &Rule) -> String {
        self.atom_with(atom, &|term| self.term(term, rule))
    }

    pub fn atom_with(&self, atom: &Atom, term: &dyn Fn(&Term) -> String) -> String {
        let arguments = atom.arguments.iter().map(term).join(", ");
        if let Source::Constant(value) = &atom.source {
            return format!("{arguments} = {}", self.value(value));
        }
        let written = atom.place.quote();
        let options = atom
            .window
            .as_ref()
            .and_then(|_| written.get(written.rfind('[')?..=written.rfind(']')?))
            .unwrap_or_default();
        let time =
            if atom.time == Term::Ignored { String::new() } else { format!(" @ {}", term(&atom.time)) };
        format!("{}({arguments}){options}{time}", self.source(&atom.source))
    }

    pub fn source(&self, source: &Source) -> String {
        match source {
            Source::Concepts(concepts, _) => {
                concepts.iter().map(|concept| self.concept(*concept)).unique().join("∪")
            }
            Source::Role(role, _) => self.role(*role),
            // The streams that stand for the runs of an atom go by that atom's name.
            Source::Timed(id) if let Some(runs) = &self.plan.relation(*id).runs => match runs.is_pulsed {
                true => runs
                    .atom
                    .place
                    .quote()
                    .split('(')
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("not ")
                    .into(),
                false => self.source(&runs.atom.source),
            },
            Source::Derived(id) | Source::Timed(id) => self.plan.relation(*id).name.clone(),
            Source::Constant(value) => self.value(value),
            Source::Passes(_) => "passes".into(),
            Source::OnLane(_) => "onLane".into(),
            Source::Operator(operator) => operator.name().into(),
        }
    }

    pub fn concept(&self, concept: Concept) -> String {
        match concept {
            Concept::Thing => "Thing".into(),
            Concept::Class(class) => self.predicate(Predicate::class(class)),
            Concept::Some(role) => format!("∃{}", self.role(role)),
            Concept::Has(generator) | Concept::Filler(generator) => {
                format!("implies·{}", self.role(self.ontology.tbox.generator_role(generator)))
            }
        }
    }

    pub fn role(&self, role: Role) -> String {
        format!(
            "{}{}",
            self.predicate(Predicate::property(role.property)),
            if role.side == Side::Object { "⁻" } else { "" }
        )
    }

    pub fn predicate(&self, predicate: Predicate) -> String {
        self.ontology.vocabulary.label(predicate.name, predicate.kind.into(), self.names).into()
    }

    pub fn term(&self, term: &Term, rule: &Rule) -> String {
        match term {
            Term::Variable(variable) => rule.variables[variable.0].0.clone(),
            Term::Constant(value) => self.value(value),
            Term::Ignored => "_".into(),
        }
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::Name(name) => {
                format!("{:?}", self.ontology.vocabulary.label(*name, Usage::Individual, self.names))
            }
            Value::Bool(flag) => flag.to_string(),
            other => other.number().map(number_text).or_else(|| other.wkt()).unwrap_or_default(),
        }
    }
}
