//! The time of a timed head, and its text.

use std::fmt;

use super::{Expression, Name, Term, Time, seconds};

#[derive(Clone, Debug)]
pub struct Timing {
    /// What the open atoms bind.
    pub variable: Name,
    /// `start` or `end`, if only that part of the variable counts.
    pub edge: Option<Name>,
    pub extent: Extent,
}

#[derive(Clone, Debug)]
pub enum Extent {
    Same,
    /// `interval(a, …)`
    From(Expression),
    /// `period(…, length)`
    Period(Time),
}

impl Timing {
    pub fn point(&self) -> Expression {
        self.edge
            .map_or(Term::Variable(self.variable).into(), |edge| Expression::call(edge, &[self.variable]))
    }

    pub fn variables(&self) -> Vec<Name> {
        let in_start = if let Extent::From(start) = &self.extent { start.variables() } else { Vec::new() };
        [vec![self.variable], in_start].concat()
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.extent {
            Extent::Same => write!(f, " @ {}", self.point()),
            Extent::From(start) => write!(f, " @ interval({start}, {})", self.point()),
            Extent::Period(length) => write!(f, " @ period({}, {}s)", self.point(), seconds(*length)),
        }
    }
}
