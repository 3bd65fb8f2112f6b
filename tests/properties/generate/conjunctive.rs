//! Conjunctive queries over ontologies that imply individuals.

use itertools::Itertools;

use super::ontology::{existential_axiom, hierarchy_axiom};
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    Axiom, CLASSES, Case, Column, Fact, INDIVIDUALS, Literal, Name, Query, ROLES, Rule, Scene, Term, Value,
    When,
};
use crate::oracle::Model;

const VARIABLES: [Name; 6] = ["x", "y", "z", "u", "v", "w"];
const LARGE_MODEL: usize = 250;

pub fn certain_answers(dice: &mut Dice) -> Case {
    let mut axioms = dice.several(1..=6, hierarchy_axiom);
    axioms.extend(dice.several(1..=4, existential_axiom));
    axioms.extend(dice.maybe(25, |dice| Axiom::Reflexive(dice.pick(&ROLES))));
    let facts = dice.several(2..=9, fact);
    let named = facts.iter().flat_map(|fact| fact.arguments.clone()).collect_vec();
    let chase = |reach| Model::of(&axioms, &facts.iter().collect_vec(), reach);
    // The chase is exponential in a query's length, so ontologies that branch widely get shorter queries.
    let longest = (2..5).find(|reach| chase(*reach).size() > LARGE_MODEL).unwrap_or(5);
    let model = chase(2);
    let query = |_| {
        let (body, variables) = if dice.percent(50) {
            traced_atoms(dice, &model, &named, longest)
        } else {
            shaped_atoms(dice, &named, longest)
        };
        let rules = vec![rule(dice, body, &variables, &named)];
        Query { at: dice.maybe(20, streams::time), ..Query::new(rules) }
    };
    Case { queries: (0..QUERIES_PER_SCENE).map(query).collect(), scene: Scene::new(axioms, facts) }
}

fn fact(dice: &mut Dice) -> Fact {
    let (predicate, arity) = if dice.percent(55) { (dice.pick(&CLASSES), 1) } else { (dice.pick(&ROLES), 2) };
    let arguments = dice.several(arity..=arity, |dice| Value::Name(dice.pick(&INDIVIDUALS)));
    let when = dice.maybe(15, |dice| When::At(streams::time(dice)));
    Fact { predicate, arguments, when: when.unwrap_or(When::Static) }
}

/// Atoms that follow a walk through the model, since blind ones seldom match deep among implied
/// individuals. It also gives the variables worth showing, which are mostly those at known ones.
fn traced_atoms(
    dice: &mut Dice,
    model: &Model,
    named: &[Value],
    longest: usize,
) -> (Vec<Literal>, Vec<Name>) {
    let (mut elements, mut body) = (vec![dice.pick(named)], Vec::new());
    for _ in 0..dice.roll(2..=longest as i32) {
        let from = if dice.percent(60) { elements.len() - 1 } else { dice.index(elements.len()) };
        let mut steps = Vec::new();
        for (predicate, side) in [&ROLES[..], &CLASSES].concat().into_iter().cartesian_product([0, 1]) {
            steps.extend(
                model.rows_with(predicate, side, elements[from].clone()).map(|row| (predicate, side, row)),
            );
        }
        let implied =
            steps.iter().copied().filter(|(.., row)| !row.iter().all(Value::is_known)).collect_vec();
        let (mut predicate, side, row) =
            dice.pick_if_any(&implied).filter(|_| dice.percent(60)).unwrap_or_else(|| dice.pick(&steps));
        let mut nodes = vec![from; row.len()];
        if row.len() == 2 {
            // Coming back to an element closes a cycle, or folds two variables onto it.
            let earlier = elements.iter().position(|element| *element == row[1 - side]);
            nodes[1 - side] = earlier.filter(|_| dice.percent(40)).unwrap_or_else(|| {
                elements.push(row[1 - side].clone());
                elements.len() - 1
            });
        }
        if dice.percent(8) {
            predicate = if row.len() == 2 { dice.pick(&ROLES) } else { dice.pick(&CLASSES) };
        }
        body.push(Literal::Atom(
            predicate,
            nodes.iter().map(|node| Term::Variable(VARIABLES[*node])).collect(),
            None,
        ));
    }
    let shown =
        VARIABLES.into_iter().zip(elements).filter(|(_, element)| element.is_known() || dice.percent(10));
    (body, shown.map(|(variable, _)| variable).collect())
}

/// Chains, stars and cycles of any predicates, and their variables.
fn shaped_atoms(dice: &mut Dice, named: &[Value], longest: usize) -> (Vec<Literal>, Vec<Name>) {
    // A constant replaces a variable everywhere, so that it can sit in the middle of a shape.
    let nodes = VARIABLES.map(|name| match dice.percent(8) {
        true => Term::Constant(dice.pick(named)),
        false => Term::Variable(name),
    });
    let edges = edges(dice, longest);
    let roles = dice.several(1..=3, |dice| dice.pick(&ROLES));
    let mut body = Vec::new();
    for &(from, to) in &edges {
        let mut ends =
            vec![nodes[from].clone(), if dice.percent(5) { Term::Blank } else { nodes[to].clone() }];
        dice.shuffle(&mut ends);
        body.push(Literal::Atom(dice.pick(&roles), ends, None));
    }
    // The node after the last makes a component of its own.
    let reached = edges.iter().map(|&(from, to)| from.max(to) + 2).max().unwrap_or(2).min(nodes.len());
    let least = i32::from(body.is_empty());
    body.extend(dice.several(least..=2, |dice| {
        Literal::Atom(dice.pick(&CLASSES), vec![dice.pick(&nodes[..reached])], None)
    }));

    let variables = body.iter().flat_map(Literal::variables).unique().collect_vec();
    (body, variables)
}

fn rule(dice: &mut Dice, mut body: Vec<Literal>, variables: &[Name], named: &[Value]) -> Rule {
    let mut head = vec![Column::Term(Term::Constant(Value::number(1)))];
    if !variables.is_empty() {
        body.extend(dice.maybe(15, |dice| comparison(dice, variables, named)));
        body.extend(dice.maybe(20, |dice| negation(dice, variables)));
        if dice.percent(85) {
            head = dice.several(1..=2, |dice| Column::Term(Term::Variable(dice.pick(variables))));
        }
        head.extend(dice.maybe(8, |dice| Column::Aggregate("count", dice.pick(variables))));
    }
    dice.shuffle(&mut body);
    Rule { name: "q", time: None, head, body }
}

/// Between the indices of nodes.
fn edges(dice: &mut Dice, longest: usize) -> Vec<(usize, usize)> {
    let count = dice.pick(&[0, 1, 2, 2, 3, 3, 4]).min(longest);
    let shape = dice.pick(&["chain", "star", "cycle", "tree", "any"]);
    let edge = |index: usize| match shape {
        "chain" => (index, index + 1),
        "star" => (0, index + 1),
        "cycle" => (index, (index + 1) % count),
        "tree" => (dice.index(index + 1), index + 1),
        _ => (dice.index(4), dice.index(4)),
    };
    (0..count).map(edge).collect()
}

fn comparison(dice: &mut Dice, variables: &[Name], named: &[Value]) -> Literal {
    let other = if dice.percent(50) {
        Term::Constant(dice.pick(named))
    } else {
        Term::Variable(dice.pick(variables))
    };
    Literal::Compare(Term::Variable(dice.pick(variables)).into(), dice.pick(&["=", "!=", "!="]), other.into())
}

fn negation(dice: &mut Dice, variables: &[Name]) -> Literal {
    let (predicate, arity) = if dice.percent(30) { (dice.pick(&CLASSES), 1) } else { (dice.pick(&ROLES), 2) };
    let term =
        |dice: &mut Dice| if dice.percent(40) { Term::Blank } else { Term::Variable(dice.pick(variables)) };
    Literal::Not(Literal::Atom(predicate, dice.several(arity..=arity, term), None).into())
}
