//! Runs pipelines over one batch of instants. The first column of every row is its `now`.

use itertools::Itertools;

use super::calls::Calls;
use super::step::Step;
use crate::diagnostic::Result;
use crate::eval::Rows;
use crate::eval::bindings::Bindings;
use crate::eval::expression::Scope;
use crate::eval::poses::Poses;
use crate::model::{Duration, Interval, Time, Value};
use crate::plan::{
    Atom, Condition, ConditionKind, Literal, Operation, Pipeline, Rule, Source, Term, Uses, Variable,
    Variables,
};

/// Rows between two looks at the limits.
pub const CHECK_EVERY: usize = 4096;

pub struct Batch<'b, 'a> {
    pub step: &'b Step<'b, 'a>,
    /// The instants of the open atoms' items that are this batch's.
    pub driven: Interval,
    /// How far apart the items may be that the first scan joins into runs, if no operation is left after it.
    pub join_gap: Option<Duration>,
    pub calls: Calls,
    pub poses: Poses,
}

#[inline]
pub fn now_of(row: &[Value]) -> Time {
    if let Value::Instant(now) = row[0] {
        now
    } else {
        unreachable!("a row of a pipeline begins with its instant")
    }
}

/// The atom that `right` scans, if both sides only sample one property in the same way, and keep every sample.
fn same_samples<'r>(rule: &'r Rule, left: &[Operation], right: &[Operation]) -> Option<&'r Atom> {
    let sampling = |operations: &[Operation]| {
        let working = operations.iter().filter(|operation| !matches!(operation, Operation::Exchange(_)));
        let Ok(Operation::Scan(index)) = working.exactly_one() else { return None };
        let atom = &rule.atoms[*index];
        let (Source::Role(_, members), Some(window)) = (&atom.source, &atom.window) else { return None };
        (atom.variables().len() == 3).then_some((atom, (&members.tables, window.sampling()?, window.hold)))
    };
    let ((_, ours), (atom, theirs)) = (sampling(left)?, sampling(right)?);
    (ours == theirs).then_some(atom)
}

/// Takes the next operation if it only compares, which is cheap enough to do before a spatial test.
fn take_test<'r>(rule: &'r Rule, operations: &mut &[Operation]) -> Option<&'r Condition> {
    let Operation::Compute(index) = operations.first()? else { return None };
    let condition = &rule.conditions[*index];
    (matches!(condition.kind, ConditionKind::Test { .. }) && condition.is_arithmetic())
        .then(|| operations.split_off_first())?;
    Some(condition)
}

impl<'b, 'a> Batch<'b, 'a> {
    pub fn new(step: &'b Step<'b, 'a>, driven: Interval) -> Self {
        Self { step, driven, join_gap: None, calls: Calls::default(), poses: Poses::across_instants() }
    }

    /// The bindings that a pipeline makes of `rows`, perhaps with repeats. Without any, they may lack variables.
    /// With a `key`, they are those for this partition's values of it.
    pub fn run(
        &mut self,
        rule: &Rule,
        pipeline: &Pipeline,
        key: Option<Variable>,
        mut rows: Bindings,
    ) -> Result<Bindings> {
        let (mut operations, mut unchecked) = (&pipeline.operations[..], key);
        while let Some(operation) = operations.split_off_first() {
            rows = match operation {
                Operation::Scan(index) => self.scan(rule, &rule.atoms[*index], &mut operations)?,
                Operation::Lookup(literal) => self.lookup(rule, *literal, rows, true)?,
                Operation::AntiJoin(index) => self.lookup(rule, Literal::Condition(*index), rows, false)?,
                Operation::Compute(index) => self.compute(&rule.conditions[*index], rows)?,
                Operation::SpatialJoin { right, condition, kept } => {
                    let done = &pipeline.operations[..pipeline.operations.len() - operations.len() - 1];
                    let twin = same_samples(rule, done, &right.operations).filter(|_| key.is_none());
                    let right = match (twin, right.operations.first()) {
                        (Some(atom), _) => Bindings::empty(
                            [rule.now()].into_iter().chain(atom.terms().filter_map(Term::variable)),
                        ),
                        (_, Some(Operation::Scan(_))) => self.run(rule, right, key, Bindings::default())?,
                        _ => self.run(
                            rule,
                            right,
                            key,
                            self.candidates(rule, &rows, right, &rule.conditions[*condition])?,
                        )?,
                    };
                    let tests = std::iter::from_fn(|| take_test(rule, &mut operations)).collect_vec();
                    self.spatial_join(
                        [&rows, &right],
                        twin.is_some(),
                        &rule.conditions[*condition],
                        &tests,
                        kept,
                    )?
                }
                Operation::Project(kept) => rows.into_projection(&(kept | &Variables::from([rule.now()]))),
                Operation::Exchange(_) => rows,
            };
            let bound = unchecked.take_if(|key| rows.column(*key).is_some());
            self.step.context.keep_own(&mut rows, bound);
            self.step.context.guard.check(rows.rows.len())?;
            if rows.rows.is_empty() {
                break;
            }
        }
        if rule.uses(Uses::Geometries) && self.step.map.geometries.found_none() {
            self.step.context.warn(&rule.place, crate::eval::geometries::NO_GEOMETRY);
        }
        Ok(rows)
    }

    /// A scope for rows of these variables. `enter` moves it to a row's instant.
    pub fn scope(&self, variables: &[Variable]) -> Scope<'_, 'a> {
        Scope::new(self.step.context, &self.step.map, &self.poses, self.step.moment(Time::MAX))
            .with_columns(variables)
    }

    #[inline]
    pub fn enter<'s>(&'s self, scope: &mut Scope<'s, 'a>, now: Time) {
        (scope.moment.now, scope.map_context) = (now, self.step.map_at(now));
    }

    fn compute(&self, condition: &Condition, mut bindings: Bindings) -> Result<Bindings> {
        let (mut scope, guard) = (self.scope(&bindings.variables), &self.step.context.guard);
        if let ConditionKind::Bind(variable, value) = &condition.kind
            && bindings.column(*variable).is_none()
        {
            let mut extended = Rows::with_capacity(bindings.variables.len() + 1, bindings.rows.len());
            for (index, row) in bindings.rows.iter().enumerate() {
                (index % CHECK_EVERY == 0).then(|| guard.check(0)).transpose()?;
                self.enter(&mut scope, now_of(row));
                scope
                    .value(value, row)
                    .into_iter()
                    .for_each(|value| extended.push_after(row, [Some(value.into_owned())]));
            }
            bindings.variables.push(*variable);
            return Ok(Bindings { rows: extended, ..bindings });
        }
        let (mut outcome, mut count) = (Ok(()), 0);
        bindings.rows.retain(|row| {
            count += 1;
            if count % CHECK_EVERY == 0 && outcome.is_ok() {
                outcome = guard.check(0);
            }
            self.enter(&mut scope, now_of(row));
            outcome.is_ok() && scope.accepts(condition, row)
        });
        outcome.map(|()| bindings)
    }
}
