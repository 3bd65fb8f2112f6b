//! The flags that say how cameras are read.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Duration, Time};
use crate::syntax::parse_duration;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Cameras")]
#[cfg_attr(not(feature = "video"), allow(dead_code))]
pub struct CameraOptions {
    /// The detector: an ONNX file, or OWNER/MODEL[/FILE.onnx] on Hugging Face [default: opencv/object_detection_yolox]
    #[arg(long, global = true, value_name = "MODEL")]
    pub model: Option<PathBuf>,
    /// The model's classes in order, where they are not COCO's and it does not name them
    #[arg(long, global = true, value_name = "LABEL,…", value_delimiter = ',')]
    pub labels: Vec<String>,
    /// Frames a second, for MOTChallenge files, or in place of a clip's own times
    #[arg(long, global = true, value_name = "N", value_parser = frame_rate)]
    pub fps: Option<f64>,
    /// A table of four or more pixels and their places on the ground; repeats for several cameras
    #[arg(long, global = true, value_name = "[CAMERA=]FILE", value_parser = |text: &str| ForCamera::parse(text, |path| Ok(PathBuf::from(path))))]
    pub calibration: Vec<ForCamera<PathBuf>>,
    /// When frame 1 was taken; repeats for several cameras [default: 0, or the clock for a live one]
    #[arg(long, global = true, value_name = "[CAMERA=]TIME", allow_negative_numbers = true, value_parser = |text: &str| ForCamera::parse(text, Time::parse))]
    pub start: Vec<ForCamera<Time>>,
    /// Stop reading a camera after this long [default: at its end, or at Ctrl-C]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    pub duration: Option<Duration>,
    /// Pixels along the longer side at full resolution [default: 640]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(64..=4096))]
    pub detect_width: Option<u16>,
    /// The agreement with full resolution that a lower one must keep; 1 never lowers it [default: 0.95]
    #[arg(long, global = true, value_name = "SHARE", value_parser = share)]
    pub accuracy: Option<f64>,
    /// The longest that similar frames share one detection; 0 gives each its own [default: 200ms or 5 frames]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    pub latency: Option<Duration>,
    /// Run the detector even where nothing has moved
    #[arg(long, global = true)]
    pub detect_still: bool,
    /// Ends the reading of live cameras.
    #[arg(skip)]
    pub stop: Arc<AtomicBool>,
}

/// A value for the camera of that name, or for every camera.
#[derive(Clone)]
pub struct ForCamera<T> {
    pub camera: Option<String>,
    value: T,
}

impl<T> ForCamera<T> {
    fn parse(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Self> {
        let named = text.split_once('=').filter(|(camera, _)| !camera.contains('/'));
        Ok(Self {
            camera: named.map(|(camera, _)| camera.into()),
            value: parse(named.map_or(text, |(_, value)| value))?,
        })
    }

    pub fn pick<'v>(all: &'v [Self], camera: &str) -> Option<&'v T> {
        let given_for = |wanted| all.iter().rfind(|given| given.camera.as_deref() == wanted);
        given_for(Some(camera)).or_else(|| given_for(None)).map(|given| &given.value)
    }
}

pub fn frame_rate(text: &str) -> Result<f64> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    let rate = frames
        .trim()
        .parse::<f64>()
        .ok()
        .zip(seconds.trim().parse::<f64>().ok())
        .map(|(frames, seconds)| frames / seconds);
    rate.filter(|rate| (0.01..=1000.0).contains(rate)).ok_or_else(|| {
        Diagnostic::new("a frame rate is a number from 0.01 to 1000, such as 25 or 30000/1001")
    })
}

fn share(text: &str) -> Result<f64> {
    let share = text
        .strip_suffix('%')
        .map_or_else(|| text.parse(), |percent| percent.parse().map(|percent: f64| percent / 100.0));
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| Diagnostic::new("write a share from 0 to 1, or a percentage such as 90%"))
}
