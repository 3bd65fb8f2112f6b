//! A distributed plan as text: the exchanges of each rule, and the facts that are replicated.

use itertools::Itertools;

use super::{DistributedPlan, Fragment, Operation, Route, Step};
use crate::kb::Knowledge;
use crate::plan::{Plan, Wording};

const INTRODUCTION: &str = "
On a cluster
  Facts are exchanged by subject as they come in, and static facts go to all. A rule's rows end up by
  their first column. The changes of the answer are gathered on process 0.
";

/// Each operation, with whether it is in a loop.
fn flattened(steps: &[Step], is_in_loop: bool) -> Vec<(&Operation, bool)> {
    let parts = steps.iter().map(|step| match step {
        Step::Stage(operations) => operations.iter().map(|(_, own)| (own, is_in_loop)).collect(),
        Step::Loop(_, inner) => flattened(inner, true),
    });
    parts.concat()
}

pub fn describe_exchanges(plan: &Plan, knowledge: &Knowledge) -> String {
    let distributed = DistributedPlan::new([(0, plan)].into_iter(), knowledge.store.snapshot(), false);
    let words = Wording { plan, ontology: &knowledge.ontology, names: &knowledge.names };
    let (mut text, operations) = (INTRODUCTION.to_owned(), flattened(&distributed.steps, false));
    if !distributed.replicated.is_empty() {
        let tables = distributed.replicated.iter().map(|predicate| words.predicate(*predicate)).sorted();
        text += &format!("\n  replicated on every process: {}\n", tables.format(", "));
    }
    let joins = operations
        .iter()
        .filter_map(|(own, _)| if let Operation::Scatter(sides) = own { Some(sides) } else { None });
    let tiled = joins.flatten().map(|side| side.rows).collect_vec();
    let fragments = operations.iter().filter_map(|(operation, is_in_loop)| match operation {
        Operation::Evaluate(fragment) => Some((&**fragment, *is_in_loop)),
        _ => None,
    });
    for (((id, number), is_in_loop), own) in &fragments
        .clone()
        .sorted_by_key(|(own, _)| own.origin)
        .chunk_by(|(own, is_in_loop)| (own.origin, *is_in_loop))
    {
        let (relation, own) = (plan.relation(id), own.map(|(fragment, _)| fragment).collect_vec());
        let recursion = if is_in_loop { ", in each round of its recursion" } else { "" };
        text += &format!("\n  {}{recursion}\n", words.head(relation, &relation.rules[number].0));
        for Fragment { rule, key, output, route, .. } in &own {
            let cells = rule.head.iter().map(|output| words.term(&output.term, rule)).collect_vec();
            let is_read = own
                .iter()
                .flat_map(|other| other.rule.all_atoms())
                .any(|atom| atom.source.relation() == Some(*output));
            let (rows, purpose) =
                (cells.join(", "), if is_read { "the rest of the rule" } else { "the head" });
            text += &match (route, key) {
                _ if tiled.contains(output) => {
                    format!("    exchange by map tile: {{{rows}}}, for a spatial join\n")
                }
                (Route::By(column), _) => {
                    format!("    exchange by {}: {{{rows}}}, for {purpose}\n", cells[*column])
                }
                (Route::All, _) => format!("    send to all: {{{rows}}}, for {purpose}\n"),
                (Route::First, _) => format!("    gather on process 0: {{{rows}}}, for {purpose}\n"),
                (Route::Stay, key) => key
                    .iter()
                    .map(|key| format!("    each process answers for its own {}\n", rule.variables[key.0].0))
                    .join(""),
            };
        }
    }
    let mut on_demand = plan.reachable_from([plan.goal]);
    fragments.for_each(|(own, _)| _ = on_demand.remove(&own.origin.0));
    for id in on_demand.into_iter().sorted() {
        let relation = plan.relation(id);
        for (rule, _) in &relation.rules {
            text += &format!("\n  {}\n", words.head(relation, rule));
            text += &match distributed.keys[&0][id.0] {
                Some(column) => format!(
                    "    each process answers for its own {}\n",
                    words.term(&rule.head[column].term, rule)
                ),
                None => "    in full on every process\n".into(),
            };
        }
    }
    text
}
