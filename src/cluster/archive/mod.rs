//! Goes through a recording on several processes. Each works out the items that end in its own share of the time.

mod files;
mod passes;
mod segments;

use std::sync::Arc;

use indicatif::ProgressBar;
use itertools::Itertools;

use self::passes::passes;
use self::segments::Segments;
use super::network::Plain;
use super::{Peers, require_equal_query};
use crate::diagnostic::Result;
use crate::eval::{Items, Timeline};
use crate::kb::{KnowledgeBase, Sources};
use crate::model::{Duration, HashMap, Interval, Time};
use crate::plan::{Plan, Reads, RelationId, StreamRead};
use crate::query::{self, Answer, Query, Settings, Watchdog};

/// All processes call each method together.
pub struct Archive {
    peers: Peers,
    segments: Segments,
}

/// What the passes over a recording for one query have in common.
struct Work<'w> {
    plan: &'w Plan,
    /// The instants that the query is answered for.
    nows: Interval,
    /// The items of all processes, for each head that a pass has finished.
    finished: HashMap<RelationId, Arc<Items>>,
    watchdog: &'w Watchdog<'w>,
}

impl Archive {
    /// Reads this process's files, or connects to the database.
    pub fn open(
        sources: &Sources,
        settings: &Settings,
        peers: &Peers,
        progress: &ProgressBar,
    ) -> Result<(Self, KnowledgeBase)> {
        let mut sources = sources.clone();
        sources.options.cancelled = peers.has_lost_one();
        let (mut kb, own) = files::open(&sources, settings.sees_all_facts(), peers, progress)?;
        kb.stop_following();
        Ok((Self { peers: peers.clone(), segments: Segments::new(own, &kb, peers)? }, kb))
    }

    /// As `query::answer`. Every process gets the whole answer.
    pub fn answer(&mut self, kb: &mut KnowledgeBase, query: &Query, settings: &Settings) -> Result<Answer> {
        require_equal_query((), query, &self.peers)?;
        self.peers.require_equal(
            "--from, --to, --at or --as-known",
            (settings.starts, settings.at, settings.delay),
        )?;
        let settings = &Settings { cancelled: self.peers.has_lost_one(), ..settings.clone() };
        if !settings.sees_all_facts() {
            return query::answer(kb, query, settings);
        }
        // A database may have grown between the starts of two processes.
        let extents = self.peers.all_gather_plain(kb.extent())?;
        extents.into_iter().for_each(|extent| kb.knowledge.store.widen_extent(extent));
        let watchdog = Watchdog::new(settings);
        let mut prepared = query::plan_once(kb, query, &watchdog)?;
        let (plan, nows) = (&prepared.plan, prepared.asked(settings));
        let (mut work, goal) = (
            Work { plan, nows, finished: HashMap::default(), watchdog: &watchdog },
            plan.goal_reads(nows, Duration::FOREVER),
        );
        let wanted: HashMap<_, _> = Timeline::for_answers(plan, nows).missing_streams(plan, &goal).collect();
        let span = wanted
            .values()
            .copied()
            .reduce(Interval::hull)
            .zip(kb.extent())
            .and_then(|(all, extent)| all.overlap(extent));
        let share = self.segments.share_of(span, self.peers.partition);
        for heads in passes(plan, &goal) {
            let own = heads.into_iter().filter_map(|id| Some((id, wanted.get(&id)?.clipped(share))));
            self.pass(kb, &mut work, own.collect(), share.start)?;
        }
        let timeline = self.work_out(kb, &work, &goal, Time::MIN)?;
        prepared.timeline = timeline;
        query::answer_prepared(kb, &prepared, &watchdog)
    }

    /// Finishes some heads, each given with the ends of this process's items, which lie from `start` on.
    fn pass(
        &mut self,
        kb: &mut KnowledgeBase,
        work: &mut Work,
        heads: Vec<(RelationId, Interval)>,
        start: Time,
    ) -> Result<()> {
        let own = heads.iter().filter(|(_, ends)| !ends.is_empty());
        let streams =
            own.map(|&(id, ends)| (id, StreamRead { ends, last: ends.end, carries: false })).collect();
        let asked = Reads { streams, ..Reads::default() };
        let timeline = self.work_out(kb, work, &asked, start - Duration::MICROSECOND)?;
        for (id, ends) in heads {
            let own = timeline.settled_in(id, ends).filter(|_| !ends.is_empty()).into_iter().flatten();
            let own = own.map(|items| (items.arguments, Plain(items.times))).collect_vec();
            let arity = work.plan.relation(id).arity;
            let (mut all, mut unfinished) = (Items::new(arity), Items::new(arity));
            // A run that crosses a seam ends in a later share, which has seen only its end.
            for share in self.peers.all_gather(own, &mut kb.knowledge.names)? {
                let parts = share
                    .into_iter()
                    .map(|(rows, Plain(times))| Items::of(rows, times).continuing(&unfinished));
                if let Some((ended, going_on)) = parts.collect_tuple() {
                    all.append(ended);
                    unfinished = going_on;
                }
            }
            work.finished.insert(id, Arc::new(all));
        }
        Ok(())
    }

    /// A timeline with what is `asked`, whose facts are fetched first. Whole runs are taken to start after `done`.
    fn work_out(
        &mut self,
        kb: &mut KnowledgeBase,
        work: &Work,
        asked: &Reads,
        done: Time,
    ) -> Result<Timeline> {
        let (plan, mut timeline) = (work.plan, Timeline::for_answers(work.plan, work.nows));
        for &id in &plan.timed {
            let (is_asked, nothing) =
                (asked.streams.contains_key(&id), Arc::new(Items::new(plan.relation(id).arity)));
            if work.finished.contains_key(&id) || plan.relation(id).has_whole_runs() && !is_asked {
                timeline.assume(id, nothing, Time::MAX);
            } else if plan.relation(id).has_whole_runs() && done.is_finite() {
                timeline.assume(id, nothing, done);
            } else if is_asked
                && plan.timed.iter().any(|reader| passes::heads_read(plan, *reader).contains(&id))
            {
                // Its items are worked out beyond the share too, and a joined one would lie across the seam.
                timeline.keep_apart(id);
            }
        }
        // The runs of a head that nothing here reads would only make more facts seem needed.
        for id in timeline.reads_after(plan, asked, done).streams.into_keys() {
            work.finished
                .get(&id)
                .into_iter()
                .for_each(|items| timeline.assume(id, items.clone(), Time::MAX));
        }
        self.segments.fetch(
            &timeline.reads_after(plan, asked, done).needs,
            &mut kb.knowledge,
            &self.peers,
        )?;
        work.watchdog.restart();
        let timeline = query::work_out(kb, plan, asked, (timeline, done), work.watchdog);
        work.watchdog.restart();
        timeline
    }
}
