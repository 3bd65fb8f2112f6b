//! Which tracks intersect which geometries, carried from tick to tick.
//!
//! A contact is kept with the edges that make it, and stands until one of those leaves its window. A new
//! contact needs a new edge. So a tick tests only the edges that tracks have gained, and the contacts that lapse.

use std::sync::Arc;

use itertools::Itertools;

use super::Guard;
use super::parallel::{self, in_stretches};
use crate::diagnostic::Result;
use crate::model::{Bounds, HashMap, HoldsNames, Interval, Name, Predicate, Shape, Time, Value};
use crate::spatial::{MAX_CHAIN, SpatialIndex, contact_until, tail_contact_until};

const GRAIN: usize = 512;
const GONE: u32 = u32::MAX;

/// It must be dropped when a fact arrives for an instant that it has seen.
#[derive(Default)]
pub struct Contacts {
    sides: [Side; 2],
    /// Sorted.
    pairs: Vec<Contact>,
}

#[derive(Clone, Copy)]
pub struct Contact {
    members: [u32; 2],
    /// It stands while each member's track starts by then.
    until: [Time; 2],
}

#[derive(Default)]
struct Side {
    members: Vec<Member>,
    /// Kept while no member grows, comes or goes.
    index: Option<SpatialIndex>,
}

struct Member {
    identity: Option<Identity>,
    /// Of a track; else of no time, at the start of time.
    span: Interval,
    /// Keeps the address in its identity from being used again.
    _shape: Option<Arc<Shape>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    Track(Predicate, Name),
    Address(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Growth {
    New,
    None,
    /// The edges from this instant on are new.
    Since(Time),
}

/// One side as it is now.
struct Change<'c> {
    geometries: &'c [Option<&'c Value>],
    growth: Vec<Growth>,
    /// For each earlier member, its place now.
    places: Vec<u32>,
}

impl Contact {
    pub fn members(&self) -> [usize; 2] {
        self.members.map(|member| member as usize)
    }

    /// `own` is on `side`.
    fn new(side: usize, (own, own_until): (usize, Time), (other, other_until): (usize, Time)) -> Self {
        let mut contact = Self { members: [own as u32, other as u32], until: [own_until, other_until] };
        contact.members.swap(0, side);
        contact.until.swap(0, side);
        contact
    }
}

impl Contacts {
    /// The pairs of these geometries that intersect. After an error it must be dropped.
    pub fn update(&mut self, geometries: [&[Option<&Value>]; 2], guard: &Guard) -> Result<&[Contact]> {
        let changes = [0, 1].map(|side| self.sides[side].update(geometries[side]));
        self.carry_over(&changes);
        let starts = self.first_pairs();
        let mut found = Vec::new();
        // The larger side probes first. If all of it is new, that settles everything.
        let larger = usize::from(geometries[1].len() > geometries[0].len());
        let all_are = |side: usize, growth| changes[side].growth.iter().all(|own| *own == growth);
        let probes = |side: &usize| {
            !all_are(*side, Growth::None) && (*side == larger || !all_are(larger, Growth::New))
        };
        let probers = [larger, 1 - larger].into_iter().filter(probes).collect_vec();
        for side in &probers {
            self.sides[1 - side].index.get_or_insert_with(|| changes[1 - side].index());
        }
        for side in probers {
            let (own, other) = (&changes[side], &changes[1 - side]);
            let Some(index) = &self.sides[1 - side].index else { continue };
            // Tracks are too large for the cache, unless neighbours probe one after another.
            let order = match &self.sides[side].index {
                Some(own_index) => own_index.in_curve_order().to_vec(),
                None => (0..own.growth.len()).collect(),
            };
            let is_known = |[left, right]: [u32; 2]| {
                let known = &self.pairs[starts[left as usize]..starts[left as usize + 1]];
                known.binary_search_by_key(&right, |contact| contact.members[1]).is_ok()
            };
            let probing = Probing { side, own, other, index, is_second: side != larger, is_known };
            for part in in_stretches(order.len(), GRAIN, &|places| probing.run(&order[places], guard)) {
                found.append(&mut part?);
            }
        }
        found.sort_unstable_by_key(|contact| contact.members);
        found.dedup_by_key(|contact| contact.members);
        self.insert(&found);
        guard.check(self.pairs.len()).map(|()| &self.pairs[..])
    }

    /// Whether tracks meet only other geometries here, and so are read only where they have grown.
    pub fn reads_only_tails(&self) -> bool {
        let is_track = |member: &Member| matches!(member.identity, Some(Identity::Track(..)));
        self.sides[0].members.iter().any(is_track) != self.sides[1].members.iter().any(is_track)
    }

    /// Keeps the contacts that stand, and tests those again that have lapsed.
    fn carry_over(&mut self, changes: &[Change; 2]) {
        let starts = self
            .sides
            .each_ref()
            .map(|side| side.members.iter().map(|member| member.span.start).collect_vec());
        self.pairs.retain_mut(|contact| {
            contact.members = [0, 1].map(|side| changes[side].places[contact.members[side] as usize]);
            let [left, right] = contact.members();
            if contact.members.contains(&GONE) {
                return false;
            }
            if starts[0][left] <= contact.until[0] && starts[1][right] <= contact.until[1] {
                return true;
            }
            let both = changes[0].geometries[left].zip(changes[1].geometries[right]);
            both.and_then(|(a, b)| contact_until(a, b)).map(|until| contact.until = until).is_some()
        });
        if !changes.iter().all(|change| change.places.iter().filter(|place| **place != GONE).is_sorted()) {
            self.pairs.sort_by_key(|contact| contact.members);
        }
    }

    /// For each member on the left, and once more for the end, where its pairs start.
    fn first_pairs(&self) -> Vec<usize> {
        let mut starts = vec![0; self.sides[0].members.len() + 1];
        self.pairs.iter().for_each(|contact| starts[contact.members[0] as usize] += 1);
        starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
        starts
    }

    /// `new` is sorted.
    fn insert(&mut self, new: &[Contact]) {
        let mut end = self.pairs.len();
        self.pairs.extend_from_slice(new);
        for (before, contact) in new.iter().enumerate().rev() {
            let place = self.pairs[..end].partition_point(|known| known.members < contact.members);
            self.pairs.copy_within(place..end, place + before + 1);
            (self.pairs[place + before], end) = (*contact, place);
        }
    }
}

impl Member {
    fn of(geometry: Option<&Value>) -> Self {
        let timeless = Self { identity: None, span: Interval::instant(Time::MIN), _shape: None };
        let Some(Value::Shape(shape)) = geometry else { return timeless };
        match shape.track() {
            Some(track) => Self {
                identity: Some(Identity::Track(track.predicate(), track.subject)),
                span: track.span,
                _shape: None,
            },
            None => {
                let identity = Some(Identity::Address(Arc::as_ptr(shape).addr()));
                Self { identity, _shape: Some(shape.clone()), ..timeless }
            }
        }
    }
}

impl Side {
    fn update<'c>(&mut self, geometries: &'c [Option<&'c Value>]) -> Change<'c> {
        let earlier =
            std::mem::replace(&mut self.members, geometries.iter().copied().map(Member::of).collect());
        let (mut places, mut by_identity, mut expected) = (vec![GONE; earlier.len()], None, 0);
        let mut find = |identity: Identity| {
            // Members mostly keep their order, so the table is seldom needed.
            let close = (expected..earlier.len().min(expected + 4))
                .find(|&old| earlier[old].identity == Some(identity));
            let table = || (0..earlier.len()).filter_map(|old| Some((earlier[old].identity?, old))).collect();
            let old =
                close.or_else(|| HashMap::get(by_identity.get_or_insert_with(table), &identity).copied())?;
            expected = old + 1;
            Some(old)
        };
        let mut grow = |(place, member): (u32, &Member)| {
            let Some(old) = member.identity.and_then(&mut find) else { return Growth::New };
            let (was, is) = (earlier[old].span, member.span);
            if places[old] != GONE || is.start < was.start || is.start > was.end || is.end < was.end {
                return Growth::New;
            }
            places[old] = place;
            if is.end == was.end { Growth::None } else { Growth::Since(was.end) }
        };
        let growth = (0..).zip(&self.members).map(&mut grow).collect_vec();
        let is_same = places.iter().copied().eq(0..growth.len() as u32)
            && growth.iter().all(|own| *own == Growth::None);
        self.index.take_if(|_| !is_same);
        Change { geometries, growth, places }
    }
}

impl Change<'_> {
    fn index(&self) -> SpatialIndex {
        let boxes = parallel::map(self.geometries.len(), GRAIN, |member| self.geometries[member]?.bounds());
        SpatialIndex::new(
            boxes.into_iter().enumerate().filter_map(|(member, bounds)| Some((member, bounds?))),
        )
    }
}

/// The search for what one side's new members and new edges meet.
struct Probing<'p, F> {
    side: usize,
    own: &'p Change<'p>,
    other: &'p Change<'p>,
    index: &'p SpatialIndex,
    /// Whether the other side's new members have met everything already.
    is_second: bool,
    is_known: F,
}

impl<F: Fn([u32; 2]) -> bool> Probing<'_, F> {
    fn run(&self, members: &[usize], guard: &Guard) -> Result<Vec<Contact>> {
        let mut found = Vec::new();
        for (count, &member) in members.iter().enumerate() {
            let Some(geometry) = self.own.geometries[member] else { continue };
            match (self.own.growth[member], geometry.as_track()) {
                (Growth::None, _) => {}
                (Growth::Since(time), Some(track)) => {
                    let tail = track.since(time);
                    for first in (0..tail.len() - 1).step_by(MAX_CHAIN - 1) {
                        self.probe_tail(
                            (member, time),
                            &tail[first..tail.len().min(first + MAX_CHAIN)],
                            &mut found,
                        );
                    }
                }
                _ => self.probe_whole(member, geometry, &mut found),
            }
            if count % 256 == 0 {
                guard.check(found.len())?;
            }
        }
        Ok(found)
    }

    fn probe_whole(&self, member: usize, geometry: &Value, found: &mut Vec<Contact>) {
        self.index.search(geometry.bounds().unwrap_or(Bounds::NOWHERE), |partner| {
            let other = self.other.geometries[partner]
                .filter(|_| !self.is_second || self.other.growth[partner] != Growth::New);
            if let Some([own_until, other_until]) = other.and_then(|other| contact_until(geometry, other)) {
                found.push(Contact::new(self.side, (member, own_until), (partner, other_until)));
            }
        });
    }

    fn probe_tail(&self, own: (usize, Time), tail: &[geo_types::Coord], found: &mut Vec<Contact>) {
        let bounds = Bounds::around(tail);
        self.index.search(bounds, |partner| {
            if self.other.growth[partner] != Growth::New
                && !(self.is_known)(Contact::new(self.side, own, (partner, Time::MIN)).members)
                && let Some(Value::Shape(shape)) = self.other.geometries[partner]
                && let Some(until) = tail_contact_until(tail, bounds, shape)
            {
                found.push(Contact::new(self.side, own, (partner, until)));
            }
        });
    }
}

impl HoldsNames for Contacts {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { sides, pairs: _ } = self;
        for Member { identity, span: _, _shape } in
            sides.iter().flat_map(|Side { members, index: _ }| members)
        {
            if let Some(Identity::Track(_, subject)) = identity {
                visit(*subject);
            }
        }
    }
}
