//! Cameras among the data: clips, live streams, devices and MOTChallenge files.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use itertools::Itertools;

use super::file::SourceFile;
use super::kind::FileKind;
use super::{calibration, identify, mot};
#[cfg(not(feature = "video"))]
use crate::camera::Filmed;
use crate::camera::{Camera, CameraOptions, Feed, Footage, ForCamera};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Crs;

pub enum CameraInput {
    Video(Feed),
    Boxes(SourceFile),
}

/// A camera that has been read.
#[derive(Clone)]
pub struct Recording {
    pub camera: Camera,
    pub origin: String,
    /// The file, if it can be played again.
    #[cfg_attr(not(feature = "video"), expect(dead_code, reason = "only --annotate reads it"))]
    pub clip: Option<PathBuf>,
}

/// A live camera, with what the flags say of it.
#[cfg(feature = "video")]
#[derive(Clone)]
pub struct CameraSource {
    pub feed: Feed,
    pub name: String,
    pub calibration: Option<crate::camera::Calibration>,
    pub options: CameraOptions,
}

#[cfg(feature = "video")]
impl CameraSource {
    /// The coordinate system of its facts, once `placement` has been applied to those in metres.
    pub fn crs(&self, placement: Option<&super::Placement>) -> Crs {
        match &self.calibration {
            None => Crs::Local,
            Some(_) if placement.is_some() => Crs::Wgs84,
            Some(calibration) => calibration.crs,
        }
    }
}

/// Takes the live cameras out of `data`, and their flags out of `options`.
#[cfg(feature = "video")]
pub fn take_live_cameras(
    data: &mut Vec<PathBuf>,
    options: &mut super::ReadOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<CameraSource>> {
    let feeds = data.iter().filter_map(|path| Feed::live(path)).collect_vec();
    data.retain(|path| Feed::live(path).is_none());
    let names = feeds.iter().map(|feed| CameraInput::Video(feed.clone()).name()).collect_vec();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    // A flag that names another camera may be for a clip among the files.
    let (mut own, is_own) = (options.cameras.clone(), |camera: &Option<String>| {
        camera.as_ref().is_none_or(|name| names.contains(name))
    });
    own.calibration = options.cameras.calibration.extract_if(.., |given| is_own(&given.camera)).collect();
    own.start = options.cameras.start.extract_if(.., |given| is_own(&given.camera)).collect();
    check_names(&names, &own)?;
    let source = |(feed, name): (Feed, String)| {
        let calibration = ForCamera::pick(&own.calibration, &name)
            .map(|path| calibration::read(path, options.crs, warnings));
        Ok(CameraSource { feed, name, calibration: calibration.transpose()?, options: own.clone() })
    };
    feeds.into_iter().zip(names).map(source).collect()
}

impl CameraInput {
    fn origin(&self) -> String {
        match self {
            Self::Video(feed) => feed.origin(),
            Self::Boxes(file) => file.name.clone(),
        }
    }

    /// The file's stem, MOTChallenge's sequence, or the stream's host and path, as one word.
    fn name(&self) -> String {
        let stem =
            |path: &Path| path.with_extension("").file_name().map(|stem| stem.to_string_lossy().into_owned());
        let text = match self {
            Self::Video(Feed::Stream(url)) => {
                Some(format!("{}{}", url.host_str().unwrap_or_default(), url.path().trim_end_matches('/')))
            }
            Self::Video(Feed::Clip(path) | Feed::Device(path)) => stem(path),
            Self::Boxes(file) => {
                let path = Path::new(file.name.trim_end_matches(".gz"));
                let is_in_sequence = ["det/det.txt", "gt/gt.txt"].iter().any(|usual| path.ends_with(usual));
                path.ancestors().nth(2).filter(|_| is_in_sequence).and_then(stem).or_else(|| stem(path))
            }
        };
        text.unwrap_or_default().replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
    }
}

pub fn read(
    inputs: Vec<CameraInput>,
    options: &CameraOptions,
    crs: Option<Crs>,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Recording>> {
    let names = inputs.iter().map(CameraInput::name).collect_vec();
    check_names(&names, options)?;
    let calibrate = |name: &String| {
        ForCamera::pick(&options.calibration, name)
            .map(|path| calibration::read(path, crs, warnings))
            .transpose()
    };
    let calibrations: Vec<_> = names.iter().map(calibrate).try_collect()?;
    let feeds = inputs
        .iter()
        .filter_map(|input| if let CameraInput::Video(feed) = input { Some(feed.clone()) } else { None });
    let mut filmed = film(&feeds.collect_vec(), options, progress, warnings)?.into_iter();
    let mut recordings = Vec::new();
    for ((input, name), calibration) in inputs.into_iter().zip(names).zip(calibrations) {
        let origin = input.origin();
        let clip = if let CameraInput::Video(Feed::Clip(path)) = &input { Some(path.clone()) } else { None };
        let (footage, began) = match input {
            CameraInput::Video(_) => filmed.next().expect("each feed is filmed"),
            CameraInput::Boxes(file) => {
                (mot::read(file, Path::new(&origin), options.fps, warnings)?.into_footage(warnings)?, None)
            }
        };
        let start = ForCamera::pick(&options.start, &name).copied().or(began).unwrap_or_default();
        recordings.push(Recording { camera: Camera { name, start, calibration, footage }, origin, clip });
    }
    Ok(recordings)
}

/// The tracks that the tracker finds in a file of detections, or in a video.
pub fn track(
    path: &Path,
    options: &CameraOptions,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Footage> {
    let feed = match Feed::live(path) {
        Some(feed) => feed,
        None => match identify(path, &super::ReadOptions::default(), progress)? {
            (_, FileKind::Video) => Feed::Clip(path.into()),
            (file, _) => return Ok(mot::read(file, path, options.fps, warnings)?.tracked(warnings)),
        },
    };
    progress.set_length(path.metadata().map_or(0, |metadata| metadata.len()));
    Ok(film(&[feed], options, progress, warnings)?.remove(0).0)
}

fn check_names(names: &[String], options: &CameraOptions) -> Result<()> {
    if let Some(name) = names.iter().duplicates().next() {
        return Err(Diagnostic::new(format!("two cameras are called `{name}`"))
            .hint("a camera is named after its file, so rename one"));
    }
    let calibrated = options.calibration.iter().map(|given| ("--calibration", &given.camera));
    for (flag, camera) in calibrated.chain(options.start.iter().map(|given| ("--start", &given.camera))) {
        let cause = match camera {
            _ if names.is_empty() => {
                return Err(Diagnostic::new(format!("{flag} is for a camera, and --data has none")));
            }
            Some(camera) if !names.contains(camera) => format!("{flag} names `{camera}`, which is no camera"),
            None if flag == "--calibration" && names.len() > 1 => {
                "with several cameras, write --calibration CAMERA=FILE".into()
            }
            _ => continue,
        };
        return Err(Diagnostic::new(cause).hint(format!("the cameras are {}", names.join(", "))));
    }
    Ok(())
}

#[cfg(feature = "video")]
use crate::video::film;

#[cfg(not(feature = "video"))]
fn film(feeds: &[Feed], _: &CameraOptions, _: &ProgressBar, _: &mut Vec<Diagnostic>) -> Result<Vec<Filmed>> {
    feeds.first().map_or(Ok(Vec::new()), |feed| Err(no_video().within(feed.origin())))
}

#[cfg(not(feature = "video"))]
pub fn no_video() -> Diagnostic {
    Diagnostic::new("this build of Wayside does not read video")
        .hint("run scripts/setup-video, then `cargo install --locked --path . --features video`")
}
