//! Windows: streams are cut into bags of items, one for each group, and the bags into rows.

mod aggregate;
mod bag;
mod events;
mod facts;
mod force;
mod lanes;
mod matcher;
mod predict;
mod pulses;
mod shared;
mod streams;
pub mod summarised;
mod summary;

use itertools::Itertools;

pub use self::bag::{Bag, Item};
pub use self::events::{EventGraph, GraphWindow};
pub use self::force::items_in_force;
pub use self::lanes::{
    emit_lanes, items_of_stays, lanes_read, on_lane, reads_only_stays, routes, routes_from,
};
pub use self::matcher::{Trellises, extend_trellis};
pub use self::pulses::{hold_answers, summarise_answers};
pub use self::shared::SharedWindows;
use self::streams::Streams;
pub use self::summary::emit;
use super::expression::Scope;
use super::{Context, Guard, Moment, Rows};
use crate::diagnostic::Result;
use crate::model::{Interval, Name, Time, Value};
use crate::plan::{Atom, Members, Source, Summary, Term, Window};
use crate::spatial::{SpatialIndex, visits};

/// One reading of a windowed atom.
#[derive(Clone, Copy)]
pub struct WindowRead<'r> {
    pub atom: &'r Atom,
    pub window: &'r Window,
    /// `now`, or the instant of `[at t]`.
    pub origin: Time,
    pub span: Interval,
    pub moment: Moment,
    /// If given, rows with another first argument may be left out. Sorted.
    pub wanted: Option<&'r [Name]>,
}

impl WindowRead<'_> {
    /// The window's instants that are known.
    pub fn visible(&self) -> Interval {
        Interval::new(self.span.start, self.span.end.min(self.moment.known))
    }

    pub fn has_time(&self) -> bool {
        self.atom.time != Term::Ignored
    }

    pub fn width(&self) -> usize {
        self.atom.arguments.len() + usize::from(self.has_time())
    }
}

/// A window on a class or a property.
pub fn stored(reading: &WindowRead, members: &Members, context: &Context) -> Result<Rows> {
    reading.window.sampling().map_or(Ok(()), |period| Guard::check_pulses(reading.span, period))?;
    let is_class = matches!(reading.atom.source, Source::Concepts(..));
    let streams = Streams::gather(reading, members, is_class, context);
    if is_class && reading.window.has_result() {
        return Ok(pooled(reading, all_items(&streams, context)?, context));
    }
    let needs_only_subjects = reading.window.summary == Summary::Items
        && !reading.has_time()
        && (is_class || reading.atom.arguments[1] == Term::Ignored);
    if let Some(rows) = streams.summarised(context) {
        return rows;
    }
    streams.produce(context, 6, |subject, bag, out| {
        let key = [Value::Name(subject)];
        if needs_only_subjects {
            out.push(std::iter::repeat_n(Value::Name(subject), reading.width()));
        } else {
            summary::emit(reading, &key[usize::from(is_class)..], bag, context, out);
        }
    })
}

fn all_items(streams: &Streams, context: &Context) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for subjects in streams.subjects.chunks(16) {
        streams.each_bag(subjects, context.names, |_, bag| items.extend(bag.items()));
        context.guard.check(items.len())?;
    }
    Ok(items)
}

/// A class's one argument receives the result, so all members share a bag.
fn pooled(reading: &WindowRead, mut items: Vec<Item>, context: &Context) -> Rows {
    Item::sort(&mut items, context.names);
    let mut rows = Rows::new(reading.width());
    summary::emit(reading, &[], &Bag::Items(&items), context, &mut rows);
    rows
}

/// One row for each visit of a track to one of `places`.
pub fn passes(reading: &WindowRead, tracks: &Members, places: &[Value], scope: &Scope) -> Result<Rows> {
    let context = scope.context;
    reading.window.sampling().map_or(Ok(()), |period| Guard::check_pulses(reading.span, period))?;
    let (places, shapes): (Vec<&Value>, Vec<Value>) =
        places.iter().filter_map(|place| Some((place, scope.geometry(place)?.clone()))).unzip();
    let index = SpatialIndex::new(
        shapes.iter().enumerate().filter_map(|(number, shape)| Some((number, shape.bounds()?))),
    );
    let streams = Streams::gather(reading, tracks, false, context);
    streams.produce(context, 16, |subject, bag, out| {
        let found = visits(&bag.track_near(&shapes, &index), &shapes, &index).into_iter();
        let found =
            found.map(|(place, during)| (place, reading.has_time().then_some(Value::Interval(during))));
        for (place, time) in found.dedup() {
            out.push([Value::Name(subject), places[place].clone()].into_iter().chain(time));
        }
    })
}
