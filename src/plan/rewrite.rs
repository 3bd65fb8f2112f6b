//! DL-Lite rewriting into a small non-recursive program.
//!
//! Atoms already hold their hierarchies as unions. What is left is that a variable may stand for
//! an implied individual: each connected group of such variables becomes a helper relation with one
//! rule in which a variable is known, and one for each tree witness that it lies in.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::tree_witness::{self, MAX_FOLDINGS, Witness};
use super::{
    Atom, Condition, ConditionKind, Definition, Expr, Output, RelationId, Rule, Source, Term, Test, Variable,
    Variables,
};
use crate::diagnostic::Result;
use crate::ontology::{Concept, Ontology};
use crate::syntax::Comparison;

pub fn rewrite(definitions: &mut Vec<Definition>, ontology: &Ontology) -> Result<()> {
    for index in 0..definitions.len() {
        let mut rules = std::mem::take(&mut definitions[index].rules);
        for rule in &mut rules {
            let owner = definitions[index].name.clone();
            rewrite_negations(rule, &owner, definitions, ontology)?;
            rewrite_rule(rule, &owner, definitions, ontology)?;
        }
        definitions[index].rules = rules;
    }
    Ok(())
}

fn is_certain(atom: &Atom) -> bool {
    atom.window.is_none() && matches!(atom.source, Source::Concepts(..) | Source::Role(..))
}

/// `_` under `not` matches implied individuals too, so such an atom is rewritten as a rule of its own.
fn rewrite_negations(
    rule: &mut Rule,
    owner: &str,
    definitions: &mut Vec<Definition>,
    ontology: &Ontology,
) -> Result<()> {
    let template = rule.clone();
    for condition in &mut rule.conditions {
        let ConditionKind::Absent(atom) = &mut condition.kind else { continue };
        if is_certain(atom) && atom.arguments.contains(&Term::Ignored) {
            let shared = atom.variables();
            let mut helper = helper_rule(&template, &shared, vec![atom.clone()], Vec::new());
            for argument in
                helper.atoms[0].arguments.iter_mut().filter(|argument| **argument == Term::Ignored)
            {
                *argument = Term::Variable(super::resolve::fresh(&mut helper.variables, &atom.place));
            }
            rewrite_rule(&mut helper, owner, definitions, ontology)?;
            *atom = define(definitions, owner, &shared, vec![helper]);
        }
    }
    Ok(())
}

fn rewrite_rule(
    rule: &mut Rule,
    owner: &str,
    definitions: &mut Vec<Definition>,
    ontology: &Ontology,
) -> Result<()> {
    let (mut certain, others): (Vec<Atom>, Vec<Atom>) =
        std::mem::take(&mut rule.atoms).into_iter().partition(is_certain);
    let known: Variables = others
        .iter()
        .flat_map(Atom::variables)
        .chain(rule.conditions.iter().flat_map(Condition::variables))
        .chain(rule.outputs())
        .collect();
    let uses = certain.iter().flat_map(|atom| atom.arguments.iter().filter_map(Term::variable)).counts();
    // "Has some value" is a concept, which also spares a stream its scan.
    for atom in &mut certain {
        if let (Source::Role(role, _), [_, Term::Variable(value)]) = (&atom.source, &atom.arguments[..])
            && uses[value] == 1
            && !known.contains(value)
        {
            atom.source = Source::concepts(vec![Concept::Some(*role)], ontology);
            atom.arguments.pop();
        }
    }
    let hidden = &certain.iter().flat_map(Atom::variables).collect::<Variables>() - &known;
    let witnesses = tree_witness::find(&certain, &hidden, &ontology.tbox).ok_or_else(|| {
        rule.place
            .error(format!("this rule can match implied individuals in more than {MAX_FOLDINGS} ways"))
            .hint("put some of its variables into the head, so that they stand for known individuals")
    })?;
    let mut rewriter = Rewriter {
        template: rule,
        owner,
        atoms: &certain,
        witnesses,
        ontology,
        definitions,
        helpers: BTreeMap::new(),
    };
    let rewritten = rewriter.body(certain.iter().collect(), &hidden);
    rule.atoms = rewritten.into_iter().chain(others).collect();
    Ok(())
}

struct Rewriter<'a> {
    template: &'a Rule,
    owner: &'a str,
    atoms: &'a [Atom],
    witnesses: Vec<Witness>,
    ontology: &'a Ontology,
    definitions: &'a mut Vec<Definition>,
    /// Sharing these is what keeps the program small.
    helpers: BTreeMap<Variables, Atom>,
}

impl<'a> Rewriter<'a> {
    /// `atoms` with each connected group of `hidden` variables replaced by its helper.
    fn body(&mut self, atoms: Vec<&'a Atom>, hidden: &Variables) -> Vec<Atom> {
        let possible = self.witnesses.iter().filter(|witness| witness.interior.is_subset(hidden));
        let mut hidden: Variables = possible.flat_map(|witness| witness.interior.iter().copied()).collect();
        let mut body: Vec<Atom> =
            atoms.into_iter().filter(|atom| atom.variables().is_disjoint(&hidden)).cloned().collect();
        while let Some(&seed) = hidden.first() {
            let mut group = Variables::from([seed]);
            while let Some(more) = self
                .touching(&group)
                .flat_map(Atom::variables)
                .find(|other| hidden.contains(other) && !group.contains(other))
            {
                group.insert(more);
            }
            hidden = &hidden - &group;
            body.push(self.helper(&group));
        }
        body
    }

    fn touching(&self, variables: &Variables) -> impl Iterator<Item = &'a Atom> + use<'a> {
        self.atoms.iter().filter(|atom| !atom.variables().is_disjoint(variables)).collect_vec().into_iter()
    }

    fn helper(&mut self, group: &Variables) -> Atom {
        if let Some(known) = self.helpers.get(group) {
            return known.clone();
        }
        let atoms = self.touching(group).collect_vec();
        let shared = &atoms.iter().flat_map(|atom| atom.variables()).collect::<Variables>() - group;
        let degree = |variable: &&Variable| self.touching(&[**variable].into()).count();
        let pivot = Variables::from_iter(group.iter().rev().max_by_key(degree).copied());
        let mut rules = vec![helper_rule(
            self.template,
            &shared,
            self.body(atoms.clone(), &(group - &pivot)),
            Vec::new(),
        )];
        for index in 0..self.witnesses.len() {
            let Witness { interior, roots, generators } = &self.witnesses[index];
            if !(interior.is_subset(group) && pivot.is_subset(interior)) {
                continue;
            }
            let place = &self.touching(interior).next().unwrap_or(atoms[0]).place;
            let root = roots.first().cloned().unwrap_or(Term::Ignored);
            let source =
                Source::concepts(generators.iter().copied().map(Concept::Has).collect(), self.ontology);
            let equalities = roots
                .iter()
                .skip(1)
                .map(|other| Condition::new(equality(other, &root), place.clone()))
                .collect();
            let rest = atoms.iter().copied().filter(|atom| atom.variables().is_disjoint(interior)).collect();
            let still_hidden = &(group - interior) - &roots.iter().filter_map(Term::variable).collect();
            let mut body = self.body(rest, &still_hidden);
            body.push(Atom::plain(source, vec![root], place));
            rules.push(helper_rule(self.template, &shared, body, equalities));
        }
        let atom = define(self.definitions, self.owner, &shared, rules);
        self.helpers.insert(group.clone(), atom.clone());
        atom
    }
}

fn equality(term: &Term, root: &Term) -> ConditionKind {
    let root = Expr::Term(root.clone());
    match term {
        Term::Variable(variable) => ConditionKind::Bind(*variable, root),
        _ => ConditionKind::Test {
            test: Test::Compare(Comparison::Equal),
            operands: vec![Expr::Term(term.clone()), root],
            negated: false,
        },
    }
}

fn helper_rule(template: &Rule, shared: &Variables, atoms: Vec<Atom>, conditions: Vec<Condition>) -> Rule {
    let head =
        shared.iter().map(|&variable| Output { term: Term::Variable(variable), aggregate: None }).collect();
    Rule {
        head,
        timing: None,
        counted: Variables::new(),
        atoms,
        conditions,
        sentence: Vec::new(),
        variables: template.variables.clone(),
        place: template.place.clone(),
    }
}

/// Adds a helper relation, and gives the atom that reads it.
fn define(definitions: &mut Vec<Definition>, owner: &str, shared: &Variables, rules: Vec<Rule>) -> Atom {
    let arguments = shared.iter().copied().map(Term::Variable).collect();
    let atom =
        Atom::plain(Source::Derived(RelationId(definitions.len())), arguments, &rules[0].atoms[0].place);
    definitions.push(Definition {
        name: format!("{owner}·{}", definitions.len()),
        arity: shared.len(),
        rules,
        runs: None,
    });
    atom
}
