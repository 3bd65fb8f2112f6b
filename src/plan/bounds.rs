//! Which instants an expression or a window can stand for. These bounds decide what is fetched, so they may be
//! too wide but never too narrow.

use super::{
    Atom, ConditionKind, Edge, Expr, Extent, Function, Plan, Range, RelationId, Rule, Source, Summary, Term,
    Test, Timing, Variable,
};
use crate::model::{Duration, Interval, Time, longest_period};
use crate::snapshot::{Need, Part};
use crate::syntax::{Arithmetic, Comparison};

/// Variables that are followed in a row at most.
const MAX_DEPTH: usize = 5;

/// One rule, answered at each of `nows`.
pub(super) struct Bounds<'a> {
    plan: &'a Plan,
    rule: &'a Rule,
    nows: Interval,
    /// No run that ends in `nows` starts earlier.
    pub runs_from: Time,
    /// The variables whose bounds are being worked out.
    path: Vec<Variable>,
}

impl Plan {
    /// How long an item of this atom can be, before any window cuts it. `Duration::FOREVER` if nothing limits that.
    pub fn longest_item(&self, atom: &Atom) -> Duration {
        let is_cut = atom
            .window
            .as_ref()
            .is_some_and(|window| window.sampling().is_some() || window.summary == Summary::Spans);
        match &atom.source {
            _ if is_cut => Duration::ZERO,
            Source::Timed(id) => self.relation(*id).longest_item,
            Source::Concepts(_, members) | Source::Role(_, members)
                if members.tables.iter().any(|(predicate, _)| self.interval_tables.contains(predicate)) =>
            {
                Duration::FOREVER
            }
            _ => Duration::ZERO,
        }
    }

    /// The interval facts of the tables that the plan takes to have none. If a database turns out to have some, the
    /// query has to be planned again.
    pub fn assumptions(&self) -> Vec<Need> {
        let atoms = || self.rules().flat_map(Rule::all_atoms);
        let relies_on_bounds = !self.timed.is_empty() || atoms().any(|atom| atom.anchor().is_some());
        let with_time = atoms().filter(|atom| relies_on_bounds && atom.time != Term::Ignored);
        let tables = with_time.filter_map(|atom| atom.source.members()).flat_map(|members| &*members.tables);
        let assumed = tables
            .map(|(predicate, _)| *predicate)
            .filter(|predicate| !self.interval_tables.contains(predicate));
        assumed.map(|predicate| Need { predicate, part: Part::Intervals(Interval::ALL) }).collect()
    }

    /// How long an item of this timed rule can be.
    pub(super) fn longest_item_of(&self, rule: &Rule, timing: &Timing) -> Duration {
        match &timing.extent {
            Extent::Point if timing.edge == Edge::Whole => self.longest_bound(rule),
            Extent::Point => Duration::ZERO,
            Extent::Period(length) => longest_period(*length, &self.zone),
            Extent::From(start) => {
                match Bounds::new(self, rule, Interval::instant(Time(0))).of_term(start).start {
                    earliest if earliest.is_finite() => (Time(0) - earliest).max(Duration::ZERO),
                    _ => Duration::FOREVER,
                }
            }
        }
    }

    /// How long the time that a timed rule's open atoms bind can be.
    fn longest_bound(&self, rule: &Rule) -> Duration {
        rule.driver().map_or(Duration::ZERO, |(_, driver)| self.longest_item(driver))
    }

    /// Instants that the time of a timed rule's open atoms touches, where its items end in `nows`.
    pub fn driven_by(&self, timing: &Timing, nows: Interval) -> Interval {
        match timing.extent {
            Extent::Period(length) => {
                nows.widened(longest_period(length, &self.zone), -Duration::MICROSECOND)
            }
            _ => nows,
        }
    }
}

impl<'a> Bounds<'a> {
    pub fn new(plan: &'a Plan, rule: &'a Rule, nows: Interval) -> Self {
        Self { plan, rule, nows, runs_from: Time::MIN, path: Vec::new() }
    }

    /// The instants that an atom's window covers.
    pub fn of_window(&mut self, atom: &Atom) -> Interval {
        let Some(window) = &atom.window else { return Interval::new(Time::MIN, self.nows.end) };
        let origins = window.anchor.as_ref().map_or(self.nows, |anchor| self.of_term(anchor));
        match (window.range, &self.rule.timing) {
            (Range::Open, Some(timing)) => self.plan.driven_by(timing, self.nows),
            (Range::Between(start, end), _) => origins.widened(-start, end),
            (Range::Within, _) => origins,
            (Range::All | Range::Open, _) => Interval::new(Time::MIN, origins.end),
        }
    }

    fn of_term(&mut self, term: &Term) -> Interval {
        match term {
            Term::Constant(value) => value.interval().unwrap_or(Interval::ALL),
            Term::Variable(variable) if !self.path.contains(variable) && self.path.len() < MAX_DEPTH => {
                self.path.push(*variable);
                let bounds = self.of_variable(*variable);
                self.path.pop();
                bounds
            }
            _ => Interval::ALL,
        }
    }

    /// What the atoms that bind a variable, and comparisons such as `t >= now() - 30s`, leave of all time.
    fn of_variable(&mut self, variable: Variable) -> Interval {
        let (rule, own, mut bounds) = (self.rule, Term::Variable(variable), Interval::ALL);
        let lookups =
            rule.conditions.iter().filter(|condition| matches!(condition.kind, ConditionKind::Lookup(_)));
        for atom in rule
            .atoms
            .iter()
            .chain(lookups.filter_map(|condition| condition.atom()))
            .filter(|atom| atom.time == own)
        {
            let longest = self.plan.longest_item(atom);
            let ends_in_window =
                atom.is_open() && rule.timing.as_ref().is_some_and(|timing| timing.edge != Edge::Start);
            let before = if matches!(atom.source, Source::Operator(_)) { Duration::FOREVER } else { longest };
            bounds = bounds.clipped(
                self.of_window(atom).widened(before, if ends_in_window { Duration::ZERO } else { longest }),
            );
            let is_run =
                |id: RelationId| self.plan.run_sources(id).is_some_and(|sources| !sources.is_empty());
            if self.runs_from.is_finite() && ends_in_window && atom.source.relation().is_some_and(is_run) {
                bounds.start = bounds.start.max(self.runs_from.min(self.of_window(atom).start));
            }
        }
        for condition in &rule.conditions {
            match &condition.kind {
                ConditionKind::Bind(bound, value) if *bound == variable => {
                    bounds = bounds.clipped(self.of(value))
                }
                ConditionKind::Test { test: Test::Compare(comparison), operands, negated: false } => {
                    for side in (0..2).filter(|side| operands[*side].term() == Some(&own)) {
                        let other = self.of(&operands[1 - side]);
                        match (comparison, side) {
                            (Comparison::Greater | Comparison::GreaterOrEqual, 0)
                            | (Comparison::Less | Comparison::LessOrEqual, 1) => {
                                bounds.start = bounds.start.max(other.start)
                            }
                            (Comparison::Equal | Comparison::NotEqual, _) => {}
                            _ => bounds.end = bounds.end.min(other.end),
                        }
                    }
                }
                _ => {}
            }
        }
        bounds
    }

    fn of(&mut self, expression: &Expr) -> Interval {
        let seconds = |amount: &Expr| Duration::from_seconds(amount.number()?);
        match expression {
            Expr::Term(term) => self.of_term(term),
            Expr::Call(Function::Now, _) => self.nows,
            Expr::Call(function, inner)
                if let Some(timing) = &self.rule.timing
                    && timing.edge.function().unwrap_or(Function::End) == *function
                    && inner[0].term() == Some(&Term::Variable(timing.variable)) =>
            {
                self.plan.driven_by(timing, self.nows)
            }
            Expr::Call(Function::Start | Function::End, inner) => self.of(&inner[0]),
            Expr::Call(Function::Interval, ends) => {
                Interval::new(self.of(&ends[0]).start, self.of(&ends[1]).end)
            }
            Expr::Call(Function::Least, both) => {
                let (a, b) = (self.of(&both[0]), self.of(&both[1]));
                Interval::new(a.start.min(b.start), a.end.min(b.end))
            }
            Expr::Call(Function::Greatest, both) => {
                let (a, b) = (self.of(&both[0]), self.of(&both[1]));
                Interval::new(a.start.max(b.start), a.end.max(b.end))
            }
            Expr::Call(Function::Bucket | Function::Period, inner)
                if let Some(length @ Duration(1..)) = seconds(&inner[1]) =>
            {
                let longest = longest_period(length, &self.plan.zone);
                self.of(&inner[0]).widened(longest, longest)
            }
            Expr::Arithmetic(operator @ (Arithmetic::Add | Arithmetic::Subtract), operands)
                if let Some(amount) = seconds(&operands[1]) =>
            {
                let shift = if *operator == Arithmetic::Add { amount } else { -amount };
                self.of(&operands[0]).widened(-shift, shift)
            }
            _ => Interval::ALL,
        }
    }
}
