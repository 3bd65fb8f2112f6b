//! `passBy`, `follows` and `laneChange`, answered from the event graph of their window.

use std::sync::Arc;

use geo_types::Coord;
use itertools::Itertools;
use rayon::prelude::*;

use super::WindowRead;
use crate::diagnostic::Result;
use crate::eval::scan::{pairs, series, subjects_in};
use crate::eval::{Context, Evaluator, Guard, Rows};
use crate::graph::{Frames, Graph, Operator, Path, Sample, hear_witnesses};
use crate::model::{Duration, HashMap, Interval, Name, Time, Value};
use crate::plan::{BuiltinSources, FRAME_PERIOD, with_lead_in};
use crate::spatial::Frame;

/// Graphs that are kept for other atoms with the same window.
const KEPT: usize = 4;

/// The frames are the multiples of `period` in `span`.
#[derive(Clone, Copy, PartialEq)]
pub struct GraphWindow {
    pub span: Interval,
    pub period: Duration,
}

pub struct EventGraph {
    pub graph: Graph,
    /// By node, in alphabetical order.
    pub nodes: Vec<(Name, Path)>,
    window: GraphWindow,
}

impl Evaluator<'_> {
    pub(in crate::eval) fn events(&mut self, operator: Operator, reading: &WindowRead) -> Result<Rows> {
        Ok(self.event_graph(GraphWindow::of(reading))?.rows(operator, reading))
    }

    /// One graph holds the relations of all the plan's operators.
    fn event_graph(&mut self, window: GraphWindow) -> Result<Arc<EventGraph>> {
        if let Some(known) = self.graphs.iter().find(|known| known.window == window) {
            return Ok(known.clone());
        }
        let built =
            Arc::new(EventGraph::new(window, &self.plan.operators(), &self.plan.sources, &self.context)?);
        self.graphs.truncate(KEPT - 1);
        self.graphs.insert(0, built.clone());
        Ok(built)
    }
}

/// A node of a graph that is yet to be built.
struct Sampled {
    subject: Name,
    samples: Vec<Sample>,
    /// The one in whose pixels it is.
    camera: Option<Name>,
}

impl EventGraph {
    /// The events of one operator, as the rows of its atom.
    pub fn rows(&self, operator: Operator, reading: &WindowRead) -> Rows {
        let name = |node: u32| self.nodes[node as usize].0;
        let events = self.graph.search(operator, |node| {
            reading.wanted.is_none_or(|wanted| wanted.binary_search(&name(node)).is_ok())
        });
        let mut rows = Rows::new(reading.width());
        for event in events.into_iter().dedup_by(|a, b| a.nodes == b.nodes && !reading.has_time()) {
            let [start, end] = event.frames.map(|frame| self.time_of(frame));
            let time = if operator == Operator::Follows {
                Value::Interval(Interval::new(start, end))
            } else {
                Value::Instant(start)
            };
            rows.push(
                event
                    .nodes
                    .map(|node| Value::Name(name(node)))
                    .into_iter()
                    .chain(reading.has_time().then_some(time)),
            );
        }
        rows
    }
}

impl GraphWindow {
    pub fn of(reading: &WindowRead) -> Self {
        Self { span: reading.visible(), period: reading.window.every.unwrap_or(FRAME_PERIOD) }
    }

    /// The instant of frame 0.
    fn origin(self) -> Time {
        with_lead_in(self.span).start.floor(self.period)
    }

    fn frame(self, time: Time) -> f64 {
        (time - self.origin()).0 as f64 / self.period.0 as f64
    }

    fn tracks(self, sources: &BuiltinSources, context: &Context) -> Result<Vec<Sampled>> {
        let read = with_lead_in(self.span);
        Guard::check_pulses(read, self.period)?;
        let subjects = subjects_in(&sources.pos, context.snapshot, read, None);
        let cameras: HashMap<Name, Name> =
            pairs(&sources.seen_by, context.snapshot, self.span.end, Some(&subjects))
                .filter_map(|(track, camera)| Some((track, camera.name()?)))
                .into_grouping_map()
                .min_by(|_, a, b| context.names.compare(*a, *b))
                .into_iter()
                .collect();
        let track = |&subject: &Name| {
            let (samples, is_in_image) = samples(subject, read, sources, context, |time| self.frame(time));
            let camera = cameras.get(&subject).copied().filter(|_| is_in_image);
            (!samples.is_empty()).then_some(Sampled { subject, samples, camera })
        };
        Ok(subjects.par_iter().filter_map(track).collect())
    }
}

impl EventGraph {
    pub fn new(
        window: GraphWindow,
        operators: &[Operator],
        sources: &BuiltinSources,
        context: &Context,
    ) -> Result<Self> {
        let mut tracks = window.tracks(sources, context)?;
        let GraphWindow { span, period } = window;
        let first = window.frame(span.start.ceil(period)) as usize;
        let frames =
            Frames { range: first..first + span.pulse_count(period) as usize, period: period.seconds() };
        tracks.sort_by(|a, b| context.names.compare(a.subject, b.subject));
        context.guard.check(
            tracks
                .iter()
                .map(|Sampled { samples: all, .. }| (all[all.len() - 1].frame - all[0].frame) as usize)
                .sum(),
        )?;

        let mut paths: Vec<Path> = tracks
            .par_iter()
            .map(|track| Path::new(&track.samples, track.camera.map_or(0, |camera| camera.0 + 1), &frames))
            .collect();
        if operators.contains(&Operator::LaneChange) {
            hear_witnesses(&mut paths, &frames, || context.guard.check(0))?;
        }
        let graph = Graph::new(&paths, frames, operators, |edges| context.guard.check(edges))?;
        let nodes = tracks.into_iter().map(|track| track.subject).zip(paths).collect();
        Ok(Self { graph, nodes, window })
    }

    pub fn time_of(&self, frame: usize) -> Time {
        self.window.origin() + Duration(self.window.period.0 * frame as i64)
    }
}

/// A track, and whether it is in an uncalibrated camera's own plane. A scale alone leaves lanes converging.
fn samples(
    subject: Name,
    span: Interval,
    sources: &BuiltinSources,
    context: &Context,
    frame: impl Fn(Time) -> f64,
) -> (Vec<Sample>, bool) {
    let rough = series(&sources.rough_pos, context, subject, span);
    if !rough.is_empty() {
        let sample = |(time, value): (Time, Value)| {
            let Value::Point(position) = value else { return None };
            Some(Sample { frame: frame(time), position, scale: Coord { x: 1.0, y: 1.0 } })
        };
        return (rough.into_iter().filter_map(sample).collect(), true);
    }
    let [columns, rows] = [&sources.columns_per_metre, &sources.rows_per_metre]
        .map(|members| series(members, context, subject, span));
    let metres_a_pixel = |items: &[(Time, Value)], time: Time| {
        let (_, pixels) = items.get(items.partition_point(|(then, _)| *then <= time).saturating_sub(1))?;
        pixels.number().filter(|pixels| *pixels > 1e-9).map(f64::recip)
    };
    let sample = |(time, value): (Time, Value)| {
        let Value::Point(position) = value else { return None };
        let in_image = metres_a_pixel(&columns, time).zip(metres_a_pixel(&rows, time)).map(Coord::from);
        Some(Sample {
            frame: frame(time),
            position,
            scale: in_image.unwrap_or_else(|| Frame::at(context.crs(), position).metres_per_unit),
        })
    };
    (
        series(&sources.pos, context, subject, span).into_iter().filter_map(sample).collect(),
        !columns.is_empty(),
    )
}
