//! Standing queries. Each is planned once and answered at every tick, with what the tick before has left. This is
//! the one place that works out how answers change, for `watch`, the REPL and `serve` alike.

mod change;
mod detached;
mod eviction;
mod listing;
mod name_recycling;
mod planning;
mod recorder;
mod slow;
mod tick;

use std::sync::Arc;

use self::eviction::Eviction;
use self::listing::Listing;
pub use self::planning::PendingSync;
use self::planning::{Planned, StoreSignature};
use self::recorder::Recorder;
use self::slow::Slow;
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::{Rows, SharedCache};
use crate::kb::{KnowledgeBase, Stage, View};
use crate::model::{Duration, Interval, Time};
use crate::query::{self, Answer, Arrangement, Query, Settings};
use crate::snapshot::Snapshot;

/// What a standing query asks, and when.
pub struct QuerySpec {
    /// The name that its answers are headed with.
    pub name: String,
    pub query: Query,
    pub every: Duration,
    /// The first tick. Without one, the query waits for `Watcher::start_ticks`.
    pub from: Option<Time>,
    pub to: Time,
    /// For a timed head, the instants at which the items that it reports may start.
    pub starts: Interval,
    /// Whether its answers are written to the database.
    pub records: bool,
    /// Whether its owner answers it on a thread of its own, through `Watcher::begin_detached`. The watcher's own
    /// ticks then pass it over.
    pub is_detached: bool,
}

/// How the answer at one tick differs from that at the tick before.
pub struct Change {
    pub added: Answer,
    pub removed: Answer,
}

/// The standing queries over one knowledge base.
#[derive(Default)]
pub struct Watcher {
    pub settings: Settings,
    pub arrangement: Arrangement,
    /// Whether facts keep coming. A tick that fails is then only a warning.
    pub is_live: bool,
    /// Whether one-off queries are asked too, which may need any fact.
    pub has_pulls: bool,
    /// Whether a query that proves slow gets a thread of its own. Its owner must then call `tick_slow`.
    pub isolates_slow: bool,
    /// What has happened here that the other processes of a cluster must follow. `None` outside one.
    pub pending_sync: Option<PendingSync>,
    standing: Vec<Standing>,
    next_id: usize,
    /// The state of the store, and the size of the vocabulary, that the plans were made for.
    planned_for: Option<(StoreSignature, usize)>,
    /// Counts the events after which a cache that is out on another thread is stale.
    generation: usize,
    shared: Option<SharedCache>,
    retention: Option<Duration>,
    /// The last tick that a database has been read for, and the edition of its cache then.
    provided: Option<(Time, usize)>,
    view: Option<(View, Stage, Snapshot)>,
    eviction: Eviction,
}

struct Standing {
    id: usize,
    spec: QuerySpec,
    next: Option<Time>,
    /// The plan, or an error while the query names a class or property that the data has yet to bring.
    planned: Result<Planned>,
    /// The rows at the last tick.
    previous: Arc<Rows>,
    /// Rows that were mostly new, with their answer. Most will go at the next tick, and are then sorted and worded already.
    presented: Option<(Arc<Rows>, Answer)>,
    recorder: Option<Recorder>,
    /// Which items have been reported, if the goal is a timed head.
    listing: Option<Listing>,
    slow: Option<Slow>,
}

impl QuerySpec {
    /// A query that is named after its goal, has no first or last tick, and is not recorded.
    pub fn new(query: Query, every: Duration) -> Self {
        let name = query.goal.clone().unwrap_or_default();
        Self {
            name,
            query,
            every,
            from: None,
            to: Time::MAX,
            starts: Interval::ALL,
            records: false,
            is_detached: false,
        }
    }
}

impl Watcher {
    /// Adds a standing query, and gives its id.
    pub fn watch(&mut self, kb: &mut KnowledgeBase, spec: QuerySpec) -> Result<usize> {
        query::fetch_assumptions(kb, &spec.query)?;
        let mut planned = self.provide(kb, |watcher, knowledge| {
            (Planned::new(&spec, knowledge, watcher.retention), Vec::new())
        })?;
        match &mut planned {
            Err(cause) if !cause.is_transient() || !self.is_live => return Err(cause.clone()),
            _ if spec.is_detached => {}
            Ok(planned) => {
                self.arrangement.check(&planned.plan.columns)?;
                kb.warnings.extend_from_slice(&planned.plan.warnings);
                kb.warnings.extend(planned.growth_warning().filter(|_| self.retention.is_none()));
            }
            Err(cause) => {
                kb.warnings.push(cause.clone().within("this query waits until the data brings the name"))
            }
        }
        let (id, next) = (self.next_id, spec.from.map(|from| from.ceil(spec.every)));
        let listing = spec.query.is_timed().then(|| Listing::new(&spec, !self.is_live));
        let mut standing = Standing {
            id,
            spec,
            next,
            planned,
            previous: Arc::default(),
            presented: None,
            recorder: None,
            listing,
            slow: None,
        };
        if let Some(remote) = kb.remote.as_mut().filter(|_| standing.spec.records) {
            let checkpoint = remote.database.reading(|database| database.progress(&standing.spec.name))?;
            standing.resume(checkpoint, &mut kb.knowledge)?;
        }
        if !standing.spec.is_detached {
            (self.planned_for, self.provided) = (None, None);
        }
        (self.next_id, kb.is_watched) = (id + 1, true);
        self.standing.push(standing);
        Ok(id)
    }

    /// Leaves recording, and the answers that were recorded, to another process.
    pub fn stop_recording(&mut self) {
        for standing in self.standing.iter_mut().filter(|standing| standing.recorder.is_some()) {
            (standing.recorder, standing.previous) = (None, Arc::default());
        }
    }

    /// Ends the standing queries that `goes` picks by id and name, and gives how many those were.
    pub fn unwatch(&mut self, kb: &mut KnowledgeBase, goes: impl Fn(usize, &str) -> bool) -> usize {
        self.follow_reload(&mut kb.knowledge);
        let count = self.standing.extract_if(.., |standing| goes(standing.id, &standing.spec.name)).count();
        if self.standing.is_empty() {
            (self.planned_for, self.shared, self.provided, self.view) = Default::default();
            (kb.knowledge.store.log.answered, kb.is_watched) = (None, false);
        }
        count
    }

    /// Gives a first tick to the standing queries that have none yet.
    pub fn start_ticks(&mut self, first: Time) {
        for standing in &mut self.standing {
            standing.next.get_or_insert(first.ceil(standing.spec.every));
        }
    }

    /// Leaves out the ticks in a gap, once they are next.
    pub fn skip_ticks(&mut self, gap: Interval) {
        for standing in &mut self.standing {
            let skipped = standing.next.filter(|next| (gap.start..gap.end).contains(next));
            standing.next = skipped.map(|_| gap.end.ceil(standing.spec.every)).or(standing.next);
        }
    }

    /// Gives the standing queries on timed heads one more tick, at the `end` of the recording or at their last tick,
    /// for the items that have not settled. False if there is no such query.
    pub fn end_recording(&mut self, end: Time) -> bool {
        let mut has_any = false;
        for standing in self.standing.iter_mut().filter(|standing| !standing.spec.is_detached) {
            let Some(listing) = standing.listing.as_mut().filter(|listing| !listing.is_ending) else {
                continue;
            };
            let last =
                standing.next.map_or(end, |next| next - standing.spec.every).max(end.min(standing.spec.to));
            (listing.is_ending, standing.next, standing.spec.to, has_any) = (true, Some(last), last, true);
        }
        has_any
    }

    pub fn next_tick(&self) -> Option<Time> {
        self.standing.iter().filter_map(Standing::due).min()
    }

    /// The next tick of each standing query.
    pub fn next_ticks(&self) -> Vec<Option<Time>> {
        self.standing.iter().map(|standing| standing.next).collect()
    }

    /// Whether there are standing queries, and all have had their last tick.
    pub fn is_finished(&self) -> bool {
        !self.standing.is_empty()
            && self.standing.iter().all(|standing| standing.next > Some(standing.spec.to))
    }

    /// Why a standing query has never been answered, if one has not.
    pub fn unanswered(&mut self, kb: &mut KnowledgeBase) -> Option<Diagnostic> {
        self.plan(&mut kb.knowledge);
        self.standing.iter().find_map(|standing| standing.planned.as_ref().err()).cloned()
    }
}

impl Standing {
    fn due(&self) -> Option<Time> {
        self.next.filter(|next| *next <= self.spec.to && !self.spec.is_detached && self.slow.is_none())
    }
}
