//! Finds recursion, and refuses the kinds that have no meaning.

use petgraph::graph::{DiGraph, NodeIndex};

use super::{ConditionKind, Definition, RelationId, Source};
use crate::diagnostic::Result;

/// Evaluation recurses once for each rule in a chain.
const MAX_CHAIN: usize = 100;

/// For each definition, the definitions that share a cycle with it, itself included.
pub fn cycles(definitions: &[Definition]) -> Result<Vec<Vec<RelationId>>> {
    let mut graph = DiGraph::<(), ()>::new();
    definitions.iter().for_each(|_| _ = graph.add_node(()));
    let mut barriers = Vec::new();
    for (user, rule) in definitions
        .iter()
        .enumerate()
        .flat_map(|(index, definition)| definition.rules.iter().map(move |rule| (index, rule)))
    {
        let negated = rule.conditions.iter().filter_map(|condition| {
            Some((condition.atom()?, matches!(condition.kind, ConditionKind::Absent(_))))
        });
        for (atom, is_negated) in rule.atoms.iter().map(|atom| (atom, false)).chain(negated) {
            let Some(used) = atom.source.relation() else { continue };
            graph.add_edge(NodeIndex::new(user), NodeIndex::new(used.0), ());
            let through = [
                (matches!(atom.source, Source::Timed(_)), "a timed head"),
                (is_negated, "`not`"),
                (atom.window.is_some(), "a window"),
                (rule.is_aggregating(), "an aggregate"),
            ];
            barriers.extend(
                through
                    .into_iter()
                    .find(|barrier| barrier.0)
                    .map(|(_, barrier)| (user, used, barrier, &atom.place)),
            );
        }
    }
    let (mut cycles, mut chain) = (vec![Vec::new(); definitions.len()], vec![0; definitions.len()]);
    // Components come with what they use before them.
    for component in petgraph::algo::kosaraju_scc(&graph) {
        let is_cycle = component.len() > 1 || graph.contains_edge(component[0], component[0]);
        let length = 1 + component
            .iter()
            .flat_map(|&node| graph.neighbors(node))
            .map(|used| chain[used.index()])
            .max()
            .unwrap_or(0);
        if length > MAX_CHAIN {
            return Err(definitions[component[0].index()].rules[0]
                .place
                .error(format!("rules build on each other more than {MAX_CHAIN} deep here")));
        }
        for node in &component {
            chain[node.index()] = length;
            cycles[node.index()] =
                component.iter().filter(|_| is_cycle).map(|member| RelationId(member.index())).collect();
        }
    }
    match barriers.into_iter().find(|(user, used, ..)| cycles[*user].contains(used)) {
        None => Ok(cycles),
        Some((user, _, barrier, place)) => Err(place
            .error(format!("`{}` depends on itself through {barrier}", definitions[user].name))
            .hint("no cycle of rules may pass through `not`, a window, an aggregate or a timed head")),
    }
}
