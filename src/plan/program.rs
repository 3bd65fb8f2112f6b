//! Rules whose names are resolved: what every pass takes and gives.

use std::collections::BTreeSet;

use super::{Allen, Function, HeadAggregate, Members, Range, Runs, Timing, Window};
use crate::diagnostic::Place;
use crate::graph::Operator;
use crate::model::Value;
use crate::ontology::{Concept, Role};
use crate::spatial::{Direction, Topology};
use crate::syntax::{Arithmetic, Comparison};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct RelationId(pub usize);

/// An index into [`Rule::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub usize);

pub type Variables = BTreeSet<Variable>;

pub struct Definition {
    pub name: String,
    pub arity: usize,
    pub rules: Vec<Rule>,
    /// Where it stands for the runs of an open atom, and so has no rules.
    pub runs: Option<Runs>,
}

#[derive(Clone)]
pub struct Rule {
    pub head: Vec<Output>,
    /// What follows `@` in a timed head.
    pub timing: Option<Timing>,
    /// Variables whose different bindings the head aggregates run over, besides those in the head.
    pub counted: Variables,
    pub atoms: Vec<Atom>,
    pub conditions: Vec<Condition>,
    /// What a proof says of the rule. It is empty if the rule has no `says`.
    pub sentence: Vec<SentencePart>,
    /// Each variable's name and first place.
    pub variables: Vec<(String, Place)>,
    /// The head as written.
    pub place: Place,
}

#[derive(Clone)]
pub enum SentencePart {
    Text(String),
    /// An index into the rule's row, which begins with the start and the end if the rule is timed.
    Column(usize),
    Variable(Variable),
    Now,
}

#[derive(Clone)]
pub struct Output {
    pub term: Term,
    pub aggregate: Option<HeadAggregate>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Variable(Variable),
    Constant(Value),
    Ignored,
}

#[derive(Clone)]
pub struct Atom {
    pub source: Source,
    pub arguments: Vec<Term>,
    pub window: Option<Window>,
    /// What follows `@`.
    pub time: Term,
    pub place: Place,
}

#[derive(Clone)]
pub enum Source {
    /// Whatever is in any of these concepts.
    Concepts(Vec<Concept>, Members),
    Role(Role, Members),
    /// The rows of rules without a time.
    Derived(RelationId),
    /// The items of a timed head. Such an atom always has a window.
    Timed(RelationId),
    /// One row that holds this value.
    Constant(Value),
    /// Visits of the tracks in these members to the geometry in the second argument.
    Passes(Members),
    /// The lanes that the tracks in these members are matched to.
    OnLane(Members),
    /// Events between two tracks, from the event graph.
    Operator(Operator),
}

/// A part of a body that cannot run until some of its variables are bound.
#[derive(Clone)]
pub struct Condition {
    pub kind: ConditionKind,
    pub place: Place,
    /// Whether the planner has added it, as a consequence of the written ones. Proofs leave it out.
    pub is_implied: bool,
}

#[derive(Clone)]
pub enum ConditionKind {
    Test {
        test: Test,
        operands: Vec<Expr>,
        negated: bool,
    },
    /// Binds the variable, or tests it where it is bound already.
    Bind(Variable, Expr),
    /// An atom that needs a time or a geometry to be read.
    Lookup(Atom),
    Absent(Atom),
}

/// In metres.
#[derive(Clone, Copy)]
pub enum Radius {
    Fixed(f64),
    Variable(Variable),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    Compare(Comparison),
    /// A name such as `contains` is both, and the values decide.
    Relate(Option<Topology>, Option<Allen>),
    Near,
    Direction(Direction),
    /// `match` under `not`. Unlike `=`, it is false for a path that has no manoeuvre, and takes `_`.
    Match,
}

#[derive(Clone)]
pub enum Expr {
    Term(Term),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Call(Function, Vec<Expr>),
}

impl Term {
    pub fn variable(&self) -> Option<Variable> {
        if let Self::Variable(variable) = self { Some(*variable) } else { None }
    }
}

impl Rule {
    pub fn fresh(&mut self) -> Variable {
        self.variables.push(("_".into(), self.place.clone()));
        Variable(self.variables.len() - 1)
    }

    pub fn is_aggregating(&self) -> bool {
        self.head.iter().any(|output| output.aggregate.is_some())
    }

    /// The variables that the body must deliver.
    pub fn outputs(&self) -> Variables {
        self.head
            .iter()
            .filter_map(|output| output.term.variable())
            .chain(self.counted.iter().copied())
            .chain(self.timing.iter().flat_map(Timing::variables))
            .collect()
    }

    /// Every atom, those in conditions included.
    pub fn all_atoms(&self) -> impl Iterator<Item = &Atom> {
        self.atoms.iter().chain(self.conditions.iter().filter_map(Condition::atom))
    }
}

impl Atom {
    pub fn plain(source: Source, arguments: Vec<Term>, place: &Place) -> Self {
        Self { source, arguments, window: None, time: Term::Ignored, place: place.clone() }
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.arguments.iter().chain([&self.time]).chain(self.anchor())
    }

    pub fn variables(&self) -> Variables {
        self.terms().filter_map(Term::variable).collect()
    }

    /// Whether it reads the whole recording, as only atoms of timed rules do.
    pub fn is_open(&self) -> bool {
        self.window.as_ref().is_some_and(|window| window.range == Range::Open)
    }

    /// The first argument, unless it receives an aggregate.
    pub fn subject(&self) -> Option<&Term> {
        let selecting =
            self.arguments.len() - usize::from(self.window.as_ref().is_some_and(Window::has_result));
        self.arguments[..selecting].first()
    }

    /// The instant that `[at t]` names, or the interval of `[in i]`.
    pub fn anchor(&self) -> Option<&Term> {
        self.window.as_ref()?.anchor.as_ref()
    }

    /// The variables that must be bound before it can be read.
    pub fn inputs(&self) -> Variables {
        let place = matches!(self.source, Source::Passes(_)).then(|| &self.arguments[1]);
        self.anchor().into_iter().chain(place).filter_map(Term::variable).collect()
    }

    pub fn each_term(&mut self, visit: &mut dyn FnMut(&mut Term)) {
        let anchor = self.window.as_mut().and_then(|window| window.anchor.as_mut());
        self.arguments.iter_mut().chain([&mut self.time]).chain(anchor).for_each(visit);
    }
}

impl Condition {
    pub fn new(kind: ConditionKind, place: Place) -> Self {
        Self { kind, place, is_implied: false }
    }

    pub fn atom(&self) -> Option<&Atom> {
        match &self.kind {
            ConditionKind::Lookup(atom) | ConditionKind::Absent(atom) => Some(atom),
            _ => None,
        }
    }

    pub fn expressions(&self) -> &[Expr] {
        match &self.kind {
            ConditionKind::Test { operands, .. } => operands,
            ConditionKind::Bind(_, value) => std::slice::from_ref(value),
            _ => &[],
        }
    }

    pub fn inputs(&self) -> Variables {
        match &self.kind {
            ConditionKind::Lookup(atom) => atom.inputs(),
            ConditionKind::Absent(atom) => atom.variables(),
            _ => self.expressions().iter().flat_map(Expr::variables).collect(),
        }
    }

    /// Its inputs, and what it binds.
    pub fn variables(&self) -> Variables {
        match &self.kind {
            ConditionKind::Lookup(atom) => atom.variables(),
            ConditionKind::Bind(variable, _) => &self.inputs() | &Variables::from([*variable]),
            _ => self.inputs(),
        }
    }

    pub fn calls(&self, wanted: &dyn Fn(Function) -> bool) -> bool {
        self.expressions().iter().any(|expression| expression.calls(wanted))
    }

    /// As `distance_limit`, where the limit is a number or a variable.
    pub fn proximity(&self) -> Option<(Variable, Variable, Radius)> {
        let (a, b, limit) = self.distance_limit()?;
        let fixed = limit.map_or(Some(0.0), Expr::number).map(Radius::Fixed);
        Some((a, b, fixed.or_else(|| limit?.term()?.variable().map(Radius::Variable))?))
    }

    /// Two variables whose geometries this condition keeps within some metres of each other. With `None` they must meet.
    pub fn distance_limit(&self) -> Option<(Variable, Variable, Option<&Expr>)> {
        let ConditionKind::Test { test, operands, negated: false } = &self.kind else { return None };
        let (a, b, metres) = match (test, &operands[..]) {
            (Test::Relate(Some(topology), _), [a, b]) if topology.needs_contact() => (a, b, None),
            (Test::Near, [a, b, limit]) => (a, b, Some(limit)),
            (
                Test::Compare(Comparison::Less | Comparison::LessOrEqual),
                [Expr::Call(Function::Distance, pair), limit],
            )
            | (
                Test::Compare(Comparison::Greater | Comparison::GreaterOrEqual),
                [limit, Expr::Call(Function::Distance, pair)],
            ) => (&pair[0], &pair[1], Some(limit)),
            _ => return None,
        };
        Some((a.term()?.variable()?, b.term()?.variable()?, metres))
    }
}

impl Expr {
    pub fn term(&self) -> Option<&Term> {
        if let Self::Term(term) = self { Some(term) } else { None }
    }

    /// Its value, if it is made of numbers alone.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Term(Term::Constant(value)) => value.number(),
            Self::Arithmetic(operator, operands) => {
                Some(operator.apply(operands[0].number()?, operands[1].number()?))
                    .filter(|number| number.is_finite())
            }
            _ => None,
        }
    }

    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::Term(_) => &[],
            Self::Arithmetic(_, operands) => &operands[..],
            Self::Call(_, arguments) => arguments,
        }
    }

    pub fn variables(&self) -> Variables {
        self.term()
            .and_then(Term::variable)
            .into_iter()
            .chain(self.parts().iter().flat_map(Self::variables))
            .collect()
    }

    fn calls(&self, wanted: &dyn Fn(Function) -> bool) -> bool {
        matches!(self, Self::Call(function, _) if wanted(*function))
            || self.parts().iter().any(|part| part.calls(wanted))
    }

    pub fn each_term(&mut self, visit: &mut dyn FnMut(&mut Term)) {
        match self {
            Self::Term(term) => visit(term),
            Self::Arithmetic(_, operands) => operands.iter_mut().for_each(|operand| operand.each_term(visit)),
            Self::Call(_, arguments) => arguments.iter_mut().for_each(|argument| argument.each_term(visit)),
        }
    }
}
