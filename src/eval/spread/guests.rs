//! Tracks that are sent to another process tick after tick. It keeps them, so only their new ends travel, and
//! a join there can go on from the tick before.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::model::{
    Duration, HashMap, Interval, Name, Names, Predicate, SEGMENT_LENGTH, Samples, Segment, Stream, Time,
    Track, Value,
};
use crate::peers::Portable;

type Key = (Predicate, Name);

#[derive(Serialize, Deserialize)]
pub struct TrackNews {
    key: Key,
    span: Interval,
    /// Whether the receiver has what comes before `items`.
    continues: bool,
    items: Vec<(Time, Value)>,
}

/// What the receiver has of each track.
#[derive(Default)]
pub struct Sent(HashMap<Key, Held<Interval>>);

#[derive(Default)]
pub struct Guests(HashMap<Key, Held<Vec<Arc<Segment>>>>);

struct Held<T> {
    track: T,
    /// In this exchange.
    used_from: Option<Time>,
}

impl Portable for TrackNews {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.key.rename(new);
    }
}

/// Sender and receiver both do this, and so agree on what is held.
fn note_use<'h, T>(all: &'h mut HashMap<Key, Held<T>>, news: &TrackNews, fresh: T) -> &'h mut T {
    if !news.continues {
        all.remove(&news.key);
    }
    let held = all.entry(news.key).or_insert(Held { track: fresh, used_from: None });
    held.used_from = Some(held.used_from.map_or(news.span.start, |from| from.min(news.span.start)));
    &mut held.track
}

impl Sent {
    pub fn news_of(&mut self, track: &Track) -> TrackNews {
        let (key, span) = ((track.predicate(), track.subject), track.span);
        let known = self
            .0
            .get(&key)
            .map(|held| held.track)
            .filter(|held| (held.start..=held.end).contains(&span.start));
        let items = track.items_since(known.map_or(span.start, |held| held.end + Duration::TICK)).collect();
        let news = TrackNews { key, span, continues: known.is_some(), items };
        let held = note_use(&mut self.0, &news, span);
        *held = held.hull(span);
        news
    }

    pub fn forget_unused(&mut self) {
        self.0.retain(|_, held| held.used_from.take().map(|from| held.track.start = from).is_some());
    }
}

impl Guests {
    pub fn track(&mut self, news: TrackNews, names: &Names) -> Result<Value> {
        let (segments, (predicate, subject)) = (note_use(&mut self.0, &news, Vec::new()), news.key);
        for (start, items) in &news.items.into_iter().chunk_by(|(time, _)| time.floor(SEGMENT_LENGTH)) {
            let mut samples = Samples::default();
            samples.extend(items.map(|(time, position)| (subject, time, position)));
            let part = Segment::new(start, &samples, &(0..samples.len() as u32).collect_vec(), names);
            let begun = segments.pop_if(|last| last.span().start == start);
            segments.push(Arc::new(match begun {
                Some(begun) => Segment::merged(&[&begun, &part], names),
                None => part,
            }));
        }
        let stream = Arc::new(Stream { predicate, segments: segments.clone() });
        let runs = stream.segments.iter().filter_map(|segment| segment.run_of(subject)?.within(news.span));
        Value::track(&stream, &runs.collect_vec()).ok_or_else(|| {
            Diagnostic::new("a track has come without its positions, which is a fault of Wayside")
        })
    }

    pub fn forget_unused(&mut self) {
        self.0.retain(|_, held| {
            let from = held.used_from.take();
            held.track.retain(|segment| from.is_some_and(|from| segment.span().end >= from));
            from.is_some()
        });
    }

    pub fn subjects(&self) -> impl Iterator<Item = Name> {
        self.0.keys().map(|(_, subject)| *subject)
    }
}
