//! Builds a safe body literal by literal, joining variables of the same kind.

use itertools::Itertools;

use super::{Dice, streams};
use crate::model::{
    CLASSES, Expression, Literal, MEASURES, Name, Prediction, ROLES, Range, Summary, Term, Window,
};

const VARIABLES: [Name; 26] = [
    "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "t", "u", "v", "w", "x", "y",
    "z", "aa", "bb", "cc", "dd",
];

pub const OPERATORS: [Name; 6] = ["=", "!=", "<", "<=", ">", ">="];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Individual,
    Number,
    /// A number whose last digits depend on the order of its terms, so nothing may compare or group it.
    Estimate,
    Shape,
    /// An instant, or the interval of an interval fact.
    ItemTime,
    Interval,
}

#[derive(Clone)]
pub struct Predicate {
    pub name: Name,
    pub kinds: Vec<Kind>,
    pub is_rule: bool,
}

#[derive(Default)]
pub struct Body {
    pub literals: Vec<Literal>,
    pub variables: Vec<(Name, Kind)>,
}

impl Predicate {
    pub fn of_vocabulary(dice: &mut Dice) -> Self {
        Self::named(match dice.roll(1..=10) {
            1..=2 => dice.pick(&CLASSES),
            3..=5 => dice.pick(&ROLES),
            6..=9 => dice.pick(&MEASURES),
            _ => "pos",
        })
    }

    pub fn measure(dice: &mut Dice) -> Self {
        Self::named(dice.pick(&MEASURES))
    }

    /// Of the vocabulary.
    pub fn named(name: Name) -> Self {
        let kinds = match name {
            "pos" => vec![Kind::Individual, Kind::Shape],
            _ if CLASSES.contains(&name) => vec![Kind::Individual],
            _ if ROLES.contains(&name) => vec![Kind::Individual; 2],
            _ => vec![Kind::Individual, Kind::Number],
        };
        Self { name, kinds, is_rule: false }
    }

    fn window(&self, dice: &mut Dice) -> Window {
        let window = streams::window(dice);
        if self.is_rule {
            Window {
                hold: window.hold.filter(|_| dice.percent(50)),
                every: dice.maybe(75, streams::period),
                ..window
            }
        } else {
            window
        }
    }
}

impl Body {
    pub fn of_kinds(&self, kinds: &[Kind]) -> Vec<Name> {
        self.variables.iter().filter(|(_, kind)| kinds.contains(kind)).map(|(name, _)| *name).collect()
    }

    pub fn fresh(&mut self, kind: Kind) -> Name {
        self.variables.push((VARIABLES[self.variables.len()], kind));
        VARIABLES[self.variables.len() - 1]
    }

    fn term(&mut self, dice: &mut Dice, kind: Kind, bound: &[(Name, Kind)]) -> Term {
        let alike = bound.iter().filter(|(_, other)| *other == kind).map(|(name, _)| *name).collect_vec();
        match (kind, dice.roll(1..=20)) {
            (Kind::Individual, 1) => Term::Constant(streams::individual(dice)),
            (Kind::Number, 1) => Term::Constant(streams::number(dice)),
            (_, 2) => Term::Blank,
            (Kind::Individual, 3..=12) | (Kind::Number, 3) if !alike.is_empty() => {
                Term::Variable(dice.pick(&alike))
            }
            (Kind::Individual, 13) if !self.of_kinds(&[kind]).is_empty() => {
                Term::Variable(dice.pick(&self.of_kinds(&[kind])))
            }
            _ => Term::Variable(self.fresh(kind)),
        }
    }

    pub fn terms(&mut self, dice: &mut Dice, kinds: &[Kind]) -> Vec<Term> {
        let bound = self.variables.clone();
        kinds.iter().map(|kind| self.term(dice, *kind, &bound)).collect()
    }

    pub fn add_plain(&mut self, dice: &mut Dice, predicate: &Predicate) {
        let terms = self.terms(dice, &predicate.kinds);
        self.literals.push(Literal::Atom(predicate.name, terms, None));
    }

    pub fn add_windowed(&mut self, dice: &mut Dice, predicate: &Predicate) {
        let summary = match (dice.roll(1..=20), predicate.kinds.last()) {
            (1..=6, _) => Summary::Items,
            (7..=8, _) => Summary::Always,
            (9..=11, _) => Summary::Spans,
            (12..=13, Some(Kind::Number)) => Summary::Predict(Prediction {
                model: "linreg",
                fit: dice.maybe(60, streams::length),
                then: dice.maybe(30, |dice| dice.pick(&["avg", "min", "max"])),
            }),
            (14..=17, Some(Kind::Number)) => {
                Summary::Aggregate(dice.pick(&["min", "max", "sum", "avg", "median", "sd"]))
            }
            (12..=17, Some(Kind::Shape)) => Summary::Aggregate("line"),
            _ => Summary::Aggregate(dice.pick(&["count", "count_distinct", "first", "last"])),
        };
        self.add_summarised(dice, predicate, summary, 60);
    }

    pub fn add_summarised(&mut self, dice: &mut Dice, predicate: &Predicate, summary: Summary, timed: i32) {
        let mut window = Window { summary, ..predicate.window(dice) };
        let mut kinds = predicate.kinds.clone();
        let result = kinds.last_mut().expect("an atom has an argument");
        match summary {
            Summary::Aggregate("count" | "count_distinct") => *result = Kind::Number,
            Summary::Aggregate("avg" | "sd") => *result = Kind::Estimate,
            Summary::Predict(_) => {
                *result = Kind::Estimate;
                window.range = Range::Future(streams::length(dice));
            }
            _ => {}
        }
        let terms = self.terms(dice, &kinds);
        window.time = match summary {
            Summary::Spans => Some(self.fresh(Kind::Interval)),
            Summary::Items if dice.percent(timed) => {
                let same_time = dice.pick_if_any(&self.of_kinds(&[Kind::ItemTime])).filter(|_| timed < 100);
                Some(same_time.filter(|_| dice.percent(30)).unwrap_or_else(|| self.fresh(Kind::ItemTime)))
            }
            Summary::Aggregate(_) if dice.percent(timed) => Some(self.fresh(Kind::Interval)),
            _ => None,
        };
        self.literals.push(Literal::Atom(predicate.name, terms, Some(window)));
    }

    /// `[at t]`, if an earlier atom has bound a time.
    pub fn add_lookup(&mut self, dice: &mut Dice, predicate: &Predicate) {
        let Some(mut time) = dice.pick_if_any(&self.of_kinds(&[Kind::ItemTime, Kind::Interval])) else {
            return;
        };
        if self.of_kinds(&[Kind::Interval]).contains(&time) || dice.percent(30) {
            let result = self.fresh(Kind::ItemTime);
            self.literals.push(Literal::Let(result, Expression::call(dice.pick(&["start", "end"]), &[time])));
            time = result;
        }
        let terms = self.terms(dice, &predicate.kinds);
        self.literals.push(Literal::Atom(predicate.name, terms, Some(Window::over(Range::At(time)))));
    }

    pub fn add_negation(&mut self, dice: &mut Dice, predicate: &Predicate) {
        let term = |kind: &Kind| {
            let variable = dice.pick_if_any(&self.of_kinds(&[*kind])).filter(|_| dice.percent(75));
            variable.map_or(Term::Blank, Term::Variable)
        };
        let terms = predicate.kinds.iter().map(term).collect();
        let instant = dice.pick_if_any(&self.of_kinds(&[Kind::ItemTime])).filter(|_| dice.percent(50));
        let window = dice.maybe(50, |dice| Window {
            summary: dice.pick(&[
                Summary::Items,
                Summary::Items,
                Summary::Always,
                Summary::Aggregate("last"),
            ]),
            ..predicate.window(dice)
        });
        let window = instant.map(|time| Window::over(Range::At(time))).or(window);
        self.literals.push(Literal::Not(Literal::Atom(predicate.name, terms, window).into()));
    }

    pub fn add_comparison(&mut self, dice: &mut Dice) {
        let kind = dice.pick(&[Kind::Number, Kind::Number, Kind::ItemTime, Kind::Individual]);
        let alike = self.of_kinds(&[kind]);
        let Some(left) = dice.pick_if_any(&alike) else { return };
        let (operator, right) = match kind {
            Kind::Individual => ("!=", Term::Variable(dice.pick(&alike))),
            _ => (dice.pick(&OPERATORS), Term::Constant(streams::number(dice))),
        };
        self.literals.push(Literal::Compare(Term::Variable(left).into(), operator, right.into()));
    }
}
