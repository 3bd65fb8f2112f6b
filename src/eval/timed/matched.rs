//! The lanes of each track, as all timed rules read them. A track is matched when it is first asked for, and then
//! only extended.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use crate::eval::Context;
use crate::eval::map_context::MapContext;
use crate::eval::scan::tables;
use crate::eval::window::extend_trellis;
use crate::model::{Duration, HashMap, HoldsNames, Interval, Name, Time};
use crate::plan::{MATCH_WARM_UP, Matching};
use crate::spatial::{BestPath, MAX_GAP, STEADY, Trellis};

#[derive(Default)]
pub struct MatchedTracks(Mutex<HashMap<(Name, Matching), SharedTrack>>);

type SharedTrack = Arc<Mutex<MatchedTrack>>;

struct MatchedTrack {
    trellis: Trellis,
    /// The instants whose samples the forward pass has had.
    passed: Interval,
    /// The instants whose lanes are fixed. They end where a block ends.
    fixed: Interval,
    /// Each sample's lane in `fixed`, and the entry into each lane, in time order.
    lanes: Vec<(Time, Name)>,
    /// The same, with each stay from its first item to its last.
    stays: Vec<(Interval, Name)>,
}

/// One step's view of the matched tracks.
pub struct LaneReader<'r> {
    pub map: &'r MapContext,
    pub context: &'r Context<'r>,
    pub matching: Matching,
    pub known: Time,
    /// No lane before this is read, so a track that is new starts a warm-up earlier.
    pub first: Time,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl MatchedTracks {
    /// No lane before `first` will be read any more.
    pub fn forget_before(&self, first: Time) {
        let cut = first - MAX_GAP;
        lock(&self.0).retain(|_, track| {
            let mut track = lock(track);
            let old = track.lanes.partition_point(|(time, _)| *time < cut.min(track.fixed.end));
            if 2 * old > track.lanes.len() {
                track.lanes.drain(..old);
                track.stays.retain(|(during, _)| during.end >= cut);
                track.fixed.start = track.fixed.start.max(cut);
            }
            track.passed.end >= first - MATCH_WARM_UP
        });
    }
}

impl HoldsNames for MatchedTracks {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        // The lanes' own names are in the store for as long as the map that has these tracks lasts.
        lock(&self.0).keys().for_each(|(subject, _)| visit(*subject));
    }
}

impl MatchedTrack {
    /// Whether it can be extended over `span`, and that is less work than to match anew from `start`.
    fn reaches(&self, span: Interval, start: Time) -> bool {
        self.fixed.start <= span.start && start <= self.passed.end + Duration::MICROSECOND
    }

    fn add(&mut self, time: Time, lane: Name) {
        self.lanes.push((time, lane));
        match self.stays.last_mut() {
            Some((during, last)) if *last == lane && time - during.end <= STEADY => during.end = time,
            _ => self.stays.push((Interval::instant(time), lane)),
        }
    }

    fn starting_at(start: Time) -> Self {
        let nothing = Interval::new(start, start - Duration::MICROSECOND);
        Self {
            trellis: Trellis::default(),
            passed: nothing,
            fixed: nothing,
            lanes: Vec::new(),
            stays: Vec::new(),
        }
    }
}

impl LaneReader<'_> {
    /// Gives `read` the lanes of a subject in `span`.
    pub fn lanes<T>(&self, subject: Name, span: Interval, read: impl FnOnce(&[(Time, Name)]) -> T) -> T {
        self.read(subject, span, |track, span, tail| {
            let lanes = &track.lanes[..track.lanes.partition_point(|(time, _)| *time <= span.end)];
            let fixed = &lanes[lanes.partition_point(|(time, _)| *time < span.start)..];
            let Some(tail) = tail else { return read(fixed) };
            let guessed = self.decode(&mut track.trellis, tail, self.known).within(tail).into_iter();
            let guessed = guessed.map(|(time, lane, _)| (time, self.name_of(lane)));
            read(&fixed.iter().copied().chain(guessed).collect_vec())
        })
    }

    /// The stays of a subject, cut to `span`. One may come in two parts.
    pub fn stays(&self, subject: Name, span: Interval) -> Vec<(Interval, Name)> {
        self.read(subject, span, |track, span, tail| {
            let later = &track.stays[track.stays.partition_point(|(during, _)| during.end < span.start)..];
            let mut stays =
                later.iter().map_while(|(during, lane)| Some((during.overlap(span)?, *lane))).collect_vec();
            if let Some(tail) = tail {
                let guessed = self.decode(&mut track.trellis, tail, self.known).stays(tail).into_iter();
                stays.extend(guessed.map(|(during, lane)| (during, self.name_of(lane))));
            }
            stays
        })
    }

    /// Gives `read` the track, the known part of `span`, and the tail of that whose lanes are not fixed yet.
    fn read<T>(
        &self,
        subject: Name,
        span: Interval,
        read: impl FnOnce(&mut MatchedTrack, Interval, Option<Interval>) -> T,
    ) -> T {
        let (start, span) = (self.start_for(span), Interval::new(span.start, span.end.min(self.known)));
        let (new, shared) = (|| MatchedTrack::starting_at(start), self.track(subject, start));
        let (mut kept, mut earlier) = (lock(&shared), None);
        if !kept.reaches(span, start) {
            *kept = new();
        }
        // A pulse of the past must not see what has been fixed with later knowledge.
        let is_ahead = self.known < kept.passed.end && self.last_known_for(span.end) > self.known;
        let track = if is_ahead { earlier.insert(new()) } else { &mut *kept };
        self.extend(track, subject, span.end);
        let tail = span.overlap(Interval::new(track.fixed.end + Duration::MICROSECOND, Time::MAX));
        read(track, span, tail)
    }

    fn name_of(&self, lane: usize) -> Name {
        self.map.lanes(self.context).lanes[lane].name
    }

    /// Matches a track for `span`, unless another thread has it. Threads that need the same tracks thus share the work,
    /// where each would otherwise wait for the other at every track.
    pub fn match_if_free(&self, subject: Name, span: Interval) {
        let start = self.start_for(span);
        if !self.known.is_finite()
            && let Ok(mut track) = self.track(subject, start).try_lock()
            && track.reaches(span, start)
        {
            self.extend(&mut track, subject, span.end);
        }
    }

    /// Where the matching of a new track starts.
    fn start_for(&self, span: Interval) -> Time {
        (self.first.min(span.start) - MATCH_WARM_UP).floor(self.matching.block).max(Time::MIN)
    }

    fn track(&self, subject: Name, start: Time) -> SharedTrack {
        let new = || Arc::new(MatchedTrack::starting_at(start).into());
        lock(&self.map.matched.0).entry((subject, self.matching)).or_insert_with(new).clone()
    }

    /// Up to when the track is known to the block that holds `time`.
    fn last_known_for(&self, time: Time) -> Time {
        time.floor(self.matching.block) + self.matching.reach()
    }

    /// Fixes the lanes up to `until`, as far as enough is known, and takes the forward pass over the rest.
    fn extend(&self, track: &mut MatchedTrack, subject: Name, until: Time) {
        while track.fixed.end < until {
            let next = track.fixed.end + Duration::MICROSECOND;
            if self.last_known_for(next) > self.known && track.passed.end >= self.known {
                return;
            }
            // A lane can be entered up to one step before the next sample.
            let sample = self
                .next_sample(subject, next)
                .map(|time| (time - MAX_GAP).floor(self.matching.block).max(next));
            let start = sample.unwrap_or(Time::MAX).min(until.floor(self.matching.block)).max(next);
            let last_known = self.last_known_for(start);
            self.pass_forward(track, subject, start, last_known.min(self.known));
            if last_known > self.known {
                return;
            }
            let block = Interval::new(start, start + self.matching.block - Duration::MICROSECOND);
            for (time, lane, _) in self.decode(&mut track.trellis, block, last_known).within(block) {
                track.add(time, self.name_of(lane));
            }
            track.fixed.end = block.end;
            match track.trellis.last_time() {
                Some(last) if last + MAX_GAP < block.end => track.trellis = Trellis::default(),
                _ => track.trellis.forget_before(block.end - MAX_GAP),
            }
        }
    }

    /// An empty trellis begins at `start`.
    fn pass_forward(&self, track: &mut MatchedTrack, subject: Name, start: Time, known: Time) {
        if track.passed.end < known {
            let first = track
                .trellis
                .last_time()
                .map_or(start.max(track.passed.start), |last| last + Duration::MICROSECOND);
            extend_trellis(&mut track.trellis, subject, Interval::new(first, known), self.map, self.context);
            track.passed.end = known;
        }
    }

    fn decode<'t>(&self, trellis: &'t mut Trellis, span: Interval, known: Time) -> &'t BestPath {
        trellis.decode(self.map.lanes(self.context), span.start, known)
    }

    fn next_sample(&self, subject: Name, from: Time) -> Option<Time> {
        let firsts = tables(&self.map.sources.pos.tables, self.context.snapshot)
            .filter_map(|(table, side)| table.runs_of(side, subject, Interval::new(from, Time::MAX)).next());
        firsts.map(|run| run.time(0)).min()
    }
}
