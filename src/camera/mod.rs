//! From boxes in frames to tracks, and from tracks to facts. Nothing here touches a pixel or a file.

mod border;
mod bridge;
mod calibration;
mod facts;
mod feed;
mod ground;
mod linking;
mod live;
mod motion;
mod options;
mod perspective;
mod rect;
mod smoothing;
mod tracker;
mod tracklet;

use std::sync::Arc;

pub use self::calibration::{Calibration, PointPair};
pub use self::facts::Camera;
pub use self::feed::{Feed, Filmed};
#[cfg(feature = "video")]
pub use self::live::LiveTracker;
pub use self::options::{CameraOptions, ForCamera, frame_rate};
pub use self::rect::Rect;
pub use self::tracker::Tracker;

/// The confidence from which a detection can start a track.
pub const CONFIDENT: f64 = 0.4;

#[derive(Clone)]
pub struct Detection {
    pub rect: Rect,
    /// From 0 to 1.
    pub confidence: f64,
    pub class: Option<Arc<str>>,
    pub colour: Option<&'static str>,
    /// Of length 1, so that the dot product says how alike two look. Empty where there are no pixels.
    pub appearance: Vec<f32>,
}

/// What one camera saw.
#[derive(Clone)]
pub struct Footage {
    pub first_number: u64,
    /// When each frame was taken, ascending, in seconds since frame 1.
    pub frames: Vec<f64>,
    pub tracks: Vec<Track>,
}

#[derive(Clone)]
pub struct Track {
    pub id: u64,
    pub class: Option<Arc<str>>,
    pub colour: Option<&'static str>,
    /// Never empty, and in the order of frames.
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    /// An index into [`Footage::frames`].
    pub frame: usize,
    pub rect: Rect,
    pub confidence: f64,
}

/// In metres.
#[derive(Clone, Copy)]
struct Body {
    length: f64,
    width: f64,
}

const TWO_WHEELER: Body = Body { length: 2.0, width: 0.7 };
const CAR: Body = Body { length: 4.5, width: 1.8 };
const VAN: Body = Body { length: 5.5, width: 2.1 };
const TRUCK: Body = Body { length: 8.0, width: 2.4 };
const BUS: Body = Body { length: 12.0, width: 2.55 };

impl Detection {
    pub fn plain(rect: Rect, confidence: f64) -> Self {
        Self { rect, confidence, class: None, colour: None, appearance: Vec::new() }
    }
}

impl Track {
    /// Without a class, an upright box is taken for a person's.
    fn is_on_foot(&self) -> bool {
        let upright = self.sightings.iter().filter(|seen| seen.rect.height > 1.8 * seen.rect.width);
        self.class
            .as_deref()
            .map_or_else(|| 2 * upright.count() > self.sightings.len(), |class| class == "Pedestrian")
    }

    /// The sizes that are usual for its class or, without one, for what it may be.
    fn usual_bodies(&self) -> &'static [Body] {
        match self.class.as_deref() {
            _ if self.is_on_foot() => &[Body { length: 0.4, width: 0.5 }],
            Some("Bicycle" | "Motorcycle") => &[TWO_WHEELER],
            Some("Car") => &[CAR],
            Some("Truck") => &[VAN, TRUCK],
            Some("Bus") => &[BUS],
            Some("Tram") => &[Body { length: 30.0, width: 2.4 }],
            _ => &[TWO_WHEELER, CAR, VAN, TRUCK, BUS],
        }
    }
}
