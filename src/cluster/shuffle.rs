//! Sends the facts that one process of a cluster has read to the processes that hold them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Peers;
use crate::diagnostic::Result;
use crate::kb::{Knowledge, Resolved, iris_of};
use crate::model::{Batch, Revision};
use crate::ontology::Usage;

/// How far a process is with its input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum InputState {
    Done,
    GoesOn,
    /// All processes must read their files again, each file whole.
    StartsOver,
}

pub struct Shuffled {
    pub facts: Vec<Resolved>,
    /// The IRIs that any process has read, which are declared already.
    pub iris: Vec<(String, Usage)>,
    /// The input state of the process that is furthest from done.
    pub reading: InputState,
}

/// Sends each fact to its holders. This takes two exchanges, since a word may stand for an IRI that
/// only another process has read.
pub fn shuffle(
    knowledge: &mut Knowledge,
    batches: Vec<Batch>,
    reading: InputState,
    peers: &Peers,
) -> Result<Shuffled> {
    let own = batches.iter().flat_map(iris_of).map(|(iri, usage)| (iri.to_owned(), usage)).collect_vec();
    let (mut shuffled, mut has_facts) = (Shuffled { facts: Vec::new(), iris: Vec::new(), reading }, false);
    for (iris, reading, is_empty) in peers.all_gather_plain((own, reading, batches.is_empty()))? {
        shuffled.iris.extend(iris);
        (shuffled.reading, has_facts) = (shuffled.reading.max(reading), has_facts || !is_empty);
    }
    shuffled.iris.iter().for_each(|(iri, usage)| knowledge.declare_iri(iri, *usage));
    if has_facts {
        let mut shares: Vec<Resolved> = (0..peers.partition.count).map(|_| Resolved::default()).collect();
        for batch in batches {
            let resolved = knowledge.resolve(batch)?;
            split(knowledge, resolved, &mut shares);
        }
        shuffled.facts = peers.all_to_all(shares, &mut knowledge.names)?;
    }
    Ok(shuffled)
}

/// Divides facts into one share for each process. A revision goes to all, since each must drop what it replaces.
fn split(knowledge: &Knowledge, Resolved { facts, parts, revisions }: Resolved, shares: &mut [Resolved]) {
    let Some(share) = &knowledge.store.share else { return };
    let mut is_revised = vec![false; facts.len()];
    for Revision { owner, rank, facts: range } in revisions {
        is_revised[range.clone()].fill(true);
        for own in &mut *shares {
            own.revisions.push(Revision {
                owner,
                rank,
                facts: own.facts.len()..own.facts.len() + range.len(),
            });
            own.facts.extend_from_slice(&facts[range.clone()]);
        }
    }
    for (fact, _) in facts.iter().zip(is_revised).filter(|(_, is_revised)| !is_revised) {
        share.holders(fact, &knowledge.names).for_each(|holder| shares[holder].facts.push(fact.clone()));
    }
    for (predicate, part) in parts {
        share
            .shuffle(predicate, &part, &knowledge.names)
            .into_iter()
            .for_each(|(holder, own)| shares[holder].parts.push((predicate, own)));
    }
}
