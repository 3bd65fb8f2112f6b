//! The detections that are held to be of one object.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::motion::Motion;
use super::{CONFIDENT, Detection, Sighting};

/// The surprise of looking wholly unlike.
const APPEARANCE_WEIGHT: f64 = 10.0;
/// The share of the appearance that each detection replaces.
const APPEARANCE_RATE: f32 = 0.3;

pub struct Tracklet {
    /// As at its last sighting.
    pub motion: Motion,
    pub sightings: Vec<Sighting>,
    /// As at its first sighting, and as of late.
    pub appearances: [Vec<f32>; 2],
    pub classes: Votes<Arc<str>>,
    pub colours: Votes<&'static str>,
    /// Whether the tracker still looks for it.
    pub is_open: bool,
    /// The id under which a live camera has released it. It then continues no other.
    pub id: Option<u64>,
}

/// Ordered, so that a tie always falls the same way.
pub struct Votes<T>(BTreeMap<T, f64>);

impl Tracklet {
    pub fn new(frame: usize, detection: &Detection) -> Self {
        let motion = Motion::new(detection.rect);
        let mut tracklet = Self {
            motion,
            sightings: Vec::new(),
            appearances: [detection.appearance.clone(), detection.appearance.clone()],
            classes: Votes(BTreeMap::new()),
            colours: Votes(BTreeMap::new()),
            is_open: true,
            id: None,
        };
        tracklet.see(motion, frame, detection);
        tracklet
    }

    pub fn see(&mut self, motion: Motion, frame: usize, detection: &Detection) {
        let Detection { rect, confidence, .. } = *detection;
        self.motion = motion;
        self.sightings.push(Sighting { frame, rect, confidence });
        // A near view tells more than a far one.
        self.classes.add(detection.class.clone().map(|class| (class, confidence * rect.size())));
        self.colours.add(detection.colour.map(|colour| (colour, confidence * rect.size())));
        for (own, new) in self.appearances[1].iter_mut().zip(&detection.appearance) {
            *own += APPEARANCE_RATE * (new - *own);
        }
    }

    pub fn append(&mut self, mut later: Self) {
        (self.motion, self.is_open) = (later.motion, later.is_open);
        self.sightings.append(&mut later.sightings);
        self.appearances[1] = std::mem::take(&mut later.appearances[1]);
        self.classes.add(later.classes.0);
        self.colours.add(later.colours.0);
    }

    pub fn first_frame(&self) -> usize {
        self.sightings[0].frame
    }

    pub fn last_frame(&self) -> usize {
        self.sightings[self.sightings.len() - 1].frame
    }

    pub fn hits(&self) -> usize {
        self.sightings.iter().filter(|seen| seen.confidence >= CONFIDENT).count()
    }

    /// The surprise that it now looks like this; 0 where there are no pixels to tell by.
    pub fn unlikeness(&self, appearance: &[f32]) -> f64 {
        let dot =
            |other: &[f32]| self.appearances[1].iter().zip(other).map(|(a, b)| f64::from(a * b)).sum::<f64>();
        let length = dot(&self.appearances[1]).sqrt();
        if length > 0.0 { APPEARANCE_WEIGHT * (1.0 - dot(appearance) / length) } else { 0.0 }
    }
}

impl<T: Ord + Clone> Votes<T> {
    fn add(&mut self, votes: impl IntoIterator<Item = (T, f64)>) {
        votes.into_iter().for_each(|(choice, weight)| *self.0.entry(choice).or_default() += weight);
    }

    pub fn winner(&self) -> Option<T> {
        self.0.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(choice, _)| choice.clone())
    }
}
