//! The time of a timed rule's items.

use jiff::tz::TimeZone;

use super::{Atom, Expr, Function, Rule, Term, Variable};
use crate::model::{Duration, Interval, Value, period_of};

/// How an item's time follows from the time that the rule's open atoms bind.
#[derive(Clone)]
pub struct Timing {
    /// The variable that the open atoms bind.
    pub variable: Variable,
    pub edge: Edge,
    pub extent: Extent,
}

/// The part of an interval that counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Whole,
    Start,
    End,
}

#[derive(Clone)]
pub enum Extent {
    /// The item is at that part itself.
    Point,
    /// `interval(a, …)`, with the term for `a`.
    From(Term),
    /// `period(…, length)`
    Period(Duration),
}

impl Edge {
    #[inline]
    pub fn of(self, whole: Interval) -> Interval {
        match self {
            Self::Whole => whole,
            Self::Start => Interval::instant(whole.start),
            Self::End => Interval::instant(whole.end),
        }
    }

    /// The function that gives this part.
    pub fn function(self) -> Option<Function> {
        match self {
            Self::Whole => None,
            Self::Start => Some(Function::Start),
            Self::End => Some(Function::End),
        }
    }
}

impl Timing {
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        let from = if let Extent::From(term) = &self.extent { term.variable() } else { None };
        [self.variable].into_iter().chain(from)
    }

    /// Whether an item's time is just the time that the open atoms bind.
    pub fn is_whole(&self) -> bool {
        self.edge == Edge::Whole && matches!(self.extent, Extent::Point)
    }

    pub fn rename(&mut self, old: Variable, new: Variable) {
        if self.variable == old {
            self.variable = new;
        }
        if matches!(self.extent, Extent::From(Term::Variable(from)) if from == old) {
            self.extent = Extent::From(Term::Variable(new));
        }
    }

    /// The item's time where the open atoms are at `bound`. For `interval(a, …)` only its end counts.
    #[inline]
    pub fn item_time(&self, bound: Interval, zone: &TimeZone) -> Interval {
        match self.extent {
            Extent::Period(length) => period_of(self.edge.of(bound).end, length, zone),
            _ => self.edge.of(bound),
        }
    }

    /// The item's time as an expression of the rule.
    pub fn expression(&self) -> Expr {
        let whole = Expr::Term(Term::Variable(self.variable));
        let point = self.edge.function().map_or(whole.clone(), |edge| Expr::Call(edge, vec![whole]));
        match &self.extent {
            Extent::Point => point,
            Extent::From(start) => Expr::Call(Function::Interval, vec![Expr::Term(start.clone()), point]),
            Extent::Period(length) => Expr::Call(
                Function::Period,
                vec![point, Expr::Term(Term::Constant(Value::Number(length.seconds())))],
            ),
        }
    }
}

impl Rule {
    /// The open atom that gives a timed rule its instants, with its index: the first that is written.
    pub fn driver(&self) -> Option<(usize, &Atom)> {
        self.atoms
            .iter()
            .enumerate()
            .filter(|(_, atom)| atom.is_open())
            .min_by_key(|(_, atom)| atom.place.range.start)
    }
}
