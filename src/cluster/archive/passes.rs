//! The passes over a recording that a plan takes on a cluster. Most items depend only on facts near their own time. But a
//! run can be of any length, so the processes must exchange and join their runs before any rule reads those.

use itertools::Itertools;

use crate::model::{HashMap, HashSet};
use crate::plan::{Plan, Reads, RelationId, Source};

/// The timed heads that a head reads, itself or through rules without a time.
pub fn heads_read(plan: &Plan, reader: RelationId) -> Vec<RelationId> {
    let (mut seen, mut waiting) = (HashSet::default(), vec![reader]);
    while let Some(id) = waiting.pop() {
        let used = plan.relation(id).atoms().filter_map(|atom| atom.source.relation());
        waiting.extend(used.filter(|used| seen.insert(*used) && !plan.is_timed(*used)));
    }
    seen.into_iter().filter(|id| plan.is_timed(*id)).collect()
}

/// For each pass, the heads whose items the processes exchange after it. `goal` is what the goal reads.
pub fn passes(plan: &Plan, goal: &Reads) -> Vec<Vec<RelationId>> {
    // Whether its items may matter to a reader in any other share.
    let is_far_reaching = |id: RelationId| {
        let mut reads =
            plan.timed.iter().filter_map(|reader| plan.relation(*reader).own_reads.streams.get(&id));
        plan.relation(id).has_whole_runs() || reads.any(|read| read.carries || !read.ends.end.is_finite())
    };
    let (mut pass_of, mut exchanged) = (HashMap::<RelationId, usize>::default(), HashSet::default());
    // The heads with about one item for each run, and not one for each sample.
    let mut sparse = HashSet::default();
    for &id in &plan.timed {
        let used = heads_read(plan, id);
        let pass =
            used.iter().map(|used| pass_of[used] + usize::from(is_far_reaching(*used))).max().unwrap_or(0);
        pass_of.insert(id, pass);
        // Any other head of an earlier pass is worked out again, as its items could fill the memory.
        exchanged.extend(used.into_iter().filter(|used| pass_of[used] < pass && sparse.contains(used)));
        exchanged.extend((is_far_reaching(id) || goal.streams.contains_key(&id)).then_some(id));
        let mut drivers = plan.relation(id).rules.iter().filter_map(|(rule, _)| rule.driver());
        if drivers.all(|(_, atom)| {
            matches!(atom.source, Source::Timed(driver) if sparse.contains(&driver))
                && atom.window.as_ref().is_some_and(|window| window.sampling().is_none())
        }) {
            sparse.insert(id);
        }
    }
    let in_order = exchanged.into_iter().sorted_by_key(|id| (pass_of[id], *id)).chunk_by(|id| pass_of[id]);
    in_order.into_iter().map(|(_, heads)| heads.collect()).collect()
}
