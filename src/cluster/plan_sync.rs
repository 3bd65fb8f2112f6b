//! Keeps the standing queries of a cluster's processes in step: one plan, and the same answers at hand.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::diagnostic::Result;
use crate::kb::{Knowledge, KnowledgeBase};
use crate::model::{HashSet, Interval, Name, Predicate};
use crate::peers::{Peers, Plain, Portable};
use crate::plan::Wording;
use crate::standing::{PendingSync, Watcher};

#[derive(Clone, Serialize, Deserialize)]
struct SyncMessage {
    pending_sync: PendingSync,
    /// The sender's tables, each with whether it is timed and whether it has instants.
    tables: Vec<(Predicate, Plain<(bool, bool)>)>,
    extent: Option<Interval>,
}

impl Portable for SyncMessage {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.pending_sync.departed.rename(new);
        self.tables.rename(new);
    }
}

/// Tells the other processes what has changed here, and applies what has changed there. Returns whether any process had
/// changes, which may lead to more. On one machine nothing is done.
pub fn synchronise(kb: &mut KnowledgeBase, watcher: &mut Watcher) -> Result<bool> {
    let Some(peers) = watcher.peers.clone() else { return Ok(false) };
    let KnowledgeBase { knowledge, remote, .. } = kb;
    let (pending_sync, snapshot) = (std::mem::take(&mut watcher.pending_sync), knowledge.store.snapshot());
    let tables = snapshot
        .tables
        .iter()
        .map(|(predicate, table)| (*predicate, Plain((table.is_timed, table.has_instants))));
    let own = SyncMessage { pending_sync, tables: tables.collect(), extent: snapshot.extent };
    let all = peers.all_gather(own, &mut knowledge.names)?;
    all.iter().for_each(|message| knowledge.store.widen_extent(message.extent));
    let pending = || all.iter().map(|message| &message.pending_sync);
    let departed: HashSet<Name> = pending().flat_map(|pending| &pending.departed).copied().collect();
    knowledge.forget(&departed, true, |_| true);
    if let Some(remote) = remote.as_mut().filter(|_| !departed.is_empty()) {
        remote.cache.forget_names(|name| departed.contains(&name));
    }
    pending().flat_map(|pending| &pending.revisions).for_each(|revision| watcher.revise(*revision));
    if pending().any(|pending| pending.has_planned) {
        for &(predicate, Plain((is_timed, has_instants))) in all.iter().flat_map(|message| &message.tables) {
            knowledge.store.declare(predicate, is_timed, has_instants);
        }
        watcher.plan_afresh(knowledge);
        require_equal_plans(watcher, knowledge, &peers)?;
    }
    Ok(pending().any(|pending| *pending != PendingSync::default()))
}

fn require_equal_plans(watcher: &Watcher, knowledge: &Knowledge, peers: &Peers) -> Result<()> {
    let mut digest = Sha256::new();
    for (name, plan) in watcher.plans() {
        digest.update(name);
        let words = Wording { plan, ontology: &knowledge.ontology, names: &knowledge.names };
        plan.rules().for_each(|rule| digest.update(words.body(rule)));
    }
    peers.require_equal("plans", digest.finalize().to_vec())?;
    peers.require_equal("ticks to go on from", watcher.next_ticks())
}
