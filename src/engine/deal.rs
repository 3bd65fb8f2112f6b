//! Facts that one process of a cluster has read, to the processes that hold them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::knowledge::{Knowledge, iris_of};
use super::resolve::Resolved;
use crate::diagnostic::Result;
use crate::model::{Batch, Name, Revision, Seat};
use crate::ontology::Usage;
use crate::peers::{Peers, Portable};
use crate::plan::{BuiltinSources, MAP_WORDS, Uses};
use crate::store::Share;

/// How far a process is with its input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reading {
    Done,
    GoesOn,
    /// All must read their files again, whole.
    StartsOver,
}

pub struct Dealt {
    pub facts: Vec<Resolved>,
    /// Those of all processes, declared already.
    pub iris: Vec<(String, Usage)>,
    /// Of the process that is furthest from done.
    pub reading: Reading,
}

impl Portable for Resolved {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.facts.rename(new);
        self.parts.rename(new);
        self.revisions.rename(new);
    }
}

impl Knowledge {
    /// From now on the store takes only this process's share.
    pub fn take_seat(&mut self, seat: Seat) {
        let sources = BuiltinSources::new(&self.ontology, &self.names);
        let members = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| sources.of(uses));
        let below = members
            .flat_map(|members| &*members.tables)
            .map(|(predicate, _)| self.names.local(predicate.name));
        self.store.share = Some(Share { seat, map: below.chain(MAP_WORDS).map(str::to_owned).collect() });
    }

    /// Takes two rounds, since a word may stand for an IRI that only another process has read.
    pub fn deal(&mut self, batches: Vec<Batch>, reading: Reading, peers: &Peers) -> Result<Dealt> {
        let own = batches.iter().flat_map(iris_of).map(|(iri, usage)| (iri.to_owned(), usage)).collect_vec();
        let (mut dealt, mut has_facts) = (Dealt { facts: Vec::new(), iris: Vec::new(), reading }, false);
        for (iris, reading, is_empty) in peers.poll((own, reading, batches.is_empty()))? {
            dealt.iris.extend(iris);
            (dealt.reading, has_facts) = (dealt.reading.max(reading), has_facts || !is_empty);
        }
        dealt.iris.iter().for_each(|(iri, usage)| self.declare_iri(iri, *usage));
        if has_facts {
            let mut shares: Vec<Resolved> = (0..peers.seat.count).map(|_| Resolved::default()).collect();
            for batch in batches {
                let resolved = self.resolve(batch)?;
                self.split(resolved, &mut shares);
            }
            dealt.facts = peers.swap(shares, &mut self.names)?;
        }
        Ok(dealt)
    }

    /// A revision goes to all, since each must drop what it replaces.
    fn split(&self, Resolved { facts, parts, revisions }: Resolved, shares: &mut [Resolved]) {
        let Some(share) = &self.store.share else { return };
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
            share.holders(fact, &self.names).for_each(|holder| shares[holder].facts.push(fact.clone()));
        }
        for (predicate, part) in parts {
            share
                .deal(predicate, &part, &self.names)
                .into_iter()
                .for_each(|(holder, own)| shares[holder].parts.push((predicate, own)));
        }
    }
}
