//! Queries over timed scenes: single rules with windows, and programs of several rules.

use itertools::Itertools;

use super::body::{Body, Kind, Predicate};
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    Case, Column, FOREVER, Literal, Name, Query, ROLES, Range, Rule, SECOND, Summary, Term, Value, Window,
};

const ALLEN: [Name; 13] = [
    "before",
    "after",
    "meets",
    "metBy",
    "overlaps",
    "overlappedBy",
    "starts",
    "startedBy",
    "during",
    "contains",
    "finishes",
    "finishedBy",
    "equals",
];

pub fn windows(dice: &mut Dice) -> Case {
    timed_case(dice, |dice| {
        let mut body = Body::default();
        let first = Predicate::of_vocabulary(dice);
        body.add_windowed(dice, &first);
        if dice.percent(40) {
            add_any(dice, &mut body, &[]);
        }
        vec![showing_variables(dice, body)]
    })
}

pub fn rules(dice: &mut Dice) -> Case {
    timed_case(dice, |dice| {
        let (mut rules, mut defined) = (Vec::new(), Vec::new());
        // A head reads only earlier ones outside of its recursion, so the program is stratified.
        for (name, partner) in
            [("one", "oneMore"), ("two", "twoMore")].into_iter().take(dice.pick(&[1, 1, 2]))
        {
            let (new, kinds) = match dice.roll(1..=10) {
                1..=3 => (recursion(dice, name, partner, &defined), vec![Kind::Individual; 2]),
                4..=5 => grouping(dice, name, &defined),
                _ => union(dice, name, &defined),
            };
            rules.extend(new);
            defined.push(Predicate { name, kinds, is_rule: true });
        }
        dice.shuffle(&mut rules);
        let body = body(dice, &defined, &[]);
        rules.push(if dice.percent(30) {
            with_statistics(dice, body)
        } else {
            showing_variables(dice, body)
        });
        rules
    })
}

/// A rule that reads only the moments around `now`, so that its answers have gaps for `hold` to bridge.
pub fn held_rules(dice: &mut Dice) -> Case {
    timed_case(dice, |dice| {
        let source = Predicate::of_vocabulary(dice);
        let variables = &["x", "y"][..source.kinds.len()];
        let terms = variables.iter().map(|name| Term::Variable(name)).collect();
        let range = dice.pick(&[Range::Past, Range::Future])(dice.pick(&[0, 1, 2, 4]) * SECOND / 2);
        let atom = Literal::Atom(source.name, terms, Some(Window::over(range)));
        let mut body = Body::default();
        body.add_windowed(dice, &Predicate { name: "one", is_rule: true, ..source });
        if let Literal::Atom(_, _, Some(window)) = &mut body.literals[0] {
            window.hold = Some(dice.maybe(70, streams::length).unwrap_or(FOREVER));
            window.every = window.every.filter(|_| dice.percent(60));
        }
        vec![
            Rule { name: "one", time: None, head: columns(variables), body: vec![atom] },
            showing_variables(dice, body),
        ]
    })
}

/// One rule for each relation, so that the answer says which holds for each pair of times.
pub fn allen(dice: &mut Dice) -> Case {
    timed_case(dice, |dice| {
        let source = |name| {
            let (mut body, predicate) = (Body::default(), Predicate::of_vocabulary(dice));
            let summary = dice.pick(&[Summary::Items, Summary::Spans, Summary::Aggregate("first")]);
            body.add_summarised(dice, &predicate, summary, 100);
            let time = body.of_kinds(&[Kind::ItemTime, Kind::Interval])[0];
            Rule { name, time: None, head: columns(&[time]), body: body.literals }
        };
        let mut rules = Vec::from(["left", "left", "right"].map(source));
        let (i, j) = (Term::Variable("i"), Term::Variable("j"));
        rules.extend(ALLEN.into_iter().zip(1..).map(|(relation, number)| Rule {
            name: "q",
            time: None,
            head: [Term::Constant(Value::number(number)), i.clone(), j.clone()].map(Column::Term).into(),
            body: vec![
                Literal::Atom("left", vec![i.clone()], None),
                Literal::Atom("right", vec![j.clone()], None),
                Literal::Allen(relation, i.clone(), j.clone()),
            ],
        }));
        rules
    })
}

pub fn timed_case(dice: &mut Dice, rules: fn(&mut Dice) -> Vec<Rule>) -> Case {
    let scene = streams::scene(dice);
    let query = |_| {
        let query = Query::new(rules(dice));
        Query { at: dice.maybe(92, |dice| streams::now(dice, &scene)), as_known: dice.percent(40), ..query }
    };
    let mut case = Case { queries: (0..QUERIES_PER_SCENE).map(query).collect(), scene };
    // Real clocks leave few of a float's digits for the fractions of a second.
    if dice.percent(20) {
        case.shift(1_700_000_000 * SECOND);
    }
    case
}

pub fn add_any(dice: &mut Dice, body: &mut Body, defined: &[Predicate]) {
    let rule = dice.pick_if_any(defined).filter(|_| dice.percent(60));
    let predicate = rule.unwrap_or_else(|| Predicate::of_vocabulary(dice));
    match dice.roll(1..=12) {
        1..=2 => body.add_plain(dice, &predicate),
        3..=4 => body.add_windowed(dice, &predicate),
        5..=8 => body.add_lookup(dice, &predicate),
        9..=10 => body.add_negation(dice, &predicate),
        _ => body.add_comparison(dice),
    }
}

/// It starts with the latest head, if there is one, and binds a variable of each of the kinds `needed`.
fn body(dice: &mut Dice, defined: &[Predicate], needed: &[Kind]) -> Body {
    loop {
        let mut body = Body::default();
        let first = defined.last().filter(|_| dice.percent(85)).cloned();
        let first = first.unwrap_or_else(|| Predicate::of_vocabulary(dice));
        if dice.percent(60) {
            body.add_windowed(dice, &first)
        } else {
            body.add_plain(dice, &first)
        }
        for _ in 0..dice.pick(&[0, 0, 1, 1, 2]) {
            add_any(dice, &mut body, defined);
        }
        if needed.iter().all(|kind| !body.of_kinds(&[*kind]).is_empty()) {
            dice.shuffle(&mut body.literals);
            return body;
        }
    }
}

pub fn columns(variables: &[Name]) -> Vec<Column> {
    variables.iter().map(|name| Column::Term(Term::Variable(name))).collect()
}

pub fn union(dice: &mut Dice, name: Name, defined: &[Predicate]) -> (Vec<Rule>, Vec<Kind>) {
    let mut kinds = vec![Kind::Individual];
    kinds.extend(dice.maybe(60, |dice| dice.pick(&[Kind::Individual, Kind::Number])));
    let rules = dice.several(1..=3, |dice| {
        let body = body(dice, defined, &kinds);
        let variables = kinds.iter().map(|kind| dice.pick(&body.of_kinds(&[*kind]))).collect_vec();
        Rule { name, time: None, head: columns(&variables), body: body.literals }
    });
    (rules, kinds)
}

/// Paths along a role: linear, doubling, or alternating between two heads.
pub fn recursion(dice: &mut Dice, name: Name, partner: Name, defined: &[Predicate]) -> Vec<Rule> {
    let atom =
        |name, from, to, window| Literal::Atom(name, vec![Term::Variable(from), Term::Variable(to)], window);
    let step = |dice: &mut Dice, from, to| atom(dice.pick(&ROLES), from, to, dice.maybe(40, streams::window));
    let rule = |name, body| Rule { name, time: None, head: columns(&["x", "z"]), body };
    let mut rules = vec![rule(name, vec![step(dice, "x", "z")])];
    match dice.roll(1..=4) {
        1 => rules.push(rule(name, vec![atom(name, "x", "y", None), step(dice, "y", "z")])),
        2 => rules.push(rule(name, vec![step(dice, "y", "x"), atom(name, "y", "z", None)])),
        3 => rules.push(rule(name, vec![atom(name, "x", "y", None), atom(name, "y", "z", None)])),
        _ => rules.extend([
            rule(partner, vec![atom(name, "x", "y", None), step(dice, "y", "z")]),
            rule(name, vec![atom(partner, "x", "y", None), step(dice, "y", "z")]),
        ]),
    }
    if let Some(blocker) = dice.pick_if_any(defined).filter(|_| dice.percent(60)) {
        let mut guard = Body { variables: vec![("z", Kind::Individual)], ..Body::default() };
        guard.add_negation(dice, &blocker);
        rules[1].body.extend(guard.literals);
    }
    rules
}

pub fn grouping(dice: &mut Dice, name: Name, defined: &[Predicate]) -> (Vec<Rule>, Vec<Kind>) {
    let function = dice.pick(&["count", "count", "sum", "min", "max", "median"]);
    let over = if function == "count" { Kind::Individual } else { Kind::Number };
    let body = exact_body(dice, defined, &[Kind::Individual, over]);
    let group = dice.maybe(60, |dice| dice.pick(&body.of_kinds(&[Kind::Individual])));
    let mut head = columns(group.as_slice());
    head.push(Column::Aggregate(function, dice.pick(&body.of_kinds(&[over]))));
    let kinds = group.map(|_| Kind::Individual).into_iter().chain([Kind::Number]).collect();
    (vec![Rule { name, time: None, head, body: body.literals }], kinds)
}

fn exact_body(dice: &mut Dice, defined: &[Predicate], needed: &[Kind]) -> Body {
    let mut bodies = std::iter::repeat_with(|| body(dice, defined, needed));
    bodies.find(|body| body.of_kinds(&[Kind::Estimate]).is_empty()).expect("the bodies never end")
}

fn with_statistics(dice: &mut Dice, body: Body) -> Rule {
    let (numbers, individuals) = (body.of_kinds(&[Kind::Number]), body.of_kinds(&[Kind::Individual]));
    if numbers.is_empty() || !body.of_kinds(&[Kind::Estimate]).is_empty() {
        return showing_variables(dice, body);
    }
    let mut head = columns(dice.pick_if_any(&individuals).filter(|_| dice.percent(60)).as_slice());
    head.extend(dice.several(1..=2, |dice| match dice.percent(20) {
        true => Column::Percentile(dice.pick(&numbers), dice.pick(&[0, 25, 85, 100])),
        false => Column::Aggregate(
            dice.pick(&["count", "sum", "avg", "min", "max", "median", "sd"]),
            dice.pick(&numbers),
        ),
    }));
    Rule { name: "q", time: None, head, body: body.literals }
}

/// Most variables are shown, so that a wrong value is seen, but not all, so that projection is tested.
pub fn showing_variables(dice: &mut Dice, Body { mut literals, variables }: Body) -> Rule {
    let shown = variables.iter().map(|(name, _)| *name).filter(|_| dice.percent(85)).collect_vec();
    let mut head = columns(&shown);
    if head.is_empty() {
        head.push(Column::Term(Term::Constant(Value::number(1))));
    }
    dice.shuffle(&mut literals);
    Rule { name: "q", time: None, head, body: literals }
}
