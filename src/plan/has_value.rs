//! Axioms with `owl:hasValue`, which DL-Lite cannot say, as helper rules under the atoms that they add to.

use itertools::Itertools;

use super::{
    Atom, ConditionKind, Definition, Members, Output, RelationId, Rule, Source, Term, Variable, Variables,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Names, Side, Value};
use crate::ontology::{Concept, Ontology, Role, Trait, Usage, ValueRule};

const SUBJECT: Term = Term::Variable(Variable(0));
const OBJECT: Term = Term::Variable(Variable(1));

struct Expander<'e> {
    ontology: &'e Ontology,
    names: &'e mut Names,
    definitions: &'e mut Vec<Definition>,
    /// The helper of each class and property so far. They may read each other.
    helpers: Vec<(Asked, RelationId)>,
}

#[derive(Clone, PartialEq)]
enum Asked {
    Concepts(Vec<Concept>),
    Role(Role),
}

pub fn expand(
    definitions: &mut Vec<Definition>,
    ontology: &Ontology,
    names: &mut Names,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    if ontology.value_rules.is_empty() {
        return Ok(());
    }
    let mut expander = Expander { ontology, names, definitions, helpers: Vec::new() };
    for index in 0..expander.definitions.len() {
        let mut rules = Vec::new();
        for mut rule in std::mem::take(&mut expander.definitions[index].rules) {
            for atom in rule
                .all_atoms()
                .filter(|atom| atom.window.is_some() && !expander.additions(&atom.source).is_empty())
            {
                warnings.push(
                    atom.place
                        .error("under a window, this atom lacks what follows from owl:hasValue")
                        .hint("put it into a rule, and the window on that rule"),
                );
            }
            for condition in &mut rule.conditions {
                if let ConditionKind::Absent(atom) = &mut condition.kind {
                    expander.redirect(atom)?;
                }
            }
            let (plain, mut is_changed) = (rule.clone(), false);
            for atom in &mut rule.atoms {
                is_changed |= expander.redirect(atom)?;
            }
            // A helper gives only known individuals, so the rule stays for the implied ones.
            rules.extend((is_changed && !rule.is_aggregating()).then_some(plain));
            rules.push(rule);
        }
        expander.definitions[index].rules = rules;
    }
    Ok(())
}

impl<'e> Expander<'e> {
    /// Each value rule that adds to a source, with the head that it gives there.
    fn additions(&self, source: &Source) -> Vec<(&'e ValueRule, Vec<Option<&'e Value>>)> {
        let tbox = &self.ontology.tbox;
        let heads = |rule: &'e ValueRule| match (source, &rule.consequence) {
            (Source::Concepts(tops, _), Trait::Member(own))
                if tbox.concepts_below(tops.iter().copied()).contains(own) =>
            {
                vec![vec![None]]
            }
            (Source::Concepts(tops, _), Trait::Value(role, value))
                if tbox.concepts_below(tops.iter().copied()).contains(&Concept::Some(role.inverse())) =>
            {
                vec![vec![Some(value)]]
            }
            (Source::Role(top, _), Trait::Value(role, value)) => {
                let below = tbox.roles_below(*top);
                let sides = [(*role, vec![None, Some(value)]), (role.inverse(), vec![Some(value), None])];
                sides.into_iter().filter(|(role, _)| below.contains(role)).map(|(_, head)| head).collect()
            }
            _ => Vec::new(),
        };
        self.ontology
            .value_rules
            .iter()
            .flat_map(|rule| heads(rule).into_iter().map(move |head| (rule, head)))
            .collect()
    }

    /// Lets an atom without a window read its helper, if a value rule adds to it.
    fn redirect(&mut self, atom: &mut Atom) -> Result<bool> {
        let additions = self.additions(&atom.source);
        let asked = match &atom.source {
            _ if additions.is_empty() || atom.window.is_some() => return Ok(false),
            Source::Role(role, _) => Asked::Role(*role),
            Source::Concepts(concepts, _) => Asked::Concepts(concepts.clone()),
            _ => return Ok(false),
        };
        let known = self.helpers.iter().find(|(own, _)| *own == asked).map(|(_, id)| *id);
        let id = known.unwrap_or(RelationId(self.definitions.len()));
        if known.is_none() {
            let (arity, place) = (atom.arguments.len(), &atom.place);
            self.helpers.push((asked, id));
            self.definitions.push(Definition {
                name: format!("hasValue·{}", self.helpers.len()),
                arity,
                rules: Vec::new(),
                runs: None,
            });
            let rule = |head: Vec<Term>, atoms| Rule {
                head: head.into_iter().map(|term| Output { term, aggregate: None }).collect(),
                timing: None,
                counted: Variables::new(),
                atoms,
                conditions: Vec::new(),
                sentence: Vec::new(),
                variables: ["x", "y"].map(|name| (name.into(), place.clone())).into(),
                place: place.clone(),
            };
            let stated = [SUBJECT, OBJECT][..arity].to_vec();
            let mut rules = vec![rule(stated.clone(), vec![Atom::plain(atom.source.clone(), stated, place)])];
            for (ValueRule { conditions, .. }, head) in additions {
                let head = head
                    .into_iter()
                    .map(|value| value.map_or(Ok(SUBJECT), |value| self.constant(value)))
                    .try_collect()?;
                let mut atoms: Vec<Atom> =
                    conditions.iter().map(|own| self.condition(own, atom)).try_collect()?;
                atoms.iter_mut().try_for_each(|own| self.redirect(own).map(drop))?;
                rules.push(rule(head, atoms));
            }
            self.definitions[id.0].rules = rules;
        }
        atom.source = Source::Derived(id);
        Ok(true)
    }

    fn condition(&mut self, condition: &Trait, owner: &Atom) -> Result<Atom> {
        Ok(match condition {
            Trait::Member(concept) => {
                Atom::plain(Source::concepts(vec![*concept], self.ontology), vec![SUBJECT], &owner.place)
            }
            Trait::Value(role, value) => {
                let (forward, mut arguments) =
                    (Role::forward(role.property), vec![SUBJECT, self.constant(value)?]);
                arguments.rotate_left(usize::from(role.side == Side::Object));
                Atom::plain(
                    Source::Role(forward, Members::of_role(forward, self.ontology)),
                    arguments,
                    &owner.place,
                )
            }
        })
    }

    /// Text means what it does in the data.
    fn constant(&mut self, value: &Value) -> Result<Term> {
        let Some(word) = value.name().filter(|name| !self.names.is_iri(*name)) else {
            return Ok(Term::Constant(value.clone()));
        };
        let text = self.names.text(word).to_owned();
        Ok(Term::Constant(Value::Name(self.ontology.vocabulary.stored_meaning(
            &text,
            false,
            Usage::Individual,
            self.names,
        ))))
    }
}
