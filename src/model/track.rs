//! A road user's path as a view of the segments that hold its positions. Most tests need only the
//! boxes that are stored with them, so the points are not copied.

use std::sync::{Arc, OnceLock};

use geo_types::Coord;
use smallvec::SmallVec;

use super::segment::Place;
use super::shape::{Outline, PIECE_EDGES, Piece};
use super::{Bounds, Column, Interval, Name, Predicate, Run, Segment, Shape, Time, Value};

/// Some consecutive segments of one property.
#[derive(Clone)]
pub struct Stream {
    pub predicate: Predicate,
    pub segments: Vec<Arc<Segment>>,
}

/// Its pieces may repeat a vertex, which `vertices` does not.
pub struct Track {
    pub subject: Name,
    /// From its first position to its last.
    pub span: Interval,
    pub ends: [Coord; 2],
    stream: Arc<Stream>,
    /// Each with the index of its segment.
    runs: SmallVec<[(u32, Place); 4]>,
    /// Its own vertices are the edges from run to run.
    outline: OnceLock<Outline>,
    vertices: OnceLock<Vec<Coord>>,
}

fn points<'a>(run: &Run<'a>) -> &'a [Coord] {
    if let (Column::Points(points), range) = run.column() { &points[range] } else { &[] }
}

impl Value {
    /// As [`Value::path`], for one subject's runs in `stream`. `None` unless they are all points.
    pub fn track(stream: &Arc<Stream>, runs: &[Run]) -> Option<Self> {
        let (first, last) = (runs.first()?, runs.last()?);
        let (mut places, mut source) = (SmallVec::new(), 0);
        for run in runs {
            points(run).first()?;
            source +=
                stream.segments[source..].iter().position(|known| std::ptr::eq(&**known, run.segment))?;
            places.push((source as u32, run.place));
        }
        let ends = [points(first)[0], points(last)[last.len() - 1]];
        if ends[0] == ends[1] && runs.iter().flat_map(points).all(|point| *point == ends[0]) {
            return Some(Self::Point(ends[0]));
        }
        Some(Self::Shape(Arc::new(Shape::Track(Track {
            subject: first.subject,
            span: Interval::new(first.time(0), last.time(last.len() - 1)),
            ends,
            stream: stream.clone(),
            runs: places,
            outline: OnceLock::new(),
            vertices: OnceLock::new(),
        }))))
    }

    pub fn as_track(&self) -> Option<&Track> {
        if let Self::Shape(shape) = self { shape.track() } else { None }
    }

    /// Lets go of the segments behind a track, for a value that is kept for long.
    pub fn detach(&mut self) {
        if let Some(copy) = self.as_track().and_then(|track| Self::path(track.copy_vertices())) {
            *self = copy;
        }
    }
}

impl Track {
    pub fn predicate(&self) -> Predicate {
        self.stream.predicate
    }

    fn run(&self, number: usize) -> Run<'_> {
        let (source, place) = self.runs[number];
        self.stream.segments[source as usize].run_at(place)
    }

    fn copy_vertices(&self) -> Vec<Coord> {
        let parts: SmallVec<[&[Coord]; 8]> =
            (0..self.runs.len()).map(|number| points(&self.run(number))).collect();
        let mut vertices = parts.concat();
        vertices.dedup();
        vertices
    }

    pub(super) fn vertices(&self) -> &[Coord] {
        self.vertices.get_or_init(|| self.copy_vertices())
    }

    #[inline]
    pub(super) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| {
            let runs = (0..self.runs.len()).map(|number| self.run(number));
            let mut pieces = Vec::with_capacity(runs.clone().map(|run| run.len() / PIECE_EDGES + 3).sum());
            let (mut joints, mut previous) = (Vec::with_capacity(2 * self.runs.len() - 2), None);
            for (run, &(source, _)) in runs.zip(&self.runs) {
                let own = points(&run);
                if let Some(from) = previous.replace(own[own.len() - 1]) {
                    pieces.push(Piece::new(
                        Bounds::between(from, own[0]),
                        None,
                        joints.len(),
                        joints.len() + 1,
                    ));
                    joints.extend([from, own[0]]);
                }
                run.each_piece(|bounds, first, last| {
                    pieces.push(Piece::new(bounds, Some(source), first, last))
                });
            }
            Outline::new(pieces, joints)
        })
    }

    /// All the points of the segment that a piece names.
    #[inline]
    pub(super) fn points_of(&self, source: u32) -> &[Coord] {
        if let Column::Points(points) = self.stream.segments[source as usize].values() { points } else { &[] }
    }

    /// When it was at the start of this edge of one of its pieces.
    pub fn time_at(&self, piece: &Piece, edge: usize) -> Time {
        match piece.source() {
            Some(source) => self.stream.segments[source as usize].time(piece.range().start() + edge),
            None => self.run(piece.range().start() / 2).span().end,
        }
    }

    pub fn runs_since(&self, time: Time) -> impl Iterator<Item = Run<'_>> {
        let runs = (0..self.runs.len()).map(|number| self.run(number));
        runs.filter(move |run| run.segment.span().end >= time)
            .filter_map(move |run| run.within(Interval::new(time, Time::MAX)))
    }

    /// Its positions from `time` on.
    pub fn since(&self, time: Time) -> SmallVec<[Coord; 12]> {
        let first = (0..self.runs.len()).rposition(|number| self.run(number).segment.span().start <= time);
        let mut tail = SmallVec::new();
        for run in (first.unwrap_or(0)..self.runs.len()).map(|number| self.run(number)) {
            let count = (0..run.len()).rev().take_while(|&index| run.time(index) >= time).count();
            tail.extend_from_slice(&points(&run)[run.len() - count..]);
        }
        tail
    }
}
