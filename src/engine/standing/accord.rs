//! Keeps the standing queries of a cluster's processes in step: one plan, and the same answers at hand.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Watcher;
use crate::diagnostic::Result;
use crate::engine::Engine;
use crate::engine::knowledge::Knowledge;
use crate::model::{HashSet, Interval, Name, Predicate, Time};
use crate::peers::{Peers, Plain, Portable};
use crate::plan::Wording;

/// What has happened here that the others must follow.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unshared {
    pub has_planned: bool,
    /// A standing query's place, from when its facts have changed, and whether items came late.
    pub revisions: Vec<(usize, Time, bool)>,
    /// Road users that have expired.
    pub departed: Vec<Name>,
}

#[derive(Clone, Serialize, Deserialize)]
struct News {
    unshared: Unshared,
    /// Each with whether it is timed, and whether it has instants.
    tables: Vec<(Predicate, Plain<(bool, bool)>)>,
    extent: Option<Interval>,
}

impl Portable for News {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.unshared.departed.rename(new);
        self.tables.rename(new);
    }
}

impl Engine {
    /// Until all processes know the same of the data. On one machine it does nothing.
    pub(crate) fn catch_up_with_peers(&mut self) -> Result<()> {
        loop {
            self.knowledge.settle();
            self.watcher.plan(&mut self.knowledge);
            if !self.exchange_news()? {
                return Ok(());
            }
        }
    }

    /// Gives whether any process had some, which may lead to more.
    pub(super) fn exchange_news(&mut self) -> Result<bool> {
        let Self { knowledge, watcher, peers, remote, .. } = self;
        let (unshared, snapshot) = (std::mem::take(&mut watcher.unshared), knowledge.store.snapshot());
        let Some(peers) = peers else { return Ok(false) };
        let tables = snapshot
            .tables
            .iter()
            .map(|(predicate, table)| (*predicate, Plain((table.is_timed, table.has_instants))));
        let all = peers.pool(
            News { unshared, tables: tables.collect(), extent: snapshot.extent },
            &mut knowledge.names,
        )?;
        all.iter().for_each(|news| knowledge.store.widen_extent(news.extent));
        let departed: HashSet<Name> = all.iter().flat_map(|news| &news.unshared.departed).copied().collect();
        knowledge.forget(&departed, true, |_| true);
        remote
            .iter_mut()
            .filter(|_| !departed.is_empty())
            .for_each(|remote| remote.cache.forget_names(|name| departed.contains(&name)));
        for &(place, since, has_late_items) in all.iter().flat_map(|news| &news.unshared.revisions) {
            watcher.standing[place]
                .planned
                .iter_mut()
                .for_each(|planned| planned.reuse.revise(since, has_late_items));
        }
        if all.iter().any(|news| news.unshared.has_planned) {
            for &(predicate, Plain((is_timed, has_instants))) in all.iter().flat_map(|news| &news.tables) {
                knowledge.store.declare(predicate, is_timed, has_instants);
            }
            watcher.plan_with(peers, knowledge)?;
        }
        Ok(all.iter().any(|news| news.unshared != Unshared::default()))
    }
}

impl Watcher {
    fn plan_with(&mut self, peers: &Peers, knowledge: &mut Knowledge) -> Result<()> {
        knowledge.settle();
        self.planned_for = None;
        self.plan(knowledge);
        self.unshared.has_planned = false;
        let mut digest = Sha256::new();
        for (standing, planned) in self.planned() {
            digest.update(&standing.order.name);
            let words =
                Wording { plan: &planned.plan, ontology: &knowledge.ontology, names: &knowledge.names };
            planned.plan.rules().for_each(|rule| digest.update(words.body(rule)));
        }
        peers.insist("plans", digest.finalize().to_vec())?;
        peers.insist("ticks to go on from", self.standing.iter().map(|standing| standing.next).collect_vec())
    }
}
