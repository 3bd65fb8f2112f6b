//! A clip again, with boxes, tracks and a query's answers drawn on it.

use std::path::Path;

use geo_types::Coord;
use indicatif::ProgressBar;
use itertools::Itertools;
use opencv::core::{Mat, Point, Rect as Region, Scalar, Vector};
use opencv::prelude::*;
use opencv::videoio::{self, VideoWriter};
use opencv::{Result as Drawn, imgproc};

use super::capture::Capture;
use super::opencv_failed;
use crate::camera::Feed;
use crate::camera::{Camera, Sighting, Track};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::model::{HashSet, Time};

/// Seconds of a track that trail behind it.
const TRAIL: f64 = 2.0;
const MAX_LINES: usize = 8;
/// Blue, green and red.
const ANSWERED: Scalar = Scalar::new(0.0, 215.0, 255.0, 0.0);
const PLAIN: Scalar = Scalar::new(255.0, 200.0, 90.0, 0.0);
const PANEL: Scalar = Scalar::new(30.0, 30.0, 30.0, 0.0);

/// The answer from one tick until the next.
#[derive(Default)]
pub struct Caption {
    pub time: Time,
    pub lines: Vec<String>,
    pub names: HashSet<String>,
    pub shapes: Vec<Vec<Coord>>,
}

/// `captions` are in time order.
pub fn annotate(
    clip: &Path,
    camera: &Camera,
    captions: &[Caption],
    target: &Path,
    progress: &ProgressBar,
) -> Result<()> {
    let mut capture = Capture::open(&Feed::Clip(clip.into()), None)?;
    let (frames, mut image, mut writer) = (camera.footage.frames.len(), Mat::default(), None);
    progress.set_length(frames as u64);
    let (mut coming, mut present) = (camera.footage.tracks.iter().peekable(), Vec::<&Track>::new());
    for frame in 0..frames {
        if capture.read(&mut image).map_err(opencv_failed)?.is_none() {
            break;
        }
        present.extend(coming.peeking_take_while(|track| track.sightings[0].frame <= frame));
        present.retain(|track| track.sightings.last().is_some_and(|last| last.frame >= frame));
        let caption =
            captions[..captions.partition_point(|caption| caption.time <= camera.time_of(frame))].last();
        let mut canvas =
            Canvas { unit: (f64::from(image.cols()) / 960.0).max(0.75), image: &mut image, camera };
        canvas.draw(frame, &present, caption.unwrap_or(&Caption::default())).map_err(opencv_failed)?;
        let writer = match &mut writer {
            Some(writer) => writer,
            None => writer.insert(open(target, capture.rate, &image)?),
        };
        writer.write(&image).map_err(opencv_failed)?;
        progress.inc(1);
    }
    writer.map_or(Ok(()), |mut writer| writer.release().map_err(opencv_failed))
}

fn open(target: &Path, rate: f64, image: &Mat) -> Result<VideoWriter> {
    let (path, h264) = (std::path::absolute(target)?, i32::from_le_bytes(*b"avc1"));
    let writer = VideoWriter::new_with_backend(
        path,
        videoio::CAP_FFMPEG,
        h264,
        rate,
        image.size().map_err(opencv_failed)?,
        true,
    );
    writer.ok().filter(|writer| writer.is_opened().unwrap_or(false)).ok_or_else(|| {
        let hint =
            "its folder must exist, its name end in .mp4, .mkv or .mov, and FFmpeg have an H.264 encoder";
        Diagnostic::new("this video cannot be written").hint(hint).within(target.display())
    })
}

struct Canvas<'c> {
    image: &'c mut Mat,
    camera: &'c Camera,
    /// The thickness of a thin line.
    unit: f64,
}

impl Canvas<'_> {
    fn draw(&mut self, frame: usize, tracks: &[&Track], caption: &Caption) -> Drawn<()> {
        for shape in &caption.shapes {
            let pixel = |world: &Coord| match &self.camera.calibration {
                Some(calibration) => calibration.pixel(*world),
                None => Some(Coord { x: world.x, y: -world.y }),
            };
            self.line(&shape.iter().filter_map(pixel).collect_vec(), ANSWERED, 2.0)?;
        }
        for track in tracks {
            let so_far = &track.sightings[..track.sightings.partition_point(|seen| seen.frame <= frame)];
            self.track(track, so_far, caption.names.contains(&self.camera.track_name(track)))?;
        }
        let more = caption.lines.len().saturating_sub(MAX_LINES);
        let heading =
            format!("{:.2} s: {}", self.camera.footage.frames[frame], counted(caption.lines.len(), "row"));
        let lines = [heading]
            .into_iter()
            .chain(caption.lines.iter().take(MAX_LINES).cloned())
            .chain((more > 0).then(|| format!("and {more} more")));
        lines.zip(1..).try_for_each(|(line, row)| {
            self.label(&line, Coord { x: 0.0, y: f64::from(row) * 18.0 * self.unit }, ANSWERED)
        })
    }

    fn track(&mut self, track: &Track, so_far: &[Sighting], is_answered: bool) -> Drawn<()> {
        let (Some(now), frames) = (so_far.last(), &self.camera.footage.frames) else { return Ok(()) };
        let (colour, thickness) = if is_answered { (ANSWERED, 3.0) } else { (PLAIN, 1.0) };
        let trail = so_far.iter().rev().take_while(|seen| frames[now.frame] - frames[seen.frame] <= TRAIL);
        self.line(&trail.map(|seen| seen.rect.foot()).collect_vec(), colour, 1.0)?;
        let [left, top, right, bottom] = now.rect.edges();
        self.line(
            &[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)].map(Coord::from),
            colour,
            thickness,
        )?;
        // A far box would vanish under its label.
        let words = [track.colour, track.class.as_deref()]
            .into_iter()
            .flatten()
            .filter(|_| now.rect.width > 40.0 * self.unit);
        self.label(
            &words.fold(track.id.to_string(), |text, word| format!("{text} {word}")),
            Coord { x: left, y: top },
            colour,
        )
    }

    /// One point gives a dot.
    fn line(&mut self, points: &[Coord], colour: Scalar, thickness: f64) -> Drawn<()> {
        let pixels: Vector<Point> = points.iter().chain(points.last()).map(|at| point(*at)).collect();
        let thickness = (thickness * self.unit * if points.len() == 1 { 4.0 } else { 1.0 }).round() as i32;
        if pixels.is_empty() {
            Ok(())
        } else {
            imgproc::polylines(self.image, &pixels, false, colour, thickness, imgproc::LINE_AA, 0)
        }
    }

    /// Above and to the right of `corner`.
    fn label(&mut self, text: &str, corner: Coord, colour: Scalar) -> Drawn<()> {
        let (font, scale, thickness) =
            (imgproc::FONT_HERSHEY_SIMPLEX, 0.45 * self.unit, self.unit.round() as i32);
        let (width, height) = (
            imgproc::get_text_size(text, font, scale, thickness, &mut 0)?.width,
            (18.0 * self.unit).ceil() as i32,
        );
        let corner = Point::new(point(corner).x.max(0), point(corner).y.max(height));
        imgproc::rectangle(
            self.image,
            Region::new(corner.x, corner.y - height, width + 6, height),
            PANEL,
            imgproc::FILLED,
            imgproc::LINE_8,
            0,
        )?;
        imgproc::put_text(
            self.image,
            text,
            corner + Point::new(3, -height / 4),
            font,
            scale,
            colour,
            thickness,
            imgproc::LINE_AA,
            false,
        )
    }
}

fn point(at: Coord) -> Point {
    let pixel = |value: f64| value.round().clamp(-30_000.0, 30_000.0) as i32;
    Point::new(pixel(at.x), pixel(at.y))
}
