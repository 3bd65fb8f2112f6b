//! Applies one condition to the rows of a node.

use super::bindings::Bindings;
use super::body::Body;
use super::join::join;
use crate::diagnostic::Result;
use crate::model::Time;
use crate::plan::{Atom, Condition, ConditionKind, Uses};

const GRAIN: usize = 8192;
const GEOMETRY_GRAIN: usize = 256;

impl Body<'_, '_> {
    pub(super) fn apply(&mut self, condition: &Condition, mut bindings: Bindings) -> Result<Bindings> {
        let new_key = self.key.filter(|key| bindings.column(*key).is_none());
        let mut bindings = match &condition.kind {
            ConditionKind::Lookup(atom) => {
                join(&bindings, &self.read(atom, &bindings)?, &self.evaluator.context.guard)?
            }
            ConditionKind::Absent(atom) => {
                self.warn_if_absence_is_unknown(atom);
                bindings.keep_partnered(&self.read(atom, &bindings)?, false);
                bindings
            }
            ConditionKind::Test { .. } | ConditionKind::Bind(..) => self.compute(condition, bindings)?,
        };
        self.evaluator.context.keep_own(&mut bindings, new_key);
        Ok(bindings)
    }

    fn compute(&self, condition: &Condition, mut bindings: Bindings) -> Result<Bindings> {
        let scope = self.scope().with_columns(&bindings.variables);
        let is_costly = condition.uses(Uses::Geometries);
        let binding = match &condition.kind {
            ConditionKind::Bind(variable, value) if bindings.column(*variable).is_none() => {
                Some((*variable, value))
            }
            _ => None,
        };
        if binding.is_none() && !is_costly {
            bindings.rows.retain(|row| scope.accepts(condition, row));
            return Ok(bindings);
        }
        bindings.variables.extend(binding.map(|(variable, _)| variable));
        let grain = if is_costly { GEOMETRY_GRAIN } else { GRAIN };
        bindings.rows = scope.context.guard.produce(
            bindings.variables.len(),
            bindings.rows.len(),
            grain,
            |index, out| {
                let row = bindings.rows.row(index);
                match binding {
                    Some((_, value)) => scope
                        .value(value, row)
                        .into_iter()
                        .for_each(|value| out.push(row.iter().cloned().chain([value.into_owned()]))),
                    None if scope.accepts(condition, row) => out.push(row.iter().cloned()),
                    None => {}
                }
            },
        )?;
        Ok(bindings)
    }

    fn warn_if_absence_is_unknown(&self, atom: &Atom) {
        let (context, moment) = (&self.evaluator.context, self.moment);
        let known = context.snapshot.extent.map_or(Time::MAX, |extent| extent.end).min(moment.known);
        if atom
            .window
            .as_ref()
            .is_some_and(|window| window.anchor.is_none() && window.span(moment.now, None).end > known)
        {
            context.warn(
                &atom.place,
                "this negated window reaches past the known data, so what it rules out may yet happen",
            );
        }
    }
}
