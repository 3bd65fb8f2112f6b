//! Data-driven windows, after Yadav, Das and Curry: micro-batches of frames whose colours agree with
//! the first one's. Batching gains nothing on a CPU, so only that first frame is shown to the detector.

use opencv::core::{self, Mat, Size, Vector};
use opencv::imgproc;
use opencv::prelude::*;

/// The most seconds and frames. With more, small distant objects are lost between detections.
const USUAL_BATCH: (f64, usize) = (0.2, 5);
/// The correlation of histograms below which a frame starts a new batch.
const SIMILAR: f64 = 0.98;
const HISTOGRAM_WIDTH: i32 = 64;
const THUMBNAIL_WIDTH: i32 = 160;
/// A thumbnail is still if no more than so many of its pixels change by more than so many of 255.
const STILL_PIXELS: usize = 2;
const NOISE: u8 = 20;
/// Seconds after which even a still scene is looked at again.
const MAX_STILLNESS: f64 = 1.0;

pub enum Role {
    /// It starts a batch, and goes through the detector.
    Key(Histogram),
    /// It starts a batch, but nothing has moved since the last key frame, whose detections hold.
    Still,
    /// The tracker bridges it.
    Member,
}

pub struct Windows {
    /// The most seconds that a batch spans.
    latency: f64,
    max_frames: usize,
    /// In the batch so far.
    frames: usize,
    skips_still: bool,
    /// Each with its time.
    first: Option<(f64, Histogram)>,
    last_key: Option<(f64, Mat)>,
}

/// Of hue, saturation and value.
#[derive(Clone)]
pub struct Histogram(Mat);

impl Windows {
    pub fn new(latency: Option<f64>, skips_still: bool) -> Self {
        let (latency, max_frames) = latency.map_or(USUAL_BATCH, |seconds| (seconds, usize::MAX));
        Self { latency, max_frames, frames: 0, skips_still, first: None, last_key: None }
    }

    pub fn place(&mut self, image: &Mat, seconds: f64) -> opencv::Result<Role> {
        let histogram = Histogram::of(image)?;
        // A frame that is due to within a rounding error is due.
        if let Some((_, first)) =
            self.first.as_ref().filter(|(start, _)| seconds - start < self.latency - 1e-4)
            && self.frames < self.max_frames
            && first.correlation(&histogram)? >= SIMILAR
        {
            self.frames += 1;
            return Ok(Role::Member);
        }
        self.frames = 1;
        self.first = Some((seconds, histogram.clone()));
        if self.skips_still {
            let thumbnail = thumbnail(image)?;
            if let Some((_, key)) = self.last_key.as_ref().filter(|(then, _)| seconds - then < MAX_STILLNESS)
                && is_still(key, &thumbnail)?
            {
                return Ok(Role::Still);
            }
            self.last_key = Some((seconds, thumbnail));
        }
        Ok(Role::Key(histogram))
    }
}

impl Histogram {
    fn of(image: &Mat) -> opencv::Result<Self> {
        let (mut hsv, mut counts) = (Mat::default(), Mat::default());
        imgproc::cvt_color_def(
            &shrunk(image, HISTOGRAM_WIDTH, imgproc::INTER_NEAREST)?,
            &mut hsv,
            imgproc::COLOR_BGR2HSV,
        )?;
        let (channels, bins) = (Vector::from_slice(&[0, 1, 2]), Vector::from_slice(&[8, 4, 4]));
        let ranges = Vector::from_slice(&[0.0, 180.0, 0.0, 256.0, 0.0, 256.0]);
        imgproc::calc_hist_def(
            &Vector::<Mat>::from_iter([hsv]),
            &channels,
            &core::no_array(),
            &mut counts,
            &bins,
            &ranges,
        )?;
        Ok(Self(counts))
    }

    pub fn correlation(&self, other: &Self) -> opencv::Result<f64> {
        imgproc::compare_hist(&self.0, &other.0, imgproc::HISTCMP_CORREL)
    }
}

/// Each pixel is the mean of up to 16, which evens out noise at a cost that does not grow with the image.
fn thumbnail(image: &Mat) -> opencv::Result<Mat> {
    let double = shrunk(image, 2 * THUMBNAIL_WIDTH, imgproc::INTER_LINEAR)?;
    shrunk(&double, THUMBNAIL_WIDTH, imgproc::INTER_LINEAR)
}

fn shrunk(image: &Mat, width: i32, method: i32) -> opencv::Result<Mat> {
    let mut small = Mat::default();
    imgproc::resize(
        image,
        &mut small,
        Size::new(width, (width * image.rows() / image.cols()).max(1)),
        0.0,
        0.0,
        method,
    )?;
    Ok(small)
}

fn is_still(before: &Mat, after: &Mat) -> opencv::Result<bool> {
    let (before, after) = (before.data_bytes()?, after.data_bytes()?);
    let has_changed = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > NOISE);
    Ok(before.len() == after.len()
        && before.chunks(3).zip(after.chunks(3)).filter(has_changed).count() <= STILL_PIXELS)
}
