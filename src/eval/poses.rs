//! Where each road user is at `now`, which way it faces, and how fast it goes.

use std::sync::{Mutex, OnceLock, PoisonError};

use geo_types::Coord;
use itertools::Itertools;

use super::scan::{has_name, item_order, series, subjects_in, tables};
use super::{Context, Moment};
use crate::model::{Duration, HashMap, Interval, Name, Time, Value};
use crate::plan::{BuiltinSources, Members, POSE_MEMORY};
use crate::spatial::{Frame, HEADING_BASE, Pose, direction_of, norm};

/// A road user whose last position is older is no longer there.
const FRESH: Duration = Duration::of_seconds(2);
/// Length and width in metres, where neither facts nor a class give them.
const CAR_SIZE: [f64; 2] = [4.5, 1.8];

type Locations = HashMap<(Name, Time), Option<Location>>;

/// Each is worked out when it is first asked for.
#[derive(Default)]
pub struct Poses {
    own: OnceLock<HashMap<Name, OnceLock<Option<Location>>>>,
    /// Where rows have instants of their own, each pose by its road user and its instant.
    by_instant: Option<Mutex<Locations>>,
}

#[derive(Clone, Copy)]
pub struct Location {
    pub position: Coord,
    /// `None` if it reports no heading and has not moved.
    pub pose: Option<Pose>,
}

impl Poses {
    pub fn across_instants() -> Self {
        Self { by_instant: Some(Mutex::default()), ..Self::default() }
    }

    pub fn of(
        &self,
        name: Name,
        sources: &BuiltinSources,
        context: &Context,
        moment: Moment,
    ) -> Option<Location> {
        if let Some(known) = &self.by_instant {
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            return *known
                .entry((name, moment.now))
                .or_insert_with(|| Reader { name, context, moment }.location(sources));
        }
        let recent = Interval::new(moment.now - FRESH, moment.past());
        let present = self.own.get_or_init(|| {
            let fixed = tables(&sources.pos.tables, context.snapshot)
                .flat_map(|(table, _)| table.lasting.iter().map(|fact| fact.subject));
            subjects_in(&sources.pos, context.snapshot, recent, None)
                .into_iter()
                .chain(fixed)
                .map(|name| (name, OnceLock::new()))
                .collect()
        });
        *present.get(&name)?.get_or_init(|| Reader { name, context, moment }.location(sources))
    }
}

struct Reader<'r> {
    name: Name,
    context: &'r Context<'r>,
    moment: Moment,
}

impl Reader<'_> {
    /// The last item within `age`, or else a static or interval fact that holds now.
    fn latest(&self, members: &Members, age: Duration) -> Option<(Time, Value)> {
        let (window, now) =
            (Interval::new(self.moment.now - age, self.moment.past()), Interval::instant(self.moment.past()));
        let tables = tables(&members.tables, self.context.snapshot);
        let order = item_order(self.context.names);
        let last = tables
            .clone()
            .filter_map(|(table, side)| table.last_in(side, self.name, window))
            .flat_map(|run| run.items())
            .max_by(order);
        last.or_else(|| {
            let wanted = [self.name];
            let lasting = tables.flat_map(|(table, side)| table.lasting_for(side, Some(&wanted)));
            lasting
                .filter(|(name, _, validity)| *name == self.name && validity.span().overlap(now).is_some())
                .map(|(_, value, _)| (self.moment.now, value))
                .max_by(order)
        })
    }

    fn number(&self, members: &Members, age: Duration) -> Option<f64> {
        self.latest(members, age)?.1.number()
    }

    /// The length and width that its class gives.
    fn usual_size(&self, sources: &BuiltinSources) -> [f64; 2] {
        let is_of =
            |class: &Members| has_name(&class.tables, self.context.snapshot, self.moment.past(), self.name);
        sources.sized_classes.iter().rfind(|(class, _)| is_of(class)).map_or(CAR_SIZE, |(_, size)| *size)
    }

    fn location(&self, sources: &BuiltinSources) -> Option<Location> {
        let (time, Value::Point(position)) = self.latest(&sources.pos, FRESH)? else { return None };
        let frame = Frame::at(self.context.crs(), position);
        // Seconds before the last position, and the way from there to it; the latest first.
        let track = |length: Duration| {
            let items = series(
                &sources.pos,
                self.context,
                self.name,
                Interval::new(
                    (time - length).max(self.moment.now - POSE_MEMORY),
                    time - Duration::MICROSECOND,
                ),
            );
            items
                .into_iter()
                .rev()
                .filter_map(|(then, value)| {
                    Some(((time - then).seconds(), -frame.project(*value.vertices().first()?)))
                })
                .collect_vec()
        };
        let moved = |length| {
            track(length)
                .into_iter()
                .map(|(_, way)| way)
                .find(|way| norm(*way) >= HEADING_BASE)
                .map(|way| way / norm(way))
        };
        let facing = self
            .number(&sources.heading, POSE_MEMORY)
            .map(direction_of)
            .or_else(|| moved(FRESH))
            .or_else(|| moved(POSE_MEMORY));
        let measured = || {
            track(FRESH)
                .into_iter()
                .find_or_last(|(seconds, _)| *seconds >= 0.5)
                .map_or(0.0, |(seconds, way)| norm(way) / seconds)
        };
        let pose = facing.map(|facing| {
            let speed = self.number(&sources.speed, FRESH).map_or_else(measured, |kmh| kmh / 3.6);
            let (length, width) =
                (self.number(&sources.length, POSE_MEMORY), self.number(&sources.width, POSE_MEMORY));
            let usual = if length.and(width).is_some() { CAR_SIZE } else { self.usual_size(sources) };
            // Samples of different road users are not simultaneous, so each is carried on to now.
            let front = frame.unproject(facing * speed.clamp(-1e3, 1e3) * (self.moment.now - time).seconds());
            Pose {
                front,
                facing,
                speed,
                length: length.unwrap_or(usual[0]),
                width: width.unwrap_or(usual[1]),
            }
        });
        Some(Location { position: pose.map_or(position, |pose| pose.front), pose })
    }
}
