//! The loop of live operation: take in what has come, hand it to memory and to the writer, fire the ticks that are due.

use std::time::Instant;

use super::backoff::Backoff;
use super::clock::{StreamClock, Timing};
use super::outages::{FeedState, HEARTBEAT, Hold, Outages};
use super::progress::Progress;
use super::timestamp_filter::{Passed, TimestampFilter};
use super::{Endpoint, Hub, IngestMetrics, Process, Report, SharedProcess, Update, Writer};
use crate::cluster::{Dataflow, Peers};
use crate::diagnostic::Result;
use crate::kb::WriteBatch;
use crate::kb::recorded::Recorded;
use crate::model::{Crs, Duration, Findings, Interval, Time};
use crate::output::batch_text;
use crate::source::{Decoder, ReadOptions};
use crate::store::{Aside, Database, Ingested};

/// A round lasts at least so long, so that small messages share one.
const SHORTEST_ROUND: std::time::Duration = std::time::Duration::from_millis(4);
/// Where the stream jumps further, the ticks after this much of the gap are left out.
const LONGEST_GAP: Duration = Duration::of_seconds(3600);
/// How long before the newest fact following a database starts.
const LEAD_IN: Duration = Duration::of_seconds(60);

pub struct Session {
    pub(super) hub: Hub,
    pub(super) decoders: Vec<Decoder>,
    pub(super) timestamp_filter: TimestampFilter,
    pub(super) crs: Option<Crs>,
    pub(super) is_strict: bool,
    pub metrics: IngestMetrics,
    pub process: Option<SharedProcess>,
    pub writer: Option<Writer>,
    /// Whether the session goes on after its sources have ended.
    pub outlives_sources: bool,
    /// Whether the session has live sources. Without any, a database's commits advance the watermark.
    pub(super) has_sources: bool,
    pub(super) is_in_cluster: bool,
    opened: Instant,
    /// One for each of the hub's links or, without sources, for each that the database's writers have.
    pub(super) feeds: Vec<FeedState>,
    outages: Outages,
    hold: Hold,
    /// Event time as the ticks have last had it.
    shown: Option<Time>,
    /// When the writer has last been told of the feeds.
    heartbeat: Instant,
    database: Backoff,
    /// The watermark that the writer has last been told.
    reached: Option<Time>,
    gap: Option<Interval>,
    /// The first tick, where a database gives the time.
    start: Option<Time>,
    has_started: bool,
    /// The last tick for which map matching was done ahead of time.
    anticipated: Option<Time>,
    pub(super) open_sources: usize,
    /// What the audit has found so far. Each kind is told once.
    pub(super) findings: Findings,
}

impl Session {
    pub fn new(
        hub: Hub,
        timing: Timing,
        options: &ReadOptions,
        crs: Option<Crs>,
        metrics: IngestMetrics,
    ) -> Self {
        metrics.count(|counts| counts.crs = crs);
        Self {
            decoders: Vec::new(),
            timestamp_filter: TimestampFilter::new(StreamClock::new(timing)),
            crs,
            is_strict: options.strict,
            metrics,
            process: None,
            writer: None,
            outlives_sources: false,
            has_sources: false,
            database: Backoff::new(hub.inlet.tell),
            reached: None,
            gap: None,
            start: None,
            is_in_cluster: false,
            opened: Instant::now(),
            feeds: Vec::new(),
            outages: Outages::new(timing.max_outage, hub.inlet.tell),
            hold: Hold::NONE,
            shown: None,
            heartbeat: Instant::now(),
            has_started: false,
            anticipated: None,
            open_sources: 0,
            findings: Findings::default(),
            hub,
        }
    }

    /// Starts reading from sources. With a database, a broker keeps the `session`, and its backlog goes on from where
    /// `stored` says that an earlier run has ended.
    pub fn connect(
        &mut self,
        sources: &[Endpoint],
        options: &ReadOptions,
        session: Option<&str>,
        stored: &[FeedState],
    ) -> Result<()> {
        for source in sources {
            let (name, is_broker) = (source.to_string(), matches!(source, Endpoint::Mqtt(_)));
            let earlier =
                stored.iter().find(|feed| feed.source == name && feed.session.as_deref() == session);
            let mut decoder = Decoder::new(options, matches!(source, Endpoint::Standard))?;
            earlier.and_then(|feed| feed.reached).into_iter().for_each(|reached| decoder.resume(reached));
            self.decoders.push(decoder);
            self.hub.add(source.clone(), session, earlier.map_or(Time::MIN, |feed| feed.drained))?;
            if self.feeds.len() < self.hub.links.len() {
                let reached = earlier.and_then(|feed| feed.reached);
                self.feeds.push(FeedState {
                    session: session.map(String::from),
                    reached,
                    ..FeedState::new(name, is_broker)
                });
            }
            self.has_sources |= !matches!(source, Endpoint::Posted);
            self.open_sources += 1;
        }
        Ok(())
    }

    /// Runs until all sources have ended, the last tick has been fired or it is stopped. Whatever has been
    /// taken in is then written, after an error too. On a `cluster`, its sources count as those of all processes.
    pub fn run(mut self, cluster: Option<&mut Dataflow>, report: Report) -> Result<Option<Ingested>> {
        let outcome = self.rounds(cluster, report);
        self.hub.inlet.stop_taking();
        let written = self.writer.take().map(Writer::finish).transpose();
        self.metrics.sum_up(true);
        self.hub.close();
        outcome.and(written)
    }

    fn rounds(&mut self, mut cluster: Option<&mut Dataflow>, report: Report) -> Result<()> {
        let peers = cluster.as_ref().map(|dataflow| dataflow.peers.clone());
        if let Some(peers) = &peers {
            (self.has_sources, self.is_in_cluster) = (peers.any(self.has_sources)?, true);
        }
        self.process.iter().try_for_each(|process| process.lock().catch_up(cluster.as_deref_mut()))?;
        loop {
            let (started, is_stopping) = (Instant::now(), self.hub.inlet.is_stopping());
            let (is_drained, failure) = self.take_in()?;
            let has_ended = self.open_sources == 0 && self.has_sources && !self.outlives_sources;
            let is_last = has_ended || failure.is_some() || is_stopping && is_drained;
            let passed = self.timestamp_filter.take(Instant::now(), is_last);
            self.check_feeds(is_drained.then_some(started));
            self.hand_on(passed, is_last, peers.as_ref())?;
            failure.map_or(Ok(()), Err)?;
            let progress =
                self.progress(is_drained.then_some(started), has_ended, is_last, peers.as_ref())?;
            if let Some(process) = self.process.clone() {
                self.fire(&process, cluster.as_deref_mut(), &progress, is_drained, report)?;
                let is_over = progress.has_ended || process.lock().watcher.is_finished();
                if let Some(end) = progress.end.or(progress.time).filter(|_| is_over)
                    && process.lock().watcher.end_recording(end)
                {
                    self.fire(
                        &process,
                        cluster.as_deref_mut(),
                        &Progress { end: Some(end), has_ended: true, ..progress },
                        false,
                        report,
                    )?;
                }
                let mut process = process.lock();
                self.metrics.count(|counts| counts.late = process.kb.knowledge.store.log.late);
                if progress.has_ended && !process.watcher.has_pulls {
                    process.catch_up(cluster)?;
                    let Process { kb, watcher } = &mut *process;
                    return watcher.unanswered(kb).map_or(Ok(()), Err);
                } else if process.watcher.is_finished() && !process.watcher.has_pulls {
                    return Ok(());
                }
            }
            if progress.is_last {
                return Ok(());
            }
            self.metrics.sum_up(false);
            if is_drained {
                std::thread::sleep(SHORTEST_ROUND.saturating_sub(started.elapsed()));
            }
        }
    }

    pub(super) fn set_aside(&mut self, aside: Vec<Aside>) -> Result<()> {
        aside.iter().try_for_each(|input| self.metrics.set_aside(input))?;
        if let Some(writer) = self.writer.as_ref().filter(|_| !aside.is_empty()) {
            writer.send(WriteBatch { aside, ..WriteBatch::default() }, Vec::new());
        }
        Ok(())
    }

    pub(super) fn follow(&mut self) -> Result<()> {
        let Some(shared) = &self.process else { return Ok(()) };
        let mut process = shared.lock();
        // What a writer says of its feeds must not be newer than the facts.
        let stored = process
            .kb
            .remote
            .as_mut()
            .filter(|_| !self.has_sources)
            .map(|remote| remote.database.reading(Database::feeds));
        match stored.transpose().and_then(|stored| Ok((stored, process.kb.follow()?))) {
            Ok((stored, reached)) => {
                stored.into_iter().for_each(|stored| {
                    self.feeds = stored.into_iter().filter_map(FeedState::of_stored).collect()
                });
                if self.database.is_failing() {
                    self.timestamp_filter.clock.resume(Instant::now());
                }
                self.database.succeeded("PostgreSQL");
                self.crs = self.crs.or(process.kb.crs());
                if let Some((reached, stored)) =
                    reached.zip(process.kb.extent()).filter(|_| !self.has_sources)
                {
                    if Some(reached) > self.timestamp_filter.clock.agreed() {
                        self.metrics.count(|counts| counts.heard = Some(Instant::now()));
                    }
                    match self.timestamp_filter.clock.agreed() {
                        None => self.start = Some(stored.start.max(reached - LEAD_IN)),
                        Some(known) => self.gap = process.kb.gap_after(known, LONGEST_GAP).or(self.gap),
                    }
                    self.timestamp_filter.clock.reach(reached, Instant::now());
                }
            }
            Err(cause) if cause.is_transient() => _ = self.database.failed(cause),
            Err(cause) => return Err(cause),
        }
        Ok(())
    }

    /// `emptied` is when the queue was last empty, if that was in this round.
    fn check_feeds(&mut self, emptied: Option<Instant>) {
        let clock = &self.timestamp_filter.clock;
        for (feed, (_, link)) in self.feeds.iter_mut().zip(&self.hub.links) {
            feed.update(link, clock, self.shown, emptied);
        }
        self.hold = self.outages.hold(&self.feeds, clock.agreed());
        self.metrics.count(|counts| {
            counts.feeds.clone_from(&self.feeds);
            counts.crs = self.crs;
        });
    }

    fn hand_on(
        &mut self,
        Passed { mut accepted, aside, receipts, jumps }: Passed,
        is_last: bool,
        peers: Option<&Peers>,
    ) -> Result<()> {
        let time = self.timestamp_filter.clock.agreed().map(|time| time.min(self.hold.time));
        self.metrics.count(|counts| {
            counts.heard = (accepted.len() > 0).then(Instant::now).or(counts.heard);
            (counts.facts, counts.ahead) = (
                counts.facts + accepted.len(),
                counts.ahead + aside.iter().map(|batch| batch.len()).sum::<usize>(),
            );
        });
        let reason = format!("far ahead of the stream's time, which is {}", time.unwrap_or_default());
        self.set_aside(
            aside
                .into_iter()
                .map(|batch| Aside {
                    source: batch.origin.clone(),
                    reason: reason.clone(),
                    content: batch_text(batch),
                })
                .collect(),
        )?;
        // One name that fits two IRIs must not stop the stream.
        (accepted.crs, accepted.words_are_text) = (self.crs.map(|crs| (crs, 0)), true);
        let batches = Vec::from_iter((accepted.len() > 0).then_some(accepted));
        if let Some(process) = &self.process {
            let mut process = process.lock();
            process.receive(batches.clone(), peers)?;
            let long = jumps.into_iter().rfind(|jump| jump.start + LONGEST_GAP < jump.end);
            self.gap = long.map(|jump| Interval::new(jump.start + LONGEST_GAP, jump.end)).or(self.gap);
        }
        let mut feeds = Vec::new();
        if !self.hub.links.is_empty() && (is_last || self.heartbeat.elapsed() >= HEARTBEAT) {
            self.feeds.iter_mut().filter(|_| is_last).for_each(FeedState::stop);
            feeds.extend(
                self.feeds
                    .iter()
                    .filter_map(|feed| Some((feed.source.clone(), serde_json::to_string(feed).ok()?))),
            );
            self.heartbeat = Instant::now();
        }
        match &self.writer {
            Some(writer)
                if !batches.is_empty()
                    || !receipts.is_empty()
                    || !feeds.is_empty()
                    || time > self.reached =>
            {
                self.reached = time;
                writer.send(
                    WriteBatch { batches, reached: time, crs: self.crs, feeds, ..WriteBatch::default() },
                    receipts,
                );
            }
            _ => receipts.into_iter().for_each(|receipt| receipt()),
        }
        Ok(())
    }

    /// This session's progress; on a cluster, that of all. A feed counts as quiet only until its queue was `drained`, since more may
    /// have come while this thread waited.
    fn progress(
        &mut self,
        drained: Option<Instant>,
        has_ended: bool,
        is_last: bool,
        peers: Option<&Peers>,
    ) -> Result<Progress> {
        let (clock, is_deaf) =
            (&self.timestamp_filter.clock, self.database.is_failing() && !self.has_sources);
        let drained = drained.filter(|_| !is_deaf);
        let silence = drained.map_or(Duration::ZERO, |then| clock.silence(then)).min(self.hold.silence);
        self.shown = clock.time_after(silence).map(|time| time.min(self.hold.time));
        let is_held = self.hold.time.is_finite();
        let own = Progress {
            time: self.shown,
            is_quiet: has_ended || !is_held && drained.is_some_and(|then| clock.is_quiet(self.opened, then)),
            earliest: clock.earliest,
            start: self.start.take(),
            end: self
                .process
                .as_ref()
                .filter(|_| has_ended)
                .and_then(|process| Some(process.lock().kb.extent()?.end)),
            gap: self.gap,
            is_local: self.crs.map(|crs| crs == Crs::Local),
            is_stopping: self.hub.inlet.is_stopping(),
            has_ended,
            is_last,
        };
        let Some(peers) = peers else { return Ok(own) };
        let all = Progress::of_all(&peers.all_gather_plain(own)?)?;
        self.crs = all.is_local.map(|is_local| if is_local { Crs::Local } else { Crs::Wgs84 });
        if all.is_stopping && !own.is_stopping {
            self.hub.inlet.stop();
        }
        Ok(all)
    }

    fn record(&self, recorded: Vec<Recorded>) {
        if let Some(writer) = self.writer.as_ref().filter(|_| !recorded.is_empty()) {
            writer.send(WriteBatch { recorded, reached: self.reached, ..WriteBatch::default() }, Vec::new());
        }
    }

    /// Fires the ticks that are due. A source that has ended is a recording, whose ticks go up to its last fact.
    fn fire(
        &mut self,
        shared: &SharedProcess,
        mut cluster: Option<&mut Dataflow>,
        progress: &Progress,
        is_drained: bool,
        report: Report,
    ) -> Result<()> {
        let (mut process, tell) = (shared.lock(), self.hub.inlet.tell);
        self.crs.into_iter().for_each(|crs| process.kb.set_crs(crs));
        progress.start.into_iter().for_each(|start| process.watcher.start_ticks(start));
        let Some(time) = progress.time else { return Ok(()) };
        let watermark = time
            - self.timestamp_filter.clock.timing.lateness
            - process.watcher.settings.delay
            - Duration::MICROSECOND;
        let last = progress.end.filter(|_| progress.has_ended).map_or(watermark, |end| watermark.max(end));
        self.metrics.count(|counts| counts.watermark = Some(watermark));
        // The first fact may be out of order too. A query that comes later starts at once.
        if self.has_started || progress.earliest.is_none_or(|first| first <= last) {
            process.watcher.start_ticks(progress.earliest.filter(|_| !self.has_started).unwrap_or(watermark));
            self.has_started = true;
        }
        let mut has_fired = false;
        let mut report = |mut update: Update| {
            update.warnings.drain(..).for_each(tell);
            report(update)
        };
        match process.tick_slow(last, &mut report) {
            Ok(recorded) => self.record(recorded),
            Err(cause) if cause.is_transient() => _ = self.database.failed(cause),
            Err(cause) => return Err(cause),
        }
        process.kb.take_warnings().into_iter().for_each(tell);
        loop {
            progress.gap.into_iter().for_each(|gap| process.watcher.skip_ticks(gap));
            let Some(next) = process.watcher.next_tick().filter(|tick| *tick <= last) else { break };
            let before_gap =
                progress.gap.filter(|gap| next < gap.start).map(|gap| gap.start - Duration::MICROSECOND);
            let (until, mut recorded) = (last.min(before_gap.unwrap_or(last)), Vec::new());
            let outcome = process.tick_on(cluster.as_deref_mut(), until, &mut report, &mut recorded);
            process.kb.take_warnings().into_iter().for_each(tell);
            drop(process);
            self.record(recorded);
            match outcome {
                Ok(ticks) => self.metrics.count(|counts| counts.ticks += ticks),
                Err(cause) if cause.is_transient() && !self.hub.inlet.is_stopping() => {
                    std::thread::sleep(self.database.failed(cause));
                    process = shared.lock();
                    continue;
                }
                Err(cause) => return Err(cause),
            }
            (process, has_fired) = (shared.lock(), true);
            let has_outstayed = self.hub.inlet.has_outstayed();
            if cluster.as_ref().map_or(Ok(has_outstayed), |dataflow| dataflow.peers.any(has_outstayed))? {
                break;
            }
        }
        let Process { kb, watcher } = &mut *process;
        watcher.evict(kb, watermark);
        // Most of a tick's facts are in long before the lateness is over.
        let soon = watermark + Duration(self.timestamp_filter.clock.timing.lateness.0 / 4 * 3);
        let next = watcher.next_tick().filter(|tick| *tick <= soon && self.anticipated != Some(*tick));
        if is_drained && (has_fired || next.is_some()) {
            self.anticipated = next.filter(|_| !has_fired);
            watcher.work_ahead(&mut kb.knowledge, self.anticipated);
        }
        Ok(())
    }
}
