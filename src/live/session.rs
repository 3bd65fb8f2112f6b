//! The loop of live operation: take in what has come, hand it to memory and to the writer, fire the ticks that are due.

use std::time::Instant;

use super::backoff::Backoff;
use super::clock::{StreamClock, Timing};
use super::hub::{Event, MAX_PAYLOAD};
use super::progress::Progress;
use super::timestamp_filter::{Passed, TimestampFilter};
use super::{Endpoint, Hub, IngestMetrics, Process, Report, SharedProcess, Writer};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::WriteBatch;
use crate::model::{Crs, Duration, Findings, Interval, Time};
use crate::output::batch_text;
use crate::peers::Peers;
use crate::source::{Decoder, Payload, ReadOptions};
use crate::store::{Aside, Ingested};

/// A round waits this long for its first event, and lasts at least that long, so that small messages share one.
const WAIT: std::time::Duration = std::time::Duration::from_millis(20);
const SHORTEST_ROUND: std::time::Duration = std::time::Duration::from_millis(4);
const ROUND_BYTES: usize = 1 << 20;
/// Where the stream jumps further, the ticks after this much of the gap are left out.
const LONGEST_GAP: Duration = Duration::of_seconds(3600);
/// How long before the newest fact following a database starts.
const LEAD_IN: Duration = Duration::of_seconds(60);

pub struct Session {
    hub: Hub,
    decoders: Vec<Decoder>,
    timestamp_filter: TimestampFilter,
    crs: Option<Crs>,
    is_strict: bool,
    pub metrics: IngestMetrics,
    pub process: Option<SharedProcess>,
    pub writer: Option<Writer>,
    /// Whether the session goes on after its sources have ended.
    pub outlives_sources: bool,
    /// Whether the session has live sources. Without any, a database's commits advance the watermark.
    has_sources: bool,
    peers: Option<Peers>,
    opened: Instant,
    database: Backoff,
    /// The watermark that the writer has last been told.
    reached: Option<Time>,
    gap: Option<Interval>,
    /// The first tick, where a database gives the time.
    start: Option<Time>,
    has_started: bool,
    /// The last tick for which map matching was done ahead of time.
    anticipated: Option<Time>,
    open_sources: usize,
    /// What the audit has found so far. Each kind is told once.
    findings: Findings,
}

impl Session {
    pub fn new(
        hub: Hub,
        timing: Timing,
        options: &ReadOptions,
        crs: Option<Crs>,
        metrics: IngestMetrics,
    ) -> Result<Self> {
        let decoders =
            hub.sources.iter().map(|source| Decoder::new(options, matches!(source, Endpoint::Standard)));
        Ok(Self {
            decoders: decoders.collect::<Result<_>>()?,
            timestamp_filter: TimestampFilter::new(StreamClock::new(timing)),
            crs,
            is_strict: options.strict,
            metrics,
            process: None,
            writer: None,
            outlives_sources: false,
            has_sources: hub.sources.iter().any(|source| !matches!(source, Endpoint::Posted)),
            database: Backoff::new(hub.inlet.tell),
            reached: None,
            gap: None,
            start: None,
            peers: None,
            opened: Instant::now(),
            has_started: false,
            anticipated: None,
            open_sources: hub.sources.len(),
            findings: Findings::default(),
            hub,
        })
    }

    /// Makes this the session of one process of a cluster. Its sources count as those of all.
    pub fn among(mut self, peers: &Peers) -> Result<Self> {
        (self.has_sources, self.peers) = (peers.any(self.has_sources)?, Some(peers.clone()));
        Ok(self)
    }

    /// Runs until all sources have ended, the last tick has been fired or it is stopped. Whatever has been
    /// taken in is then written, after an error too.
    pub fn run(mut self, report: Report) -> Result<Option<Ingested>> {
        let outcome = self.rounds(report);
        self.hub.inlet.stop_taking();
        let written = self.writer.take().map(Writer::finish).transpose();
        self.metrics.sum_up(true);
        self.hub.close();
        outcome.and(written)
    }

    fn rounds(&mut self, report: Report) -> Result<()> {
        loop {
            let (started, is_stopping) = (Instant::now(), self.hub.inlet.is_stopping());
            let (is_drained, failure) = self.take_in()?;
            let has_ended = self.open_sources == 0 && self.has_sources && !self.outlives_sources;
            let is_last = has_ended || failure.is_some() || is_stopping && is_drained;
            let passed = self.timestamp_filter.take(Instant::now(), is_last);
            self.hand_on(passed)?;
            failure.map_or(Ok(()), Err)?;
            let progress = self.progress(is_drained.then_some(started), has_ended, is_last)?;
            if let Some(process) = self.process.clone() {
                self.fire(&process, &progress, is_drained, report)?;
                let is_over = progress.has_ended || process.lock().watcher.is_finished();
                if let Some(end) = progress.end.or(progress.time).filter(|_| is_over)
                    && process.lock().watcher.end_recording(end)
                {
                    self.fire(
                        &process,
                        &Progress { end: Some(end), has_ended: true, ..progress },
                        false,
                        report,
                    )?;
                }
                let mut process = process.lock();
                self.metrics.count(|counts| counts.late = process.kb.knowledge.store.log.late);
                if progress.has_ended && !process.watcher.has_pulls {
                    process.catch_up_with_peers()?;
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

    /// Gives whether nothing more is waiting, and the failure of a source.
    fn take_in(&mut self) -> Result<(bool, Option<Diagnostic>)> {
        let mut payloads: Vec<Vec<Payload>> = self.decoders.iter().map(|_| Vec::new()).collect();
        let (mut receipts, mut bytes, mut has_commit, mut failure) = (Vec::new(), 0, false, None);
        // On a cluster, the processes with sources set the pace.
        let is_led = self.peers.is_some() && self.has_sources && self.open_sources == 0;
        let mut next = self.hub.events.recv_timeout(if is_led { Default::default() } else { WAIT }).ok();
        while let Some(event) = next {
            match event {
                Event::Message { source, payload, receipt, .. } => {
                    bytes += payload.bytes.len();
                    payloads[source].push(payload);
                    receipts.extend(receipt);
                }
                Event::Ended => self.open_sources -= 1,
                Event::Failed(cause) => failure = Some(cause),
                Event::Stored => has_commit = true,
                Event::Stop => {}
            }
            next = (bytes < ROUND_BYTES).then(|| self.hub.events.try_recv().ok()).flatten();
        }
        let (now, mut aside) = (Instant::now(), Vec::new());
        for (source, payloads) in payloads.iter_mut().enumerate().filter(|(_, payloads)| !payloads.is_empty())
        {
            let (origin, count) = (self.hub.sources[source].to_string(), payloads.len());
            let is_text = matches!(self.hub.sources[source], Endpoint::Standard);
            let too_large = payloads
                .extract_if(.., |payload| !is_text && payload.bytes.len() > MAX_PAYLOAD)
                .map(|payload| {
                    let cause = Diagnostic::new(format!(
                        "a message is larger than {} MiB, which is the limit",
                        MAX_PAYLOAD >> 20
                    ));
                    (String::from_utf8_lossy(&payload.bytes[..1000]).into_owned(), cause)
                });
            let mut faults: Vec<_> = too_large.collect();
            let mut decoded = self.decoders[source].decode(payloads, &mut self.crs);
            faults.append(&mut decoded.faults);
            let found = std::mem::take(&mut decoded.batch.findings).within(&origin);
            self.findings.news(found).into_iter().for_each(self.hub.inlet.tell);
            if let Some((_, cause)) = faults.first().filter(|_| self.is_strict) {
                return Err(cause.clone().within(origin));
            }
            self.metrics.count(|counts| {
                (counts.messages, counts.unreadable) =
                    (counts.messages + count, counts.unreadable + faults.len());
                std::mem::take(&mut decoded.batch.skipped)
                    .into_iter()
                    .for_each(|(kind, more)| *counts.skipped.entry(kind).or_default() += more);
            });
            aside.extend(faults.into_iter().map(|(content, cause)| Aside {
                source: origin.clone(),
                reason: cause.to_string(),
                content,
            }));
            decoded.batch.origin = origin;
            self.timestamp_filter.add(decoded, now);
        }
        self.set_aside(aside)?;
        receipts.into_iter().for_each(|receipt| self.timestamp_filter.add_receipt(receipt, now));
        if has_commit {
            self.follow()?;
        }
        Ok((bytes < ROUND_BYTES, failure))
    }

    fn set_aside(&mut self, aside: Vec<Aside>) -> Result<()> {
        aside.iter().try_for_each(|input| self.metrics.set_aside(input))?;
        if let Some(writer) = self.writer.as_ref().filter(|_| !aside.is_empty()) {
            writer.send(WriteBatch { aside, ..WriteBatch::default() }, Vec::new());
        }
        Ok(())
    }

    fn follow(&mut self) -> Result<()> {
        let Some(shared) = &self.process else { return Ok(()) };
        let mut process = shared.lock();
        match process.kb.follow() {
            Ok(reached) => {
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

    fn hand_on(&mut self, Passed { mut accepted, aside, receipts, jumps }: Passed) -> Result<()> {
        let time = self.timestamp_filter.clock.agreed();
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
            process.receive(batches.clone())?;
            let long = jumps.into_iter().rfind(|jump| jump.start + LONGEST_GAP < jump.end);
            self.gap = long.map(|jump| Interval::new(jump.start + LONGEST_GAP, jump.end)).or(self.gap);
        }
        match &self.writer {
            Some(writer) if !batches.is_empty() || !receipts.is_empty() || time > self.reached => {
                self.reached = time;
                writer.send(
                    WriteBatch { batches, reached: time, crs: self.crs, ..WriteBatch::default() },
                    receipts,
                );
            }
            _ => receipts.into_iter().for_each(|receipt| receipt()),
        }
        Ok(())
    }

    /// This session's progress; on a cluster, that of all. A feed counts as quiet only until its queue was `drained`, since more may
    /// have come while this thread waited.
    fn progress(&mut self, drained: Option<Instant>, has_ended: bool, is_last: bool) -> Result<Progress> {
        let (clock, is_deaf) =
            (&self.timestamp_filter.clock, self.database.is_failing() && !self.has_sources);
        let drained = drained.filter(|_| !is_deaf);
        let own = Progress {
            time: drained.map_or(clock.agreed(), |then| clock.time(then)),
            is_quiet: has_ended || drained.is_some_and(|then| clock.is_quiet(self.opened, then)),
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
        let Some(peers) = &self.peers else { return Ok(own) };
        let all = Progress::of_all(&peers.all_gather_plain(own)?)?;
        self.crs = all.is_local.map(|is_local| if is_local { Crs::Local } else { Crs::Wgs84 });
        if all.is_stopping && !own.is_stopping {
            self.hub.inlet.stop();
        }
        Ok(all)
    }

    /// Fires the ticks that are due. A source that has ended is a recording, whose ticks go up to its last fact.
    fn fire(
        &mut self,
        shared: &SharedProcess,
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
        loop {
            progress.gap.into_iter().for_each(|gap| process.watcher.skip_ticks(gap));
            if process.watcher.next_tick().is_none_or(|tick| tick > last) {
                break;
            }
            let outcome = process.tick(&mut |mut update| {
                update.warnings.drain(..).for_each(tell);
                report(update)
            });
            process.kb.take_warnings().into_iter().for_each(tell);
            drop(process);
            match (outcome, &self.writer) {
                (Ok(recorded), Some(writer)) if !recorded.is_empty() => {
                    writer.send(
                        WriteBatch { recorded, reached: self.reached, ..WriteBatch::default() },
                        Vec::new(),
                    );
                }
                (Ok(_), _) => {}
                (Err(cause), _) if cause.is_transient() && !self.hub.inlet.is_stopping() => {
                    std::thread::sleep(self.database.failed(cause));
                    process = shared.lock();
                    continue;
                }
                (Err(cause), _) => return Err(cause),
            }
            self.metrics.count(|counts| counts.ticks += 1);
            (process, has_fired) = (shared.lock(), true);
            let has_outstayed = self.hub.inlet.has_outstayed();
            if self.peers.as_ref().map_or(Ok(has_outstayed), |peers| peers.any(has_outstayed))? {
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
