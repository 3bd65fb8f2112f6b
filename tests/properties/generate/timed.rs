//! Timed rules over the scenes of `streams`: alone, in programs, and under the windows of a rule without a time.

use itertools::Itertools;

use super::body::{Body, Kind, OPERATORS, Predicate};
use super::programs::{add_any, columns, grouping, recursion, showing_variables, union};
use super::stretch::stretch_case;
use super::{Dice, QUERIES_PER_SCENE, streams};
use crate::model::{
    Case, Column, Expression, Extent, FOREVER, Literal, Name, Query, Range, Rule, SECOND, Summary, Term,
    Timing, Window, seconds,
};

const TIMES: [Kind; 2] = [Kind::ItemTime, Kind::Interval];

/// One timed rule over facts.
pub fn timed_rules(dice: &mut Dice) -> Case {
    case(dice, |dice| vec![timed_goal(dice, &[])])
}

/// A timed rule over other rules, timed or not.
pub fn timed_programs(dice: &mut Dice) -> Case {
    case(dice, |dice| {
        let (mut rules, defined) = lower_rules(dice, 50);
        rules.push(timed_goal(dice, &defined));
        rules
    })
}

/// A rule without a time over timed ones.
pub fn windows_on_items(dice: &mut Dice) -> Case {
    case(dice, |dice| {
        let (mut rules, defined) = lower_rules(dice, 100);
        rules.push(untimed_goal(dice, &defined));
        rules
    })
}

fn case(dice: &mut Dice, rules: fn(&mut Dice) -> Vec<Rule>) -> Case {
    let scene = streams::scene(dice);
    let query = |_| {
        let query = Query::new(rules(dice));
        Query { at: dice.maybe(60, |dice| streams::now(dice, &scene)), as_known: dice.percent(30), ..query }
    };
    let mut case = Case { queries: (0..QUERIES_PER_SCENE).map(query).collect(), scene };
    if dice.percent(60) {
        stretch_case(&mut case);
    }
    if dice.percent(20) {
        case.shift(1_700_000_400 * SECOND);
    }
    case
}

/// One to three heads, each over the earlier ones. `timed` is the chance that the first is timed.
fn lower_rules(dice: &mut Dice, timed: i32) -> (Vec<Rule>, Vec<Predicate>) {
    let (mut rules, mut defined) = (Vec::new(), Vec::new());
    let names = [("one", "oneMore", timed), ("two", "twoMore", 55), ("three", "threeMore", 55)];
    for (name, partner, timed) in names.into_iter().take(dice.pick(&[1, 1, 1, 2, 2, 3])) {
        let is_timed = dice.percent(timed);
        let (new, kinds) = match dice.roll(1..=10) {
            _ if is_timed => timed_head(dice, name, &defined),
            1..=2 => (recursion(dice, name, partner, &defined), vec![Kind::Individual; 2]),
            3..=5 => grouping(dice, name, &defined),
            _ => union(dice, name, &defined),
        };
        rules.extend(new);
        // Windows treat the items of a timed head as facts.
        defined.push(Predicate { name, kinds, is_rule: !is_timed });
    }
    dice.shuffle(&mut rules);
    (rules, defined)
}

fn timed_head(dice: &mut Dice, name: Name, defined: &[Predicate]) -> (Vec<Rule>, Vec<Kind>) {
    use Kind::{Individual, Number, Shape};
    let forms: [&[Kind]; 7] = [
        &[Individual],
        &[Individual, Individual],
        &[Individual, Number],
        &[Individual, Number],
        &[Individual, Shape],
        &[Individual, Individual, Number],
        &[Number],
    ];
    let kinds = dice.pick(&forms).to_vec();
    let count = dice.pick(&[1, 1, 1, 2]);
    let rule = |_| {
        let is_counted = kinds.last() == Some(&Number) && dice.percent(35);
        let shown = &kinds[..kinds.len() - usize::from(is_counted)];
        let body = loop {
            let mut body = timed_body(dice, defined);
            // The language does not say what `line` makes of items that are lines themselves.
            let mut windows = body.literals.iter_mut().filter_map(Literal::window_mut);
            let has_line = windows.any(|window| window.summary == Summary::Aggregate("line"));
            if !(has_line && shown.contains(&Shape))
                && shown.iter().all(|kind| !body.of_kinds(&[*kind]).is_empty())
                && body.of_kinds(&[Kind::Estimate]).is_empty()
            {
                break body;
            }
        };
        let mut head = columns(&shown.iter().map(|kind| dice.pick(&body.of_kinds(&[*kind]))).collect_vec());
        head.extend(is_counted.then(|| statistic(dice, &body, &["sum", "min", "max", "median"])));
        Rule { name, time: Some(timing(dice, &body)), head, body: body.literals }
    };
    ((0..count).map(rule).collect(), kinds)
}

pub fn timed_goal(dice: &mut Dice, defined: &[Predicate]) -> Rule {
    let body = timed_body(dice, defined);
    Rule { time: Some(timing(dice, &body)), ..goal(dice, body) }
}

pub fn untimed_goal(dice: &mut Dice, defined: &[Predicate]) -> Rule {
    let (mut body, first) = (Body::default(), &defined[defined.len() - 1]);
    match dice.roll(1..=10) {
        1 => body.add_plain(dice, first),
        2 => add_open(dice, &mut body, first),
        _ => body.add_windowed(dice, first),
    }
    vary_last_window(dice, &mut body, &[]);
    add_rest(dice, &mut body, defined, &[0, 0, 1]);
    goal(dice, body)
}

/// It shows most variables, or statistics of them.
pub fn goal(dice: &mut Dice, body: Body) -> Rule {
    if dice.percent(70) || !body.of_kinds(&[Kind::Estimate]).is_empty() {
        return showing_variables(dice, body);
    }
    let mut head = columns(
        dice.pick_if_any(&body.of_kinds(&[Kind::Individual])).filter(|_| dice.percent(60)).as_slice(),
    );
    head.extend(
        dice.several(1..=2, |dice| statistic(dice, &body, &["sum", "avg", "min", "max", "median", "sd"])),
    );
    Rule { name: "q", time: None, head, body: body.literals }
}

fn statistic(dice: &mut Dice, body: &Body, functions: &[Name]) -> Column {
    let (number, individual) = (
        dice.pick_if_any(&body.of_kinds(&[Kind::Number])),
        dice.pick_if_any(&body.of_kinds(&[Kind::Individual])),
    );
    match (dice.roll(1..=10), number, individual) {
        (1..=4, Some(number), _) => Column::Aggregate(dice.pick(functions), number),
        (5, Some(number), _) => Column::Percentile(number, dice.pick(&[0, 25, 100])),
        (6..=7, _, Some(individual)) => Column::Aggregate("count", individual),
        _ => Column::CountBindings,
    }
}

/// The first time variable of the body is that of its open atoms.
pub fn timing(dice: &mut Dice, body: &Body) -> Timing {
    let times = body.of_kinds(&TIMES);
    let extent = match dice.roll(1..=20) {
        1..=4 => Extent::Period(streams::length(dice)),
        5..=6 => Extent::From(Term::Variable(dice.pick(&times)).into()),
        7 => Extent::From(Expression::call("start", &[dice.pick(&times)])),
        8 => Extent::From(moved(dice, Expression::call("start", &times[..1]), "-")),
        _ => Extent::Same,
    };
    Timing { variable: times[0], edge: dice.pick(&[None, None, Some("start"), Some("end")]), extent }
}

fn moved(dice: &mut Dice, time: Expression, operator: Name) -> Expression {
    Expression::Operation(
        time.into(),
        operator,
        Expression::Quantity(seconds(streams::length(dice)), "s").into(),
    )
}

fn timed_body(dice: &mut Dice, defined: &[Predicate]) -> Body {
    let mut body = Body::default();
    let first = defined.last().filter(|_| dice.percent(60)).cloned();
    let first = first.unwrap_or_else(|| Predicate::of_vocabulary(dice));
    add_open(dice, &mut body, &first);
    if dice.percent(20) {
        let other = if dice.percent(50) { first.clone() } else { Predicate::of_vocabulary(dice) };
        add_second_open(dice, &mut body, &other);
    }
    let is_unread = defined.last().is_some_and(|last| last.name != first.name);
    add_rest(dice, &mut body, defined, if is_unread { &[1, 1, 2] } else { &[0, 0, 1, 1, 2] });
    dice.shuffle(&mut body.literals);
    body
}

fn add_open(dice: &mut Dice, body: &mut Body, predicate: &Predicate) {
    let hold = dice.maybe(45, |dice| if dice.percent(40) { FOREVER } else { streams::length(dice) });
    let mut window = Window { hold, every: dice.maybe(25, streams::period), ..Window::over(Range::Open) };
    let terms = body.terms(dice, &predicate.kinds);
    if dice.percent(45) {
        (window.summary, window.time) = (Summary::Spans, Some(body.fresh(Kind::Interval)));
        add_gap(dice, &mut window);
    } else {
        window.time = Some(body.fresh(Kind::ItemTime));
    }
    body.literals.push(Literal::Atom(predicate.name, terms, Some(window)));
}

/// With the options of the first, so that their times often meet.
fn add_second_open(dice: &mut Dice, body: &mut Body, predicate: &Predicate) {
    let window = body.literals[0].window_mut().cloned();
    let literal = if dice.percent(35) {
        let term =
            |kind: &Kind| dice.pick_if_any(&body.of_kinds(&[*kind])).map_or(Term::Blank, Term::Variable);
        Literal::Not(Literal::Atom(predicate.name, predicate.kinds.iter().map(term).collect(), window).into())
    } else {
        Literal::Atom(predicate.name, body.terms(dice, &predicate.kinds), window)
    };
    body.literals.push(literal);
}

fn add_gap(dice: &mut Dice, window: &mut Window) {
    if window.summary == Summary::Spans && dice.percent(40) {
        window.gap = Some(dice.maybe(90, streams::length).unwrap_or(0));
    }
}

fn add_rest(dice: &mut Dice, body: &mut Body, defined: &[Predicate], counts: &[usize]) {
    for _ in 0..dice.pick(counts) {
        let (times, before) = (body.of_kinds(&TIMES), body.literals.len());
        match (dice.roll(1..=10), dice.pick_if_any(&times)) {
            (1..=3, _) => {
                let predicate = dice.pick_if_any(defined).unwrap_or_else(|| Predicate::of_vocabulary(dice));
                body.add_windowed(dice, &predicate);
            }
            (4, Some(time)) => {
                let limit = moved(dice, Expression::call("now", &[]), "-");
                body.literals.push(Literal::Compare(
                    Expression::call("start", &[time]),
                    dice.pick(&OPERATORS),
                    limit,
                ));
            }
            _ => add_any(dice, body, defined),
        }
        if body.literals.len() > before {
            vary_last_window(dice, body, &times);
        }
    }
}

/// May give it a gap, or the range of one of `times`.
fn vary_last_window(dice: &mut Dice, body: &mut Body, times: &[Name]) {
    let Some(window) = body.literals.last_mut().and_then(Literal::window_mut) else { return };
    if matches!(window.range, Range::At(_) | Range::Open) || matches!(window.summary, Summary::Predict(_)) {
        return;
    }
    add_gap(dice, window);
    if let Some(time) = dice.pick_if_any(times).filter(|time| dice.percent(35) && window.time != Some(time)) {
        window.range = Range::In(time);
    }
}
