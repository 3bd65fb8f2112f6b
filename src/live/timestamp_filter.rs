//! Tells live facts that are far ahead of event time from a jump of the whole stream.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Instant;

use foldhash::fast::FixedState;
use itertools::Itertools;

use super::clock::{Claim, StreamClock, elapsed};
use super::hub::Receipt;
use crate::model::{Batch, Interval, Name, Time};
use crate::source::{Decoded, Unit};

/// The number of stations that suffices to give a stream its first time without waiting for more.
const QUORUM: usize = 5;
/// The most entries that may be held while they wait for a verdict.
const MAX_HELD: usize = 20_000;

pub struct TimestampFilter {
    pub clock: StreamClock,
    /// All entries since the first unit that was far ahead. The next claim that is not far ahead settles them.
    held: VecDeque<Entry>,
    /// The stations whose held units are far ahead.
    ahead: Vec<u64>,
    pub passed: Passed,
    /// The batch that was last copied from, and the number of each of its names in the accepted batch.
    known: Option<(Arc<Batch>, Vec<Option<Name>>)>,
}

enum Entry {
    Unit(Arc<Batch>, Unit, Option<Claim>),
    Receipt(Receipt),
}

/// The input that has had its verdict: accepted or set aside.
#[derive(Default)]
pub struct Passed {
    pub accepted: Batch,
    /// The units that are set aside, one batch each, with the unit's source as the origin.
    pub aside: Vec<Batch>,
    pub receipts: Vec<Receipt>,
    /// The intervals that the whole stream has jumped over.
    pub jumps: Vec<Interval>,
}

impl TimestampFilter {
    pub fn new(clock: StreamClock) -> Self {
        Self { clock, held: VecDeque::new(), ahead: Vec::new(), passed: Passed::default(), known: None }
    }

    pub fn add(&mut self, Decoded { batch, units, .. }: Decoded, now: Instant) {
        let batch = Arc::new(batch);
        for unit in units {
            let station = |name| FixedState::default().hash_one(batch.names.text(name));
            let claim = unit.claim.map(|(name, time)| Claim { station: station(name), time, heard: now });
            self.enter(Entry::Unit(batch.clone(), unit, claim), now);
        }
    }

    /// Adds a receipt, which passes the filter once all that came before it has passed.
    pub fn add_receipt(&mut self, receipt: Receipt, now: Instant) {
        self.enter(Entry::Receipt(receipt), now);
    }

    /// Takes all that has had its verdict. If `is_last` is set, all held entries are settled first.
    pub fn take(&mut self, now: Instant, is_last: bool) -> Passed {
        let has_waited = |claim: Claim| elapsed(claim.heard, now) >= self.clock.timing.idle;
        let is_due = is_last || self.claims().next().is_some_and(has_waited);
        while is_due && !self.held.is_empty() {
            self.settle_unopposed(now);
        }
        self.clock.update(now);
        self.known = None;
        std::mem::take(&mut self.passed)
    }

    fn claims(&self) -> impl Iterator<Item = Claim> + Clone {
        self.held.iter().filter_map(|entry| if let Entry::Unit(.., claim) = entry { *claim } else { None })
    }

    fn enter(&mut self, entry: Entry, now: Instant) {
        match &entry {
            Entry::Unit(.., Some(claim)) if !self.clock.admits(claim.time, now) => {
                self.ahead.extend((!self.ahead.contains(&claim.station)).then_some(claim.station));
                self.held.push_back(entry);
                let voters = self.clock.stations().count();
                let needed = if self.clock.agreed().is_none() { QUORUM } else { (voters / 2 + 1).max(2) };
                if self.ahead.len() >= needed && !self.keeps_real_time() {
                    self.jump(now);
                }
            }
            Entry::Unit(.., Some(_)) => {
                self.set_held_aside();
                self.pass(entry, true);
            }
            _ if self.held.is_empty() => self.pass(entry, true),
            _ => self.held.push_back(entry),
        }
        if self.held.len() >= MAX_HELD {
            self.settle_unopposed(now);
        }
    }

    /// Whether the stream agrees with this machine's clock. Such a stream cannot jump.
    fn keeps_real_time(&self) -> bool {
        self.clock.agreed().is_some_and(|time| self.is_real(time))
    }

    fn is_real(&self, time: Time) -> bool {
        (time.0 - Time::now().0).abs() <= self.clock.timing.max_ahead.0
    }

    /// Settles the held entries when no station that is on time has reported since. A single station still cannot move
    /// the stream away from the others.
    fn settle_unopposed(&mut self, now: Instant) {
        let is_alone = self.clock.stations().all(|station| self.ahead.contains(&station));
        if (is_alone || self.ahead.len() > 1) && !self.keeps_real_time() {
            self.jump(now)
        } else {
            self.set_held_aside()
        }
    }

    /// Moves the stream to the earliest held time that a second station or this machine's clock bears out, or else to
    /// the earliest held time.
    fn jump(&mut self, now: Instant) {
        let claims = self.claims().sorted_by_key(|claim| claim.time).collect_vec();
        let is_close = |(a, b): &(&Claim, &Claim)| {
            a.station != b.station && b.time <= a.time + self.clock.timing.max_ahead
        };
        let borne_out = claims.iter().tuple_windows().find(is_close).map(|(_, later)| later);
        let Some(base) =
            borne_out.or(claims.iter().find(|claim| self.is_real(claim.time))).or(claims.first())
        else {
            return;
        };
        let first = claims
            .iter()
            .find(|claim| claim.time + self.clock.timing.max_ahead >= base.time)
            .map_or(base.time, |claim| claim.time);
        self.passed.jumps.extend(self.clock.time(now).map(|before| Interval::new(before, first)));
        self.clock.reach(first, now);
        self.ahead.clear();
        std::mem::take(&mut self.held).into_iter().for_each(|entry| self.enter(entry, now));
    }

    fn set_held_aside(&mut self) {
        self.ahead.clear();
        while let Some(entry) = self.held.pop_front() {
            let is_accepted = !matches!(entry, Entry::Unit(.., Some(_)));
            self.pass(entry, is_accepted);
        }
    }

    fn pass(&mut self, entry: Entry, is_accepted: bool) {
        match entry {
            Entry::Receipt(receipt) => self.passed.receipts.push(receipt),
            Entry::Unit(batch, unit, claim) if is_accepted => {
                claim.into_iter().for_each(|claim| self.clock.observe(claim));
                self.known.take_if(|(known, _)| !Arc::ptr_eq(known, &batch));
                let (_, known) =
                    self.known.get_or_insert_with(|| (batch.clone(), vec![None; batch.names.len()]));
                copy(&batch, &unit, known, &mut self.passed.accepted);
            }
            Entry::Unit(batch, unit, _) => {
                let mut aside = Batch::new(&batch.origin);
                copy(&batch, &unit, &mut vec![None; batch.names.len()], &mut aside);
                self.passed.aside.push(aside);
            }
        }
    }
}

/// Copies a unit's facts between batches. `known` maps the names copied so far to their numbers in `to`.
fn copy(from: &Batch, unit: &Unit, known: &mut [Option<Name>], to: &mut Batch) {
    let mut add = |index: usize, to: &mut Batch| {
        // PostgreSQL's text has no NUL, and one name with it would stop every commit.
        let fact = to.adopt(&from.facts[index], |name, names| {
            *known[name.index()].get_or_insert_with(|| {
                names.intern(&from.names.text(name).replace('\0', "\u{fffd}"), from.names.is_iri(name))
            })
        });
        to.push(fact);
    };
    let mut next = unit.facts.start;
    for revision in from.revisions.iter().filter(|revision| unit.facts.contains(&revision.facts.start)) {
        (next..revision.facts.start).for_each(|index| add(index, to));
        to.revise(from.names.text(revision.owner), revision.rank, |to| {
            revision.facts.clone().for_each(|index| add(index, to))
        });
        next = revision.facts.end;
    }
    (next..unit.facts.end).for_each(|index| add(index, to));
}
