//! The steps of a node whose rows are spread: semijoins, negation, look-ups and tests.

use itertools::Itertools;

use super::body::DistributedBody;
use super::placement::pulsed_by_rows;
use super::{Placed, Placement};
use crate::diagnostic::Result;
use crate::plan::{Atom, Condition, ConditionKind};

impl DistributedBody<'_, '_> {
    /// A semijoin, or without `wanted` its negation. `keys` has only variables of `placed`.
    pub fn keep_partnered(
        &mut self,
        placed: Placed,
        keys: Placed,
        wanted: bool,
        is_map: bool,
    ) -> Result<Placed> {
        let purpose = if wanted { "a semijoin" } else { "a negation" };
        let may_scatter = !is_map && !keys.bindings.variables.is_empty();
        let [mut placed, keys] = match (placed.at, keys.at) {
            (Placement::Everywhere, Placement::By(key)) if may_scatter => {
                [self.by_key(placed, Some(key), purpose)?, keys]
            }
            (Placement::Everywhere, Placement::Apart) if may_scatter && wanted => {
                [Placed { at: Placement::Apart, ..placed }, keys]
            }
            (Placement::Everywhere, _) => [placed, self.send_to_all(keys, purpose)?],
            _ => self.meet(placed, keys, purpose)?,
        };
        placed.bindings.keep_partnered(&keys.bindings, wanted);
        Ok(placed)
    }

    pub fn apply(&mut self, condition: &Condition, mut placed: Placed, is_map: bool) -> Result<Placed> {
        match condition.atom().and_then(|atom| Some((atom, self.body.evaluator.placement(atom)?))) {
            None => self.fetch_poses(&[condition], &[&placed])?,
            Some((_, Placement::Everywhere)) => {}
            Some((atom, Placement::By(subject)))
                if placed.bindings.column(subject).is_some()
                    && !(is_map && placed.at == Placement::Everywhere) =>
            {
                placed = self.by_key(placed, Some(subject), &self.reading(atom))?;
                self.answer_anchors(atom, &placed)?;
            }
            Some((atom, at)) => {
                let found = self.read_for_all(atom, at, &placed)?;
                if let ConditionKind::Lookup(_) = condition.kind {
                    return self.join(placed, found);
                }
                self.body.warn_if_absence_is_unknown(atom);
                return self.keep_partnered(placed, found, false, is_map);
            }
        }
        Ok(Placed { bindings: self.body.apply(condition, placed.bindings)?, at: placed.at })
    }

    /// Notes it too, since it is about to be read.
    pub fn is_gathered(&mut self, atom: &Atom) -> bool {
        let evaluator = &mut *self.body.evaluator;
        let is_gathered = evaluator.cache.layout.is_gathered(atom, evaluator.context.snapshot);
        if is_gathered {
            evaluator.note(|| {
                format!("gather on process 0: what {} reads, which is not distributed", atom.place.quote())
            });
        }
        is_gathered
    }

    fn reading(&self, atom: &Atom) -> String {
        if self.body.evaluator.is_describing() { atom.place.quote() } else { String::new() }
    }

    /// Each process reads its share of an atom, for the instants and places that any has.
    fn read_for_all(&mut self, atom: &Atom, at: Placement, placed: &Placed) -> Result<Placed> {
        let mut inputs = placed.project(&atom.inputs());
        if self.is_gathered(atom) {
            // It takes a round for each instant, so all must have them in one order.
            inputs.at = Placement::Apart;
        }
        let inputs = self.send_to_all(inputs, &self.reading(atom))?;
        self.answer_anchors(atom, &inputs)?;
        Ok(Placed::new(self.body.read(atom, &inputs.bindings)?, at))
    }

    fn answer_anchors(&mut self, atom: &Atom, Placed { bindings, .. }: &Placed) -> Result<()> {
        let Some((id, anchor)) = pulsed_by_rows(atom) else { return Ok(()) };
        let column = bindings.column(anchor);
        let instants = bindings.rows.iter().filter_map(|row| row[column?].instant()).unique().collect();
        self.body.evaluator.answer_at(atom, id, instants, self.body.moment)
    }
}
