//! Tracks that are sent to another process tick after tick. It keeps them, so only their new ends travel, and
//! a join there can go on from the tick before.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::cluster::network::Portable;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Duration, HashMap, Interval, Name, Predicate, Run, Segment, Stream, Time, Track, Value};

/// A property, and a number that keeps apart tracks of one subject over different windows.
type Series = (Predicate, usize);
type Key = (Series, Name);

#[derive(Default, Serialize, Deserialize)]
pub struct TrackNews {
    /// Each with its span, and whether the receiver has the start of that.
    tracks: Vec<(Key, Interval, bool)>,
    /// What it lacks of them, in time order.
    segments: Vec<(Series, Segment)>,
}

/// What the receiver has of each track.
#[derive(Default)]
pub struct Sent(HashMap<Key, Interval>);

/// The tracks for one receiver in one exchange.
#[derive(Default)]
pub struct Dispatch<'t> {
    tracks: Vec<(Key, &'t Track)>,
    numbers: HashMap<Key, usize>,
}

#[derive(Default)]
pub struct Replicas(HashMap<Key, Vec<Arc<Segment>>>);

impl Portable for TrackNews {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        for (((predicate, _), subject), ..) in &mut self.tracks {
            (predicate.name, *subject) = (new(predicate.name), new(*subject));
        }
        for ((predicate, _), segment) in &mut self.segments {
            predicate.name = new(predicate.name);
            segment.rename(&mut *new);
        }
    }
}

impl<'t> Dispatch<'t> {
    /// Gives its place among the tracks that the receiver will get.
    pub fn add(&mut self, track: &'t Track) -> usize {
        let mut key = ((track.predicate(), 0), track.subject);
        loop {
            let number = *self.numbers.entry(key).or_insert(self.tracks.len());
            match self.tracks.get(number) {
                Some((_, known)) if known.span != track.span => key.0.1 += 1,
                Some(_) => return number,
                None => {
                    self.tracks.push((key, track));
                    return number;
                }
            }
        }
    }
}

impl Sent {
    /// From then on the receiver has these tracks, and no others.
    pub fn news(&mut self, Dispatch { tracks, .. }: Dispatch) -> TrackNews {
        let (mut news, mut lacking) = (TrackNews::default(), BTreeMap::<(Time, Series), Vec<Run>>::new());
        for &(key, track) in &tracks {
            let held = self.0.get(&key).filter(|held| {
                (held.start..=held.end).contains(&track.span.start) && held.end <= track.span.end
            });
            for run in
                track.runs_since(held.map_or(track.span.start, |held| held.end + Duration::MICROSECOND))
            {
                lacking.entry((run.segment.span().start, key.0)).or_default().push(run);
            }
            news.tracks.push((key, track.span, held.is_some()));
        }
        for ((start, series), mut runs) in lacking {
            runs.sort_unstable_by_key(|run| run.subject);
            news.segments.push((series, Segment::of_runs(start, &runs)));
        }
        self.0.clear();
        self.0.extend(tracks.iter().map(|(key, track)| (*key, track.span)));
        news
    }
}

impl Replicas {
    /// In the order of their `Dispatch`.
    pub fn tracks(&mut self, TrackNews { tracks, segments }: TrackNews) -> Result<Vec<Value>> {
        let mut before = std::mem::replace(
            &mut self.0,
            HashMap::with_capacity_and_hasher(tracks.len(), Default::default()),
        );
        for &(key, span, continues) in &tracks {
            let mut held = before.remove(&key).filter(|_| continues).unwrap_or_default();
            held.retain(|segment| segment.span().end >= span.start);
            self.0.insert(key, held);
        }
        segments.iter().for_each(|(series, part)| self.extend(*series, part));
        // Most tracks lie in the same segments as the one before.
        let mut last: Option<Arc<Stream>> = None;
        let track = |&(key @ ((predicate, _), subject), span, _): &(Key, Interval, bool)| {
            let segments = &self.0[&key];
            last.take_if(|last| {
                last.predicate != predicate
                    || !last.segments.iter().map(Arc::as_ptr).eq(segments.iter().map(Arc::as_ptr))
            });
            let stream =
                &*last.get_or_insert_with(|| Arc::new(Stream { predicate, segments: segments.clone() }));
            let runs = stream.segments.iter().filter_map(|segment| segment.run_of(subject)?.within(span));
            Value::track(stream, &runs.collect::<smallvec::SmallVec<[Run; 8]>>())
        };
        let all: Option<Vec<Value>> = tracks.iter().map(track).collect();
        all.ok_or_else(|| {
            Diagnostic::new("a track has come without its positions, which is a fault of Wayside")
        })
    }

    /// The tracks in `part` share one new segment, in place of any that they have begun with its start.
    fn extend(&mut self, series: Series, part: &Segment) {
        let (span, mut runs) = (part.span(), Vec::new());
        for run in part.runs().sorted_unstable_by_key(|run| run.subject) {
            let begun = self
                .0
                .get(&(series, run.subject))
                .and_then(|held| held.last())
                .filter(|last| last.span() == span);
            runs.extend(begun.and_then(|begun| begun.run_of(run.subject)).into_iter().chain([run]));
        }
        let whole = Arc::new(Segment::of_runs(span.start, &runs));
        for subject in part.subjects() {
            let held = self.0.entry((series, *subject)).or_default();
            held.pop_if(|last| last.span() == span);
            held.push(whole.clone());
        }
    }
}
