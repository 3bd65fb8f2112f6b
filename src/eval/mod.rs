//! Runs a plan over a snapshot. Nothing here does I/O or reads a clock.

mod bindings;
mod body;
mod cache;
mod change_rate;
mod condition;
mod contacts;
mod context;
mod cost;
mod difference;
mod domains;
mod expression;
mod function;
mod geometries;
mod groups;
mod head;
mod join;
mod map_context;
mod memo;
pub mod parallel;
mod partitioning;
mod poses;
mod probe;
mod read;
mod rows;
mod scan;
mod solutions;
mod spatial_join;
mod statistics;
mod text;
mod timed;
mod window;
mod wire;

use std::sync::Arc;

pub use cache::{PlanCache, SharedCache};
pub use change_rate::timeless_relations;
pub use context::{Context, Guard, Moment};
pub use difference::{RowSubset, difference};
pub use partitioning::Partitioning;
pub use rows::{RowSet, Rows};
pub use timed::{Items, Timeline};
pub use window::{EventGraph, GraphWindow};

use self::body::Body;
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::model::{Bounds, Interval};
use crate::plan::{Node, Plan, Relation, RelationId, Rule, Source, Variable};

/// A recursion that is still growing after this many rounds is inventing values.
const MAX_ROUNDS: usize = 100_000;

/// Answers one plan over one snapshot.
pub struct Evaluator<'a> {
    context: Context<'a>,
    plan: &'a Plan,
    cache: &'a mut PlanCache,
    shared: &'a mut SharedCache,
    /// The last ones built, the newest first.
    graphs: Vec<Arc<EventGraph>>,
}

/// In a round of a recursion, the rows that stand in for its relations.
struct Round<'r> {
    members: &'r [RelationId],
    totals: &'r [Arc<Rows>],
    /// The one atom that reads only the rows that are new, and those rows.
    news: Option<(usize, Arc<Rows>)>,
}

impl<'a> Evaluator<'a> {
    /// `cache` must have been made for this plan.
    pub fn new(
        plan: &'a Plan,
        mut context: Context<'a>,
        cache: &'a mut PlanCache,
        shared: &'a mut SharedCache,
    ) -> Self {
        context.reads_only_tails = cache.reads_only_tails();
        Self { context, plan, cache, shared, graphs: Vec::new() }
    }

    /// The rows of a goal without a time.
    pub fn answer(&mut self, moment: Moment) -> Result<Arc<Rows>> {
        self.cache.memo.forget_before(moment.now);
        self.move_to(moment)?;
        let rows = self.relation(self.plan.goal, moment)?;
        Ok(match self.plan.solutions.as_ref().filter(|solutions| solutions.rearranges()) {
            Some(solutions) => Arc::new(solutions::arranged(&rows, solutions, self.context.names)),
            None => rows,
        })
    }

    /// Makes the caches and the items of timed heads ready for rules that are answered at `moment`.
    pub fn move_to(&mut self, moment: Moment) -> Result<()> {
        self.shared.move_to(moment);
        // Advancing again would drop the items that have not settled, and work them out anew.
        if self.cache.advanced_to.replace(moment) == Some(moment) {
            return Ok(());
        }
        self.advance_to(Interval::instant(moment.now), moment.known, moment.delay)
    }

    /// For each row, the box around the geometry that its value in `column` is or stands for.
    pub fn boxes(&mut self, rows: &Rows, column: usize, moment: Moment) -> Vec<Option<Bounds>> {
        let (map, poses) = (self.map_context(moment), poses::Poses::default());
        let scope = expression::Scope::new(&self.context, &map, &poses, moment);
        parallel::map(rows.len(), 1024, |index| scope.geometry(&rows.row(index)[column])?.bounds())
    }

    /// The warnings so far that this plan has not given before.
    pub fn into_warnings(mut self) -> Vec<Diagnostic> {
        self.cache.unheard(self.context.take_warnings())
    }

    /// The rows of a relation without a time.
    pub fn relation(&mut self, id: RelationId, moment: Moment) -> Result<Arc<Rows>> {
        if moment.is_in_timed_rule {
            return self.relation_in_timed_rule(id, moment).map(Arc::new);
        }
        if let Some(rows) = self.context.partitioning.and_then(|own| own.exchanged.get(&id)) {
            return self.context.guard.check(rows.len()).map(|()| rows.clone());
        }
        if let Some(known) = self.cache.memo.get(id, moment) {
            return Ok(known);
        }
        let relation = self.plan.relation(id);
        if !relation.cycle.is_empty() {
            return self.fixpoint(id, moment);
        }
        let mut rows = Rows::new(relation.arity);
        for (rule, tree) in &relation.rules {
            rows.append(self.rule(id, rule, tree, moment, None)?);
        }
        let rows = Arc::new(if relation.rules.len() > 1 { rows.distinct() } else { rows });
        self.cache.memo.insert(id, moment, rows.clone());
        Ok(rows)
    }

    /// Semi-naive: after the first round, one recursive atom at a time reads only the new rows.
    fn fixpoint(&mut self, wanted: RelationId, moment: Moment) -> Result<Arc<Rows>> {
        let plan = self.plan;
        let members = &plan.relation(wanted).cycle;
        let position = |id: RelationId| members.iter().position(|member| *member == id);
        let empty = |id: &RelationId| Rows::new(plan.relation(*id).arity);
        let mut totals: Vec<RowSet> =
            members.iter().map(|id| RowSet::new(plan.relation(*id).arity)).collect();
        let mut news: Vec<Arc<Rows>> = members.iter().map(|id| Arc::new(empty(id))).collect();
        let mut has_grown = vec![false; members.len()];
        for round in 0..MAX_ROUNDS {
            let shared: Vec<Arc<Rows>> = totals.iter().map(RowSet::shared).collect();
            let mut found: Vec<Rows> = members.iter().map(empty).collect();
            for (&id, found) in members.iter().zip(&mut found) {
                for (rule, tree) in &plan.relation(id).rules {
                    let recursive =
                        rule.atoms.iter().enumerate().filter_map(|(index, atom)| match atom.source {
                            Source::Derived(used) => Some((
                                index,
                                news[position(used).filter(|member| has_grown[*member])?].clone(),
                            )),
                            _ => None,
                        });
                    let variants: Vec<_> =
                        if round == 0 { vec![None] } else { recursive.map(Some).collect() };
                    for news in variants {
                        found.append(self.rule(
                            id,
                            rule,
                            tree,
                            moment,
                            Some(&Round { members, totals: &shared, news }),
                        )?);
                    }
                }
            }
            drop(shared);
            news = totals
                .iter_mut()
                .zip(&found)
                .map(|(total, found)| Arc::new(total.insert_all(found)))
                .collect();
            let size = totals.iter().map(RowSet::len).sum();
            check_recursion(plan.relation(wanted), size, round, &self.context.guard)?;
            has_grown = news.iter().map(|new| !new.is_empty()).collect();
            if !has_grown.contains(&true) {
                members
                    .iter()
                    .zip(&totals)
                    .for_each(|(id, total)| self.cache.memo.insert(*id, moment, total.shared()));
                return Ok(totals[position(wanted).unwrap_or_default()].shared());
            }
        }
        Err(endless_recursion(plan.relation(wanted)))
    }

    fn rule(
        &mut self,
        id: RelationId,
        rule: &Rule,
        tree: &Node,
        moment: Moment,
        round: Option<&Round>,
    ) -> Result<Rows> {
        self.rule_for_key(id, (rule, tree), self.context.key_of(id, rule), moment, round)
    }

    /// The rows of a rule that stands for a part of the relation `id`, for the values of `key` that belong to this
    /// process. Without a key, it gives them for all values.
    pub fn fragment(
        &mut self,
        id: RelationId,
        planned: (&Rule, &Node),
        key: Option<Variable>,
        moment: Moment,
    ) -> Result<Rows> {
        self.rule_for_key(id, planned, key, moment, None)
    }

    fn rule_for_key(
        &mut self,
        id: RelationId,
        (rule, tree): (&Rule, &Node),
        key: Option<Variable>,
        moment: Moment,
        round: Option<&Round>,
    ) -> Result<Rows> {
        let rows = self.context.guard.check(0).and_then(|()| {
            let bindings = Body::new(self, rule, key, moment).solve(tree, round)?;
            Ok(head::rows(rule, None, bindings, &self.context))
        });
        rows.map_err(|cause| blame(cause, self.plan.relation(id), &rule.place))
    }
}

/// Names the rule at `place` in an error, unless a rule that it uses has been named.
fn blame(cause: Diagnostic, relation: &Relation, place: &Place) -> Diagnostic {
    if cause.place().is_some() {
        return cause;
    }
    cause.within(format_args!("the rule `{}` was stopped", relation.written_name())).at(place)
}

/// Fails if a recursion with `size` rows so far is past a limit, in its `round` from 0.
pub fn check_recursion(relation: &Relation, size: usize, round: usize, guard: &Guard) -> Result<()> {
    guard.check(size).map_err(|cause| blame(cause, relation, relation.place()))?;
    if round < MAX_ROUNDS { Ok(()) } else { Err(endless_recursion(relation)) }
}

fn endless_recursion(relation: &Relation) -> Diagnostic {
    let cause = Diagnostic::new(format!("it still finds new rows after {MAX_ROUNDS} rounds of recursion"));
    let last = &relation.rules[relation.rules.len() - 1].0;
    blame(cause.hint("bound the values that it computes, as in `n < 100`"), relation, &last.place)
}
