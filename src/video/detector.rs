//! Finds road users in one image.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use opencv::core::{Mat, Size};
use opencv::imgproc;
use opencv::prelude::*;
use ort::session::{Session, SessionInputValue};
use ort::value::{Tensor, TensorElementType};

use super::layout::{Layout, Output};
use super::{hub, labels, opencv_failed, runtime};
use crate::camera::CameraOptions;
use crate::camera::{CONFIDENT, Detection, Rect};
use crate::diagnostic::{Diagnostic, Result};

/// An input's sides are multiples of this.
pub const GRID: i32 = 32;
const LEAST_SCORE: f32 = 0.1;
/// Of the picture. A larger box is the road itself, which detectors take for a train.
const MAX_SHARE: f64 = 2.0 / 3.0;
const MAX_CANDIDATES: usize = 3000;
/// Two boxes that overlap more are one object, whatever their classes.
const SAME_OBJECT: f64 = 0.5;
/// A person with this share of a two-wheeler's box in their own is its rider.
const RIDING: f64 = 0.25;
/// The grey that YOLO models are trained to ignore.
const PADDING: f32 = 114.0;
const SIZE_INPUT: &str = "orig_target_sizes";
const EXPECTED: &str = "Wayside runs object detectors in the layouts of YOLOX, Ultralytics and DETR";

pub struct Detector {
    network: Network,
    layout: Layout,
    classes: Vec<Option<Arc<str>>>,
    /// The only size that it takes, if it is fixed.
    pub fixed_size: Option<Size>,
    pub device: &'static str,
}

struct Network {
    session: Session,
    image_input: String,
    /// DETR's, which says that no pixel is padding.
    mask_shape: Option<Vec<i64>>,
    /// Whether it takes the width and the height to scale its boxes to, as RT-DETR does.
    takes_size: bool,
}

impl Detector {
    pub fn load(options: &CameraOptions) -> Result<Self> {
        let path = hub::locate(options.model.as_deref())?;
        let (session, device) = runtime::open_session(&path)?;
        let mut detector = Self::examine(session, device, &options.labels)
            .map_err(|cause| cause.within(options.model.as_ref().unwrap_or(&path).display()))?;
        if let Layout::Yolox { takes_rgb, .. } = &mut detector.layout {
            *takes_rgb = hub::is_default(&path)?;
        }
        Ok(detector)
    }

    fn examine(session: Session, device: &'static str, given_labels: &[String]) -> Result<Self> {
        let shapes = session.inputs().iter().filter_map(|input| {
            Some((
                input.name().to_owned(),
                input.dtype().tensor_type()?,
                input.dtype().tensor_shape()?.to_vec(),
            ))
        });
        let (sizes, shapes): (Vec<_>, Vec<_>) = shapes.partition(|(name, ..)| name == SIZE_INPUT);
        let (masks, others): (Vec<_>, Vec<_>) =
            shapes.into_iter().partition(|(name, ..)| name == "pixel_mask");
        let (image_input, height, width) = match &others[..] {
            [(name, TensorElementType::Float32, shape)]
                if let [-1 | 1, -1 | 3, height @ ..=8192, width @ ..=8192] = shape[..] =>
            {
                (name.clone(), height, width)
            }
            _ => {
                let listed =
                    others.iter().map(|(name, kind, shape)| format!("{name} {kind} {shape:?}")).join(", ");
                return Err(Diagnostic::new(format!(
                    "this model does not take one image as f32 [1, 3, height, width], but {listed}"
                ))
                .hint(EXPECTED));
            }
        };
        let own_labels = session
            .metadata()
            .ok()
            .and_then(|metadata| metadata.custom("names"))
            .map(|names| labels::from_metadata(&names));
        let labels = own_labels.filter(|_| given_labels.is_empty()).unwrap_or_else(|| given_labels.to_vec());
        let fixed_size = (height > 0 && width > 0).then(|| Size::new(width as i32, height as i32));
        let mut network = Network {
            session,
            image_input,
            takes_size: !sizes.is_empty(),
            mask_shape: masks.into_iter().next().map(|(.., shape)| shape),
        };
        let size = fixed_size.unwrap_or(Size::new(8 * GRID, 6 * GRID));
        let (layout, count) = network.run(vec![0.0; 3 * size.area() as usize], size, |outputs| {
            Layout::recognise(outputs, size, labels.len()).ok_or_else(|| {
                let listed =
                    outputs.iter().map(|output| format!(", but {} {:?}", output.name, output.shape)).join("");
                Diagnostic::new(format!("this model does not give boxes with class scores{listed}"))
                    .hint(EXPECTED)
            })
        })??;
        Ok(Self { network, layout, classes: labels::classes(&labels, count)?, fixed_size, device })
    }

    /// `longer_side` is that of the image as the model gets it, unless its size is fixed.
    pub fn detect(&mut self, image: &Mat, longer_side: i32) -> Result<Vec<Detection>> {
        let (width, height) = (f64::from(image.cols()), f64::from(image.rows()));
        let scaled = |factor: f64| {
            Size::new(((width * factor).round() as i32).max(1), ((height * factor).round() as i32).max(1))
        };
        let (fitted, size) = match self.fixed_size {
            Some(size) => {
                (scaled((f64::from(size.width) / width).min(f64::from(size.height) / height)), size)
            }
            None => {
                let (fitted, padded) = (scaled(f64::from(longer_side) / width.max(height)), |side: i32| {
                    (side + GRID - 1) / GRID * GRID
                });
                (fitted, Size::new(padded(fitted.width), padded(fitted.height)))
            }
        };
        let fitted = if self.layout.is_padded() { fitted } else { size };
        let (layout, count) = (self.layout, self.classes.len());
        let input = planes(image, fitted, size, layout).map_err(opencv_failed)?;
        let candidates =
            self.network.run(input, size, |outputs| layout.candidates(outputs, size, count, LEAST_SCORE))?;
        let (sides, factors) =
            ([width, height], [width / f64::from(fitted.width), height / f64::from(fitted.height)]);
        let detections =
            candidates.into_iter().sorted_by(|a, b| b.score.total_cmp(&a.score)).filter_map(|candidate| {
                let edges = [0, 1, 2, 3].map(|edge| {
                    (f64::from(candidate.edges[edge]) * factors[edge % 2]).clamp(0.0, sides[edge % 2])
                });
                let rect = Rect::from_edges(edges)
                    .filter(|rect| rect.width * rect.height <= MAX_SHARE * width * height)?;
                let plain = Detection::plain(rect, candidate.score.min(1.0).into());
                Some(Detection { class: Some(self.classes[candidate.class].clone()?), ..plain })
            });
        Ok(distinct(detections.take(MAX_CANDIDATES)))
    }
}

impl Network {
    fn run<T>(&mut self, planes: Vec<f32>, size: Size, read: impl FnOnce(&[Output]) -> T) -> Result<T> {
        let failed = |error: ort::Error| {
            Diagnostic::new(format!(
                "the model fails on an image of {} by {}: {error}",
                size.width, size.height
            ))
        };
        let (height, width) = (i64::from(size.height), i64::from(size.width));
        let image = Tensor::from_array((vec![1, 3, height, width], planes)).map_err(failed)?;
        let mut inputs: Vec<(&str, SessionInputValue)> = vec![(&self.image_input, image.into())];
        if let Some(stated) = &self.mask_shape {
            let shape = stated
                .iter()
                .zip([1, height, width])
                .map(|(&stated, own)| if stated > 0 { stated } else { own })
                .collect_vec();
            let ones = vec![1_i64; shape.iter().product::<i64>() as usize];
            inputs.push(("pixel_mask", Tensor::from_array((shape, ones)).map_err(failed)?.into()));
        }
        if self.takes_size {
            inputs.push((
                SIZE_INPUT,
                Tensor::from_array((vec![1, 2], vec![width, height])).map_err(failed)?.into(),
            ));
        }
        let results = self.session.run(inputs).map_err(failed)?;
        let outputs = results.keys().filter_map(|name| {
            let floats = results[name]
                .try_extract_tensor::<f32>()
                .map(|(shape, values)| (shape, Cow::Borrowed(values)));
            let labels = || results[name].try_extract_tensor::<i64>().ok().filter(|_| name == "labels");
            let (shape, values) = floats.ok().or_else(|| {
                labels().map(|(shape, labels)| (shape, labels.iter().map(|label| *label as f32).collect()))
            })?;
            let (rows, columns) = (*shape.get(1)? as usize, shape[2..].iter().product::<i64>() as usize);
            (rows * columns == values.len()).then_some(Output { name, shape: [rows, columns], values })
        });
        Ok(read(&outputs.collect_vec()))
    }
}

/// The image at `fitted`, in the top left corner of an input of `size`, one channel after the other.
fn planes(image: &Mat, fitted: Size, size: Size, layout: Layout) -> opencv::Result<Vec<f32>> {
    let mut resized = Mat::default();
    imgproc::resize(image, &mut resized, fitted, 0.0, 0.0, imgproc::INTER_LINEAR)?;
    let mut planes = Vec::with_capacity(3 * size.area() as usize);
    for (source, factor, offset) in layout.channels() {
        let end = planes.len() + size.area() as usize;
        for row in resized.data_bytes()?.chunks_exact(3 * fitted.width as usize) {
            planes.extend(row.chunks_exact(3).map(|pixel| f32::from(pixel[source]) * factor + offset));
            planes.resize(planes.len() + (size.width - fitted.width) as usize, PADDING * factor + offset);
        }
        planes.resize(end, PADDING * factor + offset);
    }
    Ok(planes)
}

/// One box an object, from boxes in descending order of confidence.
fn distinct(detections: impl Iterator<Item = Detection>) -> Vec<Detection> {
    let is = |detection: &Detection, classes: &[&str]| {
        detection.class.as_deref().is_some_and(|class| classes.contains(&class))
    };
    let mut kept: Vec<Detection> = Vec::new();
    for new in detections {
        let is_same = |old: &Detection| {
            is(old, &["Pedestrian"]) == is(&new, &["Pedestrian"]) && old.rect.overlap(new.rect) > SAME_OBJECT
        };
        if !kept.iter().any(is_same) {
            kept.push(new);
        }
    }
    let mounts = kept
        .iter()
        .filter(|mount| is(mount, &["Bicycle", "Motorcycle"]) && mount.confidence >= CONFIDENT)
        .map(|mount| mount.rect)
        .collect_vec();
    let rides = |person: Rect, mount: &Rect| {
        person.foot().y < mount.foot().y
            && person.intersection(*mount).is_some_and(|common| common.area() > RIDING * mount.area())
    };
    kept.retain(|found| !is(found, &["Pedestrian"]) || !mounts.iter().any(|mount| rides(found.rect, mount)));
    kept
}
