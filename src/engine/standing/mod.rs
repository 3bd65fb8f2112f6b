//! Standing queries: each is planned once, and answered at every tick with what the tick before has left.

mod accord;
mod change;
mod leads;
mod recorder;
mod tick;
mod upkeep;

use std::sync::Arc;

use self::accord::Unshared;
pub use self::leads::Leads;
pub use self::recorder::Recorded;
use self::recorder::Recorder;
use self::upkeep::Upkeep;
use super::knowledge::Knowledge;
use super::view::{Stage, View};
use super::{Answer, Arrangement, Engine, Query, Settings, retention};
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Commons, Reuse, Rows};
use crate::model::{Duration, HashSet, Interval, Names, Predicate, Seat, Time};
use crate::ontology::Usage;
use crate::plan::{self, Plan};
use crate::snapshot::Snapshot;

pub struct Order {
    /// What its answers are headed with.
    pub name: String,
    pub query: Query,
    pub every: Duration,
    /// Without it, it waits for `Engine::start_ticks`.
    pub from: Option<Time>,
    pub to: Time,
    pub records: bool,
}

/// How the answer at one tick differs from that at the tick before.
pub struct Change {
    pub added: Answer,
    pub removed: Answer,
    /// Where it is one process's share: those of the removed rows, and of the added.
    pub leads: Option<[Leads; 2]>,
}

#[derive(Default)]
pub struct Watcher {
    pub settings: Settings,
    pub arrangement: Arrangement,
    /// Whether facts keep coming. A tick that fails is then only a warning.
    pub is_live: bool,
    /// Whether other queries are asked too, which may need any fact.
    pub has_pulls: bool,
    /// Whether each process of a cluster reports its share of every change, even an empty one.
    pub reports_shares: bool,
    standing: Vec<Standing>,
    ids: usize,
    /// Of the store and the vocabulary that the plans are for.
    planned_for: Option<(Outline, usize)>,
    commons: Option<Commons>,
    retention: Option<Duration>,
    /// The last tick that a database has been read for, and its cache's edition then.
    provided: Option<(Time, usize)>,
    view: Option<(View, Stage, Snapshot)>,
    upkeep: Upkeep,
    unshared: Unshared,
}

/// How many tables there are, how many are timed and have instants, and when the first fact starts.
type Outline = ([usize; 3], Option<Time>);

struct Standing {
    id: usize,
    order: Order,
    next: Option<Time>,
    /// An error while it names a class or property that the data has yet to bring.
    planned: Result<Planned>,
    previous: Arc<Rows>,
    /// Rows that were mostly new, with their answer. Most will go at the next tick, and are then sorted and worded already.
    presented: Option<(Arc<Rows>, Answer)>,
    recorder: Option<Recorder>,
}

struct Planned {
    plan: Plan,
    reuse: Reuse,
    reads: HashSet<Predicate>,
    remembered: HashSet<Predicate>,
}

impl Engine {
    /// Gives the standing query's id.
    pub(crate) fn watch(&mut self, order: Order) -> Result<usize> {
        let mut planned = self.provide_for(&|| Ok(()), |knowledge, watcher, stored| {
            watcher.retention = retention::in_force(watcher.settings.retain, stored);
            Ok((Planned::new(&order.query, knowledge, watcher.retention), Vec::new()))
        })?;
        match &mut planned {
            Ok(planned) => {
                self.watcher.arrangement.check(&planned.plan.columns)?;
                self.warnings.append(&mut planned.plan.warnings);
            }
            Err(cause) if cause.is_passing() && self.watcher.is_live => {
                self.warnings.push(cause.clone().within("this query waits until the data brings the name"));
            }
            Err(cause) => return Err(cause.clone()),
        }
        let (id, next) = (self.watcher.ids, order.from.map(|from| from.ceil(order.every)));
        let mut standing =
            Standing { id, order, next, planned, previous: Arc::default(), presented: None, recorder: None };
        if let Some(remote) = self.remote.as_mut().filter(|_| standing.order.records) {
            let progress = remote.database.reading(|database| database.progress(&standing.order.name))?;
            standing.resume(progress, &mut self.knowledge)?;
            if let Some(peers) = &self.peers {
                standing.keep_share(
                    peers.seat,
                    self.watcher.arrangement.limit.is_some(),
                    &self.knowledge.names,
                );
            }
        }
        self.watcher.ids += 1;
        self.watcher.standing.push(standing);
        (self.watcher.planned_for, self.watcher.provided) = (None, None);
        Ok(id)
    }

    /// Gives how many standing queries it has ended.
    pub(crate) fn unwatch(&mut self, goes: impl Fn(usize, &str) -> bool) -> usize {
        let count =
            self.watcher.standing.extract_if(.., |standing| goes(standing.id, &standing.order.name)).count();
        if self.watcher.is_empty() {
            let Watcher { settings, arrangement, is_live, has_pulls, ids, upkeep, .. } =
                std::mem::take(&mut self.watcher);
            self.watcher =
                Watcher { settings, arrangement, is_live, has_pulls, ids, upkeep, ..Watcher::default() };
            self.knowledge.store.log.answered = None;
        }
        count
    }

    /// For the standing queries that have no first tick yet.
    pub(crate) fn start_ticks(&mut self, first: Time) {
        for standing in &mut self.watcher.standing {
            standing.next.get_or_insert(first.ceil(standing.order.every));
        }
    }

    /// Leaves out the ticks in a gap, once they are next.
    pub(crate) fn skip_ticks(&mut self, gap: Interval) {
        for standing in &mut self.watcher.standing {
            let skipped = standing.next.filter(|next| (gap.start..gap.end).contains(next));
            standing.next = skipped.map(|_| gap.end.ceil(standing.order.every)).or(standing.next);
        }
    }

    pub(crate) fn next_tick(&self) -> Option<Time> {
        self.watcher.standing.iter().filter_map(Standing::due).min()
    }

    /// Whether there are standing queries, and all have had their last tick.
    pub(crate) fn has_ticked_out(&self) -> bool {
        !self.watcher.is_empty()
            && self.watcher.standing.iter().all(|standing| standing.next > Some(standing.order.to))
    }

    /// Why a standing query has never been answered, if one has not.
    pub(crate) fn unanswered(&mut self) -> Option<Diagnostic> {
        self.knowledge.settle();
        self.watcher.plan(&mut self.knowledge);
        self.watcher.standing.iter().find_map(|standing| standing.planned.as_ref().err()).cloned()
    }

    /// Facts that came after their tick, so far.
    pub(crate) fn late_facts(&self) -> usize {
        self.knowledge.store.log.late
    }
}

impl Planned {
    fn new(query: &Query, knowledge: &mut Knowledge, retention: Option<Duration>) -> Result<Self> {
        let plan = plan::plan(
            &query.request(knowledge.store.snapshot().crs)?,
            &knowledge.ontology,
            &mut knowledge.names,
        )?;
        knowledge.check_retention(&plan, retention)?;
        let snapshot = knowledge.store.snapshot();
        let reads = plan
            .needs(Interval::instant(Time(0)), Duration::ZERO)
            .into_iter()
            .map(|need| need.predicate)
            .collect();
        Ok(Self {
            reuse: Reuse::new(&plan, snapshot, true),
            reads,
            remembered: plan.remembered(snapshot),
            plan,
        })
    }
}

impl Standing {
    fn due(&self) -> Option<Time> {
        self.next.filter(|next| *next <= self.order.to)
    }

    /// Of an answer that it goes on from. Only the first process records, and has the rows under a limit.
    fn keep_share(&mut self, seat: Seat, is_limited: bool, names: &Names) {
        self.recorder.take_if(|_| !seat.is_first());
        Arc::make_mut(&mut self.previous).retain(|row| {
            row.first().filter(|_| !is_limited).map_or(seat.is_first(), |first| seat.has_value(first, names))
        });
    }
}

impl Watcher {
    pub fn is_empty(&self) -> bool {
        self.standing.is_empty()
    }

    fn planned(&self) -> impl Iterator<Item = (&Standing, &Planned)> {
        self.standing.iter().filter_map(|standing| Some((standing, standing.planned.as_ref().ok()?)))
    }

    /// Plans again if the data has brought what a plan depends on.
    fn plan(&mut self, knowledge: &mut Knowledge) {
        let snapshot = knowledge.store.snapshot();
        let timed = snapshot
            .tables
            .values()
            .map(|table| usize::from(table.is_timed) + usize::from(table.has_instants));
        let with_rows = snapshot.tables.values().filter(|table| !table.lasting.is_empty()).count();
        let outline =
            ([snapshot.tables.len(), timed.sum(), with_rows], snapshot.extent.map(|extent| extent.start));
        let current = (outline, knowledge.ontology.vocabulary.size());
        let earlier = self.planned_for.replace(current);
        if earlier == Some(current) {
            return;
        }
        for standing in &mut self.standing {
            let mut fresh = Planned::new(&standing.order.query, knowledge, self.retention);
            if let (Ok(fresh), Ok(old)) = (&mut fresh, &mut standing.planned) {
                fresh.reuse.remember_warnings(&mut old.reuse);
            }
            standing.planned = fresh;
        }
        if earlier.is_none_or(|(known, _)| known != outline) {
            self.commons = Some(Commons::new(self.planned().map(|(_, planned)| &planned.plan)));
        }
        (self.provided, self.view, self.unshared.has_planned) = (None, None, true);
    }

    /// The engine starts afresh from its database, with other names.
    pub(super) fn move_over(&mut self, old: &Knowledge, new: &mut Knowledge) {
        for standing in &mut self.standing {
            for value in Arc::make_mut(&mut standing.previous).values_mut() {
                value.rename(|name| {
                    new.meaning(old.names.text(name), old.names.is_iri(name), Usage::Individual)
                });
            }
        }
        (new.store.log.answered, new.store.log.late) = (old.store.log.answered, old.store.log.late);
        (self.planned_for, self.upkeep) = (None, Upkeep::default());
        self.plan(new);
    }
}
