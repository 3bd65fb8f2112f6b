//! A scan of a numeric property, together with the operations after it that are about numbers alone. The extremes that
//! segments keep rule out many subjects before any of their samples is read.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::columns::Columns;
use super::stored::only_table;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::scan::subjects_of;
use crate::model::{Column, Duration, Interval, Name, Time, Value};
use crate::plan::{
    Aggregate, Atom, ConditionKind, Expr, Literal, Operation, Range, Rule, Source, Summary, Term, Test,
    Variable,
};
use crate::snapshot::{Snapshot, Table};
use crate::syntax::{Arithmetic, Comparison};

pub struct NumberScan<'s> {
    snapshot: &'s Snapshot,
    pub table: &'s Table,
    pub span: Interval,
    pub known: Time,
    /// The variables of the atom's subject and of its time.
    subject: Variable,
    time: Variable,
    /// The variable of each column.
    numbered: Vec<Variable>,
    pub steps: Vec<NumberStep<'s>>,
}

pub enum NumberStep<'s> {
    /// Adds a column with the result of a window.
    Extremes(Extremes<'s>),
    /// Adds a column.
    Bind(Formula),
    /// Keeps a sample if its first side is less, equal or greater, as far as each is allowed.
    Compare([Formula; 2], [bool; 3]),
}

/// `property(subject, result)[max, …]`, or `[min, …]`.
pub struct Extremes<'s> {
    pub table: &'s Table,
    /// 1 for the greatest, and -1 for the least.
    pub sign: f64,
    /// The offsets of the window's ends.
    pub start: Duration,
    pub end: Duration,
}

pub enum Formula {
    Number(f64),
    Column(usize),
    Arithmetic(Arithmetic, Box<[Self; 2]>),
}

/// A lower and an upper bound.
type Limits = (f64, f64);

impl Extremes<'_> {
    /// The known instants under the windows at `nows`.
    pub fn read_by(&self, nows: Interval, known: Time) -> Interval {
        Interval::new(nows.start + self.start, (nows.end + self.end).min(known))
    }
}

/// The atom's one table, if its facts in `span` are all numbers at instants.
fn number_table<'s>(atom: &'s Atom, snapshot: &'s Snapshot, span: Interval) -> Option<&'s Table> {
    let Source::Role(_, members) = &atom.source else { return None };
    only_table(members, snapshot).filter(|table| {
        table.lasting.is_empty()
            && table.segments_in(span).iter().all(|segment| matches!(segment.values(), Column::Numbers(_)))
    })
}

impl<'s> NumberScan<'s> {
    /// Of the atom's samples in `span`, up to `known`. `None` unless they are numbers, and it has three variables for them.
    pub fn new(atom: &'s Atom, snapshot: &'s Snapshot, span: Interval, known: Time) -> Option<Self> {
        let span = span.overlap(Interval::new(Time::MIN, known))?;
        let variables = atom.arguments.iter().chain([&atom.time]).filter_map(Term::variable);
        let ((subject, value, time), table) =
            (variables.unique().collect_tuple()?, number_table(atom, snapshot, span)?);
        Some(Self { snapshot, table, span, known, subject, time, numbered: vec![value], steps: Vec::new() })
    }

    /// Takes on an operation if that can be done on columns, and says whether it has.
    pub fn absorb(&mut self, rule: &'s Rule, operation: &Operation) -> bool {
        let step = match operation {
            Operation::Exchange(_) => return true,
            Operation::Lookup(Literal::Atom(index)) => self.extremes(&rule.atoms[*index]),
            Operation::Compute(index) => self.computation(&rule.conditions[*index].kind),
            _ => None,
        };
        step.map(|step| self.steps.push(step)).is_some()
    }

    /// Whether the rule's head has no variable but the subject.
    pub fn gives_only_subjects(&self, rule: &Rule) -> bool {
        !rule.is_aggregating()
            && rule.head.iter().filter_map(|output| output.term.variable()).all(|own| own == self.subject)
    }

    /// The samples that pass. With `join_gap`, each row is a run of them instead, and lacks the numbers.
    pub fn run(&self, now: Variable, join_gap: Option<Duration>) -> Bindings {
        let numbered = self.numbered.iter().copied().filter(|_| join_gap.is_none());
        let variables = [now, self.subject, self.time].into_iter().chain(numbered).collect_vec();
        let (mut rows, mut columns) = (Rows::new(variables.len()), Columns::default());
        let segments = self.table.segments_in(self.span).iter().map(|segment| &**segment).collect_vec();
        for subject in subjects_of(&segments, None).into_iter().filter(|subject| self.may_pass(*subject)) {
            columns.fill(self, subject);
            match join_gap {
                Some(gap) => columns.add_runs(subject, gap, &mut rows),
                None => columns.add_rows(subject, &mut rows),
            }
        }
        Bindings { variables, rows }
    }

    /// False if the subject's least and greatest numbers show that it has no sample that passes.
    fn may_pass(&self, subject: Name) -> bool {
        // Whole segments have their extremes at hand.
        let limits_in = |table: &Table, span: Interval| {
            let runs =
                table.segments_in(span).iter().filter_map(|segment| segment.run_of(subject)?.extremes());
            runs.fold((f64::INFINITY, f64::NEG_INFINITY), |a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        let mut columns: SmallVec<[Limits; 4]> = smallvec![limits_in(self.table, self.span)];
        self.steps.iter().all(|step| {
            let column = match step {
                NumberStep::Extremes(own) => limits_in(own.table, own.read_by(self.span, self.known)),
                NumberStep::Bind(formula) => formula.limits(&columns),
                &NumberStep::Compare(ref sides, [less, equal, greater]) => {
                    let [a, b] = sides.each_ref().map(|side| side.limits(&columns));
                    return less && a.0 < b.1 || equal && a.0 <= b.1 && b.0 <= a.1 || greater && a.1 > b.0;
                }
            };
            columns.push(column);
            true
        })
    }

    /// Gives the variable the next column, unless it is bound already.
    fn bind(&mut self, variable: Variable) -> Option<()> {
        let is_new = ![self.subject, self.time].contains(&variable) && !self.numbered.contains(&variable);
        is_new.then(|| self.numbered.push(variable))
    }

    fn computation(&mut self, condition: &ConditionKind) -> Option<NumberStep<'s>> {
        match condition {
            ConditionKind::Bind(variable, value) => {
                let formula = self.formula(value)?;
                self.bind(*variable).map(|()| NumberStep::Bind(formula))
            }
            ConditionKind::Test { test: Test::Compare(comparison), operands, negated } => {
                let allowed = match comparison {
                    Comparison::Less => [true, false, false],
                    Comparison::LessOrEqual => [true, true, false],
                    Comparison::Equal => [false, true, false],
                    Comparison::NotEqual => [true, false, true],
                    Comparison::GreaterOrEqual => [false, true, true],
                    Comparison::Greater => [false, false, true],
                };
                let sides = [self.formula(&operands[0])?, self.formula(&operands[1])?];
                Some(NumberStep::Compare(sides, allowed.map(|holds| holds != *negated)))
            }
            _ => None,
        }
    }

    /// `None` unless the expression is arithmetic on numbers and columns.
    fn formula(&self, expression: &Expr) -> Option<Formula> {
        match expression {
            Expr::Term(Term::Constant(Value::Number(number))) => Some(Formula::Number(*number)),
            Expr::Term(Term::Variable(variable)) => {
                self.numbered.iter().position(|own| own == variable).map(Formula::Column)
            }
            Expr::Arithmetic(operator, operands) => Some(Formula::Arithmetic(
                *operator,
                Box::new([self.formula(&operands[0])?, self.formula(&operands[1])?]),
            )),
            _ => None,
        }
    }

    fn extremes(&mut self, atom: &'s Atom) -> Option<NumberStep<'s>> {
        let (Some(window), [subject, Term::Variable(result)]) = (&atom.window, &atom.arguments[..]) else {
            return None;
        };
        let (sign, start, end) = match (window.summary, window.range) {
            (Summary::Aggregate(Aggregate::Max), Range::Between(start, end)) => (1.0, start, end),
            (Summary::Aggregate(Aggregate::Min), Range::Between(start, end)) => (-1.0, start, end),
            _ => return None,
        };
        let is_plain = window.anchor.is_none() && window.force().is_none() && atom.time == Term::Ignored;
        let read = Interval::new(self.span.start + start, self.span.end + end);
        let table = number_table(atom, self.snapshot, read).filter(|table| {
            is_plain
                && subject.variable() == Some(self.subject)
                && (end <= Duration::ZERO || table.forecasts.is_empty())
        })?;
        self.bind(*result).map(|()| NumberStep::Extremes(Extremes { table, sign, start, end }))
    }
}

impl Formula {
    /// Interval arithmetic. Rounding keeps the order of numbers, so the limits are reached at the corners.
    fn limits(&self, columns: &[Limits]) -> Limits {
        match self {
            Self::Number(number) => (*number, *number),
            Self::Column(index) => columns[*index],
            Self::Arithmetic(operator, operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.limits(columns));
                let corners =
                    [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| operator.apply(a, b));
                let may_divide_by_zero = *operator == Arithmetic::Divide && b.0 <= 0.0 && 0.0 <= b.1;
                if may_divide_by_zero || corners.iter().any(|corner| corner.is_nan()) {
                    return (f64::NEG_INFINITY, f64::INFINITY);
                }
                corners
                    .into_iter()
                    .fold((f64::INFINITY, f64::NEG_INFINITY), |all, own| (all.0.min(own), all.1.max(own)))
            }
        }
    }
}
