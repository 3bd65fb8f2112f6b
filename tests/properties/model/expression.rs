//! Expressions, and their text.

use std::fmt;

use itertools::Itertools;

use super::{Name, Term};

#[derive(Clone, Debug)]
pub enum Expression {
    Term(Term),
    /// A number with a unit.
    Quantity(f64, Name),
    Operation(Box<Expression>, Name, Box<Expression>),
    Call(Name, Vec<Expression>),
}

impl Expression {
    pub fn call(function: Name, variables: &[Name]) -> Self {
        Self::Call(function, variables.iter().map(|name| Term::Variable(name).into()).collect())
    }

    pub fn variables(&self) -> Vec<Name> {
        match self {
            Self::Term(term) => term.variable().into_iter().collect(),
            Self::Quantity(..) => Vec::new(),
            Self::Operation(left, _, right) => [left.variables(), right.variables()].concat(),
            Self::Call(_, arguments) => arguments.iter().flat_map(Self::variables).collect(),
        }
    }

    fn precedence(&self) -> u8 {
        match self {
            Self::Operation(_, "+" | "-", _) => 1,
            Self::Operation(..) => 2,
            _ => 3,
        }
    }
}

impl From<Term> for Expression {
    fn from(term: Term) -> Self {
        Self::Term(term)
    }
}

/// With the fewest brackets, so that the engine has to get precedence and associativity right.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operand = |operand: &Self, least| match operand.precedence() < least {
            true => format!("({operand})"),
            false => operand.to_string(),
        };
        match self {
            Self::Term(term) => write!(f, "{term}"),
            Self::Quantity(number, unit) => write!(f, "{number}{unit}"),
            Self::Operation(left, operator, right) => {
                let own = self.precedence();
                write!(f, "{} {operator} {}", operand(left, own), operand(right, own + 1))
            }
            Self::Call(function, arguments) => write!(f, "{function}({})", arguments.iter().join(", ")),
        }
    }
}
