//! Describes the exchanges that a cluster makes for a plan. They are found by running each rule on empty tables.

use std::sync::Arc;

use crate::diagnostic::Result;
use crate::eval::{Context, Evaluator, Guard, Moment, NameAccess, PlanCache, SharedCache};
use crate::kb::Knowledge;
use crate::model::{Duration, Time};
use crate::peers::Peers;
use crate::plan::{Plan, RelationId, Wording};
use crate::snapshot::{Snapshot, Table};

const REPLICATED: &str = "
On a cluster
  The query has timed rules, so every process gets all facts and answers every rule. Each reports its own
  part of the rows, and the changes are gathered on process 0.
";
const INTRODUCTION: &str = "
On a cluster
  Facts are exchanged by subject as they come in, and static facts go to all. A rule's rows end up by
  their first column. The changes of the answer are gathered on process 0.
";

pub fn describe_exchanges(plan: &Plan, knowledge: &Knowledge) -> Result<String> {
    if !plan.timed.is_empty() {
        return Ok(REPLICATED.into());
    }
    let emptied = knowledge.store.snapshot().tables.iter();
    let tables = emptied.map(|(predicate, table)| {
        (*predicate, Arc::new(Table { is_timed: table.is_timed, ..Table::default() }))
    });
    let (snapshot, mut names) =
        (Snapshot { tables: tables.collect(), ..Snapshot::default() }, knowledge.names.clone());
    let (mut cache, mut shared, peers) =
        (PlanCache::new(plan, &snapshot, false), SharedCache::new([]), Peers::alone());
    let guard = Guard { max_rows: usize::MAX, interrupt: &|| Ok(()) };
    let context = Context::with_access(&snapshot, NameAccess::Own(&mut names), guard);
    let mut evaluator = Evaluator::new(plan, context, &mut cache, &mut shared).among(Some(&peers));
    let (words, mut text) =
        (Wording { plan, ontology: &knowledge.ontology, names: &knowledge.names }, INTRODUCTION.to_owned());
    for (index, relation) in plan.relations.iter().enumerate() {
        for planned in &relation.rules {
            let recursion = if relation.cycle.is_empty() { "" } else { ", in each round of its recursion" };
            text += &format!("\n  {}{recursion}\n", words.head(relation, &planned.0));
            for exchange in
                evaluator.exchanges(RelationId(index), planned, Moment::new(Time(0), Duration::ZERO))?
            {
                text += &format!("    {exchange}\n");
            }
        }
    }
    Ok(text)
}
