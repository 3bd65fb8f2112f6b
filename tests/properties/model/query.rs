//! Queries, and their text.

use std::fmt;

use itertools::Itertools;

use super::{Expression, FOREVER, Name, Time, Timing, Value, seconds};

/// The head of the last rule is answered.
#[derive(Clone, Debug)]
pub struct Query {
    pub rules: Vec<Rule>,
    pub at: Option<Time>,
    pub as_known: bool,
    /// How much more than `now` is known, if `as_known`.
    pub delay: Time,
    pub repair: bool,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: Name,
    pub time: Option<Timing>,
    pub head: Vec<Column>,
    pub body: Vec<Literal>,
}

#[derive(Clone, Debug)]
pub enum Column {
    Term(Term),
    /// A function of a variable.
    Aggregate(Name, Name),
    Percentile(Name, u8),
    /// `count(*)`
    CountBindings,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Variable(Name),
    Constant(Value),
    Blank,
}

#[derive(Clone, Debug)]
pub enum Literal {
    /// Of a class, a property, a rule, `onLane` or `passes`.
    Atom(Name, Vec<Term>, Option<Window>),
    Not(Box<Literal>),
    Compare(Expression, Name, Expression),
    /// `variable = expression`.
    Let(Name, Expression),
    Allen(Name, Term, Term),
    Topology(Name, Term, Term),
    Near(Term, Term, f64),
    Direction(Name, Term, Term),
    /// The variable of a path, and its manoeuvre.
    Match(Name, Term),
}

#[derive(Clone, Debug)]
pub struct Window {
    pub range: Range,
    pub hold: Option<Time>,
    pub every: Option<Time>,
    pub gap: Option<Time>,
    pub summary: Summary,
    /// The variable after `@`.
    pub time: Option<Name>,
}

#[derive(Clone, Copy, Debug)]
pub enum Range {
    Past(Time),
    Future(Time),
    Between(Time, Time),
    All,
    At(Name),
    In(Name),
    /// No range is written.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summary {
    Items,
    Aggregate(Name),
    Always,
    Spans,
    Predict(Prediction),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub model: Name,
    pub fit: Option<Time>,
    /// The second aggregate.
    pub then: Option<Name>,
}

impl Query {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self { rules, at: None, as_known: false, delay: 0, repair: false }
    }

    /// For the command line, each after a space.
    pub fn flags(&self) -> String {
        let flags = [
            self.at.map(|at| format!(" --at={}", seconds(at))),
            self.as_known.then(|| " --as-known".into()),
            (self.delay > 0).then(|| format!(" --delay {}s", seconds(self.delay))),
            self.repair.then(|| " --repair".into()),
        ];
        flags.into_iter().flatten().collect()
    }
}

impl Window {
    pub fn over(range: Range) -> Self {
        Self { range, hold: None, every: None, gap: None, summary: Summary::Items, time: None }
    }
}

impl Range {
    pub fn anchor(self) -> Option<Name> {
        if let Self::At(time) | Self::In(time) = self { Some(time) } else { None }
    }
}

impl Term {
    pub fn variable(&self) -> Option<Name> {
        if let Self::Variable(name) = self { Some(name) } else { None }
    }
}

impl Column {
    pub fn variable(&self) -> Option<Name> {
        match self {
            Self::Term(term) => term.variable(),
            Self::Aggregate(_, variable) | Self::Percentile(variable, _) => Some(variable),
            Self::CountBindings => None,
        }
    }
}

impl Literal {
    /// The variables that something else has to bind first.
    pub fn inputs(&self) -> Vec<Name> {
        match self {
            Self::Atom(name, terms, window) => {
                let place = (*name == "passes").then(|| terms[1].variable()).flatten();
                place.into_iter().chain(window.as_ref().and_then(|window| window.range.anchor())).collect()
            }
            Self::Not(literal) => literal.variables(),
            Self::Let(_, value) => value.variables(),
            Self::Compare(a, _, b) => [a.variables(), b.variables()].concat(),
            Self::Match(path, _) => vec![path],
            Self::Direction(_, a, b)
            | Self::Allen(_, a, b)
            | Self::Topology(_, a, b)
            | Self::Near(a, b, _) => [a, b].into_iter().filter_map(Term::variable).collect(),
        }
    }

    pub fn variables(&self) -> Vec<Name> {
        let mut variables = self.inputs();
        match self {
            Self::Atom(_, terms, window) => {
                variables.extend(terms.iter().filter_map(Term::variable));
                variables.extend(window.as_ref().and_then(|window| window.time));
            }
            Self::Let(result, _) | Self::Match(_, Term::Variable(result)) => variables.push(result),
            _ => {}
        }
        variables
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Atom(_, _, Some(Window { range: Range::Open, .. })))
    }

    pub fn window_mut(&mut self) -> Option<&mut Window> {
        match self {
            Self::Atom(_, _, window) => window.as_mut(),
            Self::Not(literal) => literal.window_mut(),
            _ => None,
        }
    }

    pub fn predicate(&self) -> Option<Name> {
        match self {
            Self::Atom(predicate, ..) => Some(predicate),
            Self::Not(literal) => literal.predicate(),
            _ => None,
        }
    }
}

impl Rule {
    /// The variables of the head and of its time.
    pub fn outputs(&self) -> Vec<Name> {
        self.head
            .iter()
            .filter_map(Column::variable)
            .chain(self.time.iter().flat_map(Timing::variables))
            .collect()
    }

    /// The body in an order that binds each variable before it is read, if there is one.
    pub fn ordered_body(&self) -> Option<Vec<&Literal>> {
        let (mut waiting, mut ordered, mut bound) = (self.body.iter().collect_vec(), Vec::new(), Vec::new());
        while !waiting.is_empty() {
            let is_ready = |literal: &&Literal| literal.inputs().iter().all(|input| bound.contains(input));
            let is_joined =
                |index: &usize| waiting[*index].variables().iter().any(|name| bound.contains(name));
            // Following the joins keeps products of unrelated atoms small.
            let next = waiting.iter().positions(is_ready).find_or_first(is_joined)?;
            bound.extend(waiting[next].variables());
            ordered.push(waiting.remove(next));
        }
        self.outputs().iter().all(|name| bound.contains(name)).then_some(ordered)
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = |Rule { name, time, head, body }: &Rule| {
            format!("{name}({}){} : {}", head.iter().join(", "), time.iter().join(""), body.iter().join(", "))
        };
        write!(f, "{}", self.rules.iter().map(text).join("\n"))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Term(term) => write!(f, "{term}"),
            Self::Aggregate(function, variable) => write!(f, "{function}({variable})"),
            Self::Percentile(variable, percent) => write!(f, "percentile({variable}, {percent})"),
            Self::CountBindings => write!(f, "count(*)"),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "{name}"),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Blank => write!(f, "_"),
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Atom(predicate, terms, window) => {
                write!(f, "{predicate}({}){}", terms.iter().join(", "), window.iter().join(""))
            }
            Self::Not(literal) => write!(f, "not {literal}"),
            Self::Compare(a, operator, b) => write!(f, "{a} {operator} {b}"),
            Self::Let(result, value) => write!(f, "{result} = {value}"),
            Self::Match(path, manoeuvre) => write!(f, "match({path}, {manoeuvre})"),
            Self::Allen(relation, a, b)
            | Self::Topology(relation, a, b)
            | Self::Direction(relation, a, b) => write!(f, "{relation}({a}, {b})"),
            Self::Near(a, b, distance) => write!(f, "near({a}, {b}, {distance})"),
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let length = |time| format!("{}s", seconds(time));
        let mut options: Vec<String> = match self.summary {
            Summary::Items => Vec::new(),
            Summary::Aggregate(function) => vec![function.into()],
            Summary::Always => vec!["always".into()],
            Summary::Spans => vec!["spans".into()],
            Summary::Predict(Prediction { model, fit, then }) => {
                let fit = fit.map(|fit| format!("fit {}", length(fit)));
                [model].into_iter().chain(then).map(String::from).chain(fit).collect()
            }
        };
        options.extend(match self.range {
            Range::Past(back) => Some(length(back)),
            Range::Future(ahead) => Some(format!("-{}", length(ahead))),
            Range::Between(far, near) => Some(format!("{}, {}", length(far), length(near))),
            Range::All => Some("all".into()),
            Range::At(variable) => Some(format!("at {variable}")),
            Range::In(variable) => Some(format!("in {variable}")),
            Range::Open => None,
        });
        options.extend(self.hold.map(|hold| match hold {
            FOREVER => "hold".into(),
            _ => format!("hold {}", length(hold)),
        }));
        options.extend(self.every.map(|period| format!("every {}", length(period))));
        options.extend(self.gap.map(|gap| format!("gap {}", length(gap))));
        if !options.is_empty() {
            write!(f, "[{}]", options.join(", "))?;
        }
        self.time.map_or(Ok(()), |time| write!(f, " @ {time}"))
    }
}
