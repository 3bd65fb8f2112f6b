//! Windows that need map matching: `onLane` and `route`.

use geo_types::Coord;
use itertools::Itertools;

use super::bag::{Bag, Item};
use super::force::{HoldMode, in_force};
use super::matcher::Matcher;
use super::streams::Streams;
use super::{WindowRead, predict, summary};
use crate::diagnostic::Result;
use crate::eval::expression::Scope;
use crate::eval::scan::subjects_in;
use crate::eval::{Context, Guard, Rows};
use crate::model::{Duration, Interval, Name, Time, Value};
use crate::plan::{MATCH_LOOKAHEAD, Members};
use crate::spatial::{LaneGraph, MAX_GAP, STEADY, dot, norm};

/// Lanes over all the ways of one road user.
const MAX_ROUTE_LANES: usize = 2000;
const GRAIN: usize = 48;

/// The lanes that tracks are matched to, as a stream. An item stays in force only as long as a track goes on.
pub fn on_lane(reading: &WindowRead, scope: &Scope) -> Result<Rows> {
    let WindowRead { window, span, moment, wanted, .. } = *reading;
    window.sampling().map_or(Ok(()), |period| Guard::check_pulses(span, period))?;
    let context = scope.context;
    let (read, until) = (lanes_read(reading), moment.known.min(span.end + MATCH_LOOKAHEAD));
    let subjects = subjects_in(
        &scope.map_context.sources.pos,
        context.snapshot,
        Interval::new(read.start, read.end.min(until)),
        wanted,
    );
    let matcher = Matcher::new(scope.map_context, context, span.start, subjects.iter().copied());
    context.guard.produce(reading.width(), subjects.len(), GRAIN, |index, out| {
        let name = |lane: usize| matcher.graph.lanes[lane].name;
        let lanes =
            matcher.decode(subjects[index], read.start, until, |path| match reads_only_stays(reading) {
                true => items_of_stays(
                    reading,
                    path.stays(read).into_iter().map(|(during, lane)| (during, name(lane))),
                ),
                false => path.within(read).into_iter().map(|(time, lane, _)| (time, name(lane))).collect(),
            });
        emit_lanes(reading, subjects[index], &lanes, context, out);
    })
}

/// How long a lane stays in force: as a window's `hold` says, but only while the track goes on.
fn force_of(reading: &WindowRead) -> Duration {
    reading.window.force().unwrap_or_default().min(MAX_GAP)
}

/// Whether a window cannot tell the samples of a stay apart, since its lane is in force throughout.
pub fn reads_only_stays(reading: &WindowRead) -> bool {
    !matches!(HoldMode::of(reading.window), HoldMode::Carried) && force_of(reading) >= STEADY
}

/// As few items as keep each stay's lane in force.
pub fn items_of_stays(
    reading: &WindowRead,
    stays: impl Iterator<Item = (Interval, Name)>,
) -> Vec<(Time, Name)> {
    let (force, mut items) = (force_of(reading), Vec::new());
    for (during, lane) in stays {
        let steps = std::iter::successors(Some(during.start), |time| Some(*time + force));
        items
            .extend(steps.take_while(|time| *time < during.end).chain([during.end]).map(|time| (time, lane)));
    }
    items
}

/// The instants whose lanes a window on `onLane` reads.
pub fn lanes_read(reading: &WindowRead) -> Interval {
    reading.span.widened(force_of(reading), Duration::ZERO)
}

/// Adds the rows of one subject, given its lanes in time order.
pub fn emit_lanes(
    reading: &WindowRead,
    subject: Name,
    lanes: &[(Time, Name)],
    context: &Context,
    out: &mut Rows,
) {
    let (WindowRead { window, span, .. }, force) = (*reading, force_of(reading));
    let mut items: Vec<Item> = Vec::new();
    // Exact times only ever become spans, so those that touch can be one item.
    in_force(lanes, force, span, HoldMode::of(window), |time, during, &lane| {
        match (items.last_mut(), during) {
            (Some(Item { value: Value::Name(last), during: Some(run), .. }), Some(during))
                if *last == lane && during.start <= run.end =>
            {
                *run = run.hull(during);
            }
            _ => items.push(Item { time, value: Value::Name(lane), during }),
        }
    });
    if !items.is_empty() {
        summary::emit(reading, &[Value::Name(subject)], &Bag::Items(&items), context, out);
    }
}

/// One row for each way that a road user can go. Off the map, or against its lane, it goes straight on.
pub fn routes(reading: &WindowRead, members: &Members, ahead: Duration, scope: &Scope) -> Result<Rows> {
    let (map, context) = (scope.map_context, scope.context);
    routes_from(reading, members, ahead, context, map.lanes(context), |subjects| {
        let matcher = Matcher::new(map, context, reading.span.start, subjects.iter().copied());
        move |subject, time, _| {
            let placed =
                matcher.decode(subject, time, time, |path| path.within(Interval::instant(time)).pop());
            placed.map(|(_, lane, along)| (lane, along))
        }
    })
}

/// As `routes`. `matcher_for` gets the subjects, and gives what finds the lane of a sample and the metres along it.
pub fn routes_from<M: Fn(Name, Time, Coord) -> Option<(usize, f64)> + Sync>(
    reading: &WindowRead,
    members: &Members,
    ahead: Duration,
    context: &Context,
    graph: &LaneGraph,
    matcher_for: impl FnOnce(&[Name]) -> M,
) -> Result<Rows> {
    let streams = Streams::gather(reading, members, false, context);
    let place = matcher_for(&streams.subjects);
    let ways = |subject: Name, bag: &Bag| {
        let track = bag.track();
        let (&(time, position), velocity) = (track.last()?, predict::velocity(&track, context.crs())?);
        let with_traffic =
            |&(lane, along): &(usize, f64)| dot(graph.lanes[lane].centre.direction_at(along), velocity) > 0.0;
        let Some((lane, along)) = place(subject, time, position).filter(with_traffic) else {
            return predict::straight_path(&track, reading.origin + ahead, context.crs())
                .map(|path| vec![path]);
        };
        let found = graph.routes(
            position,
            lane,
            along,
            norm(velocity) * (reading.origin + ahead - time).seconds(),
            MAX_ROUTE_LANES,
        );
        if found.is_none() {
            context.warn(&reading.atom.place, &format!("road users whose ways cover more than {MAX_ROUTE_LANES} lanes were left out; look less far ahead"));
        }
        Some(found?.into_iter().filter_map(Value::path).unique().collect_vec())
    };
    streams.produce(context, 100, |subject, bag, out| {
        let time = bag.span().filter(|_| reading.has_time()).map(Value::Interval);
        for path in ways(subject, bag).into_iter().flatten() {
            out.push([Value::Name(subject), path].into_iter().chain(time.clone()));
        }
    })
}
