//! The families of detectors: what they take, and what their outputs mean.

use std::borrow::Cow;

use itertools::Itertools;
use opencv::core::Size;

const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// The first DETR's scores are high even for clutter, and its usual threshold is 0.9. This power takes that to the tracker's.
const SOFTMAX_POWER: i32 = 8;

pub struct Output<'v> {
    pub name: &'v str,
    /// Without the batch.
    pub shape: [usize; 2],
    pub values: Cow<'v, [f32]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// A row a grid cell: offset, logarithmic size, objectness and class scores. Some exports decode the box themselves.
    /// It is trained on BGR, but OpenCV's own demo gives its copy RGB.
    Yolox { is_decoded: bool, takes_rgb: bool },
    /// Ultralytics' YOLOv5: such rows, decoded, three a cell.
    Anchored,
    /// Ultralytics from YOLOv8 on: a column a cell, with the box and the class scores.
    Columns,
    /// Ultralytics with suppression built in: rows of corners, score and class.
    Final,
    /// Logits and boxes in shares of the image. The first DETR has one more logit, for no object.
    Detr { has_no_object: bool, is_normalised: bool },
    /// RT-DETR's own export: a label, corners and a score for each object, in three outputs.
    Listed,
}

pub struct Candidate {
    /// Left, top, right and bottom, in the input's pixels.
    pub edges: [f32; 4],
    pub score: f32,
    pub class: usize,
}

impl Layout {
    /// With its number of classes, from the outputs for a blank image of `size`. `labels` is 0 if unknown.
    pub fn recognise(outputs: &[Output], size: Size, labels: usize) -> Option<(Self, usize)> {
        if listed_outputs(outputs).is_some() {
            return Some((Self::Listed, if labels > 0 { labels } else { 80 }));
        }
        if let Some([logits, _]) = detr_outputs(outputs) {
            let has_no_object = logits.shape[1] == if labels > 0 { labels + 1 } else { 92 };
            // RT-DETR and its successors have 80 classes, and take colours from 0 to 1.
            let is_normalised = has_no_object || logits.shape[1] == 91;
            return Some((
                Self::Detr { has_no_object, is_normalised },
                logits.shape[1] - usize::from(has_no_object),
            ));
        }
        let Output { shape: [rows, columns], ref values, .. } = *outputs.first()?;
        let fits = |count: usize, each: usize| {
            [3, 4].into_iter().any(|levels| cells(size, levels).count() * each == count)
        };
        Some(match (rows, columns) {
            // The last cell is at the far right, which shows only in a decoded box.
            (_, 6..) if fits(rows, 1) => (
                Self::Yolox { is_decoded: values[(rows - 1) * columns] > 16.0, takes_rgb: false },
                columns - 5,
            ),
            (_, 6..) if fits(rows, 3) => (Self::Anchored, columns - 5),
            // A model that also segments has more rows than classes.
            (5.., _) if fits(columns, 1) => {
                (Self::Columns, if labels > 0 && outputs.len() > 1 { labels.min(rows - 4) } else { rows - 4 })
            }
            (_, 6) => (Self::Final, if labels > 0 { labels } else { 80 }),
            _ => return None,
        })
    }

    /// Whether it was trained on images that are padded to its size, not stretched.
    pub fn is_padded(self) -> bool {
        !matches!(self, Self::Detr { .. } | Self::Listed)
    }

    /// For each input channel: which of blue, green and red it is, and a factor and an offset for its bytes.
    pub fn channels(self) -> [(usize, f32, f32); 3] {
        [0, 1, 2].map(|channel| match self {
            Self::Yolox { takes_rgb, .. } => (if takes_rgb { 2 - channel } else { channel }, 1.0, 0.0),
            Self::Detr { is_normalised: true, .. } => (
                2 - channel,
                1.0 / 255.0 / IMAGENET_DEVIATION[channel],
                -IMAGENET_MEAN[channel] / IMAGENET_DEVIATION[channel],
            ),
            _ => (2 - channel, 1.0 / 255.0, 0.0),
        })
    }

    /// Those that score at least `least`.
    pub fn candidates(self, outputs: &[Output], size: Size, classes: usize, least: f32) -> Vec<Candidate> {
        let Some(&Output { shape: [_, columns], ref values, .. }) = outputs.first() else {
            return Vec::new();
        };
        let rows = values.chunks_exact(columns.max(1));
        let scored = |row: &[f32], centred: [f32; 4]| {
            let (class, score) = best(row[5..].iter().copied());
            Candidate { edges: edges(centred), score: score * row[4], class }
        };
        let all: Vec<Candidate> = match self {
            Self::Yolox { is_decoded: false, .. } => {
                let likely = rows.zip(cells(size, 4)).filter(|(row, _)| row[4] >= least);
                likely
                    .map(|(row, [x, y, stride])| {
                        scored(
                            row,
                            [row[0] + x, row[1] + y, row[2].exp(), row[3].exp()].map(|value| value * stride),
                        )
                    })
                    .collect()
            }
            Self::Yolox { .. } | Self::Anchored => rows
                .filter(|row| row[4] >= least)
                .map(|row| scored(row, [row[0], row[1], row[2], row[3]]))
                .collect(),
            Self::Columns => (0..columns)
                .map(|cell| {
                    let (class, score) = best((4..4 + classes).map(|row| values[row * columns + cell]));
                    Candidate {
                        edges: edges([0, 1, 2, 3].map(|row| values[row * columns + cell])),
                        score,
                        class,
                    }
                })
                .collect(),
            Self::Final => rows
                .map(|row| Candidate {
                    edges: [row[0], row[1], row[2], row[3]],
                    score: row[4],
                    class: row[5] as usize,
                })
                .collect(),
            Self::Listed => {
                let Some([labels, boxes, scores]) = listed_outputs(outputs) else { return Vec::new() };
                let all = itertools::izip!(labels, boxes.chunks_exact(4), scores);
                all.map(|(label, row, score)| Candidate {
                    edges: [row[0], row[1], row[2], row[3]],
                    score: *score,
                    class: *label as usize,
                })
                .collect()
            }
            Self::Detr { has_no_object, .. } => {
                let Some([logits, boxes]) = detr_outputs(outputs) else { return Vec::new() };
                let sides = [size.width as f32, size.height as f32];
                let query = |(logits, shares): (&[f32], &[f32])| {
                    let (class, logit) = best(logits[..classes].iter().copied());
                    let odds: f32 = if has_no_object {
                        logits.iter().map(|other| (other - logit).exp()).sum()
                    } else {
                        1.0 + (-logit).exp()
                    };
                    Candidate {
                        edges: edges([0, 1, 2, 3].map(|axis| shares[axis] * sides[axis % 2])),
                        score: odds.powi(if has_no_object { -SOFTMAX_POWER } else { -1 }),
                        class,
                    }
                };
                logits
                    .values
                    .chunks_exact(logits.shape[1])
                    .zip(boxes.values.chunks_exact(4))
                    .map(query)
                    .collect()
            }
        };
        all.into_iter().filter(|candidate| candidate.score >= least && candidate.class < classes).collect()
    }
}

fn listed_outputs<'o>(outputs: &'o [Output<'o>]) -> Option<[&'o [f32]; 3]> {
    let named = |name: &str, columns: usize| {
        Some(&*outputs.iter().find(|output| output.name == name && output.shape[1] == columns)?.values)
    };
    Some([named("labels", 1)?, named("boxes", 4)?, named("scores", 1)?])
}

/// The logits and the boxes. Names decide where both have four columns.
fn detr_outputs<'o>(outputs: &'o [Output<'o>]) -> Option<[&'o Output<'o>; 2]> {
    let boxes = outputs
        .iter()
        .filter(|output| output.shape[1] == 4)
        .max_by_key(|output| output.name.contains("box"))?;
    let others = outputs.iter().filter(|output| {
        output.name != boxes.name && output.shape[0] == boxes.shape[0] && output.shape[1] > 0
    });
    Some([others.min_by_key(|output| !output.name.contains("logits"))?, boxes])
}

/// The column, row and stride of each cell of the grids with strides 8, 16, 32 and so on.
fn cells(size: Size, levels: u32) -> impl Iterator<Item = [f32; 3]> {
    (0..levels).map(|level| 8 << level).flat_map(move |stride| {
        (0..size.height / stride)
            .cartesian_product(0..size.width / stride)
            .map(move |(y, x)| [x as f32, y as f32, stride as f32])
    })
}

fn best(scores: impl Iterator<Item = f32>) -> (usize, f32) {
    scores.enumerate().fold((0, f32::MIN), |best, next| if next.1 > best.1 { next } else { best })
}

fn edges([x, y, width, height]: [f32; 4]) -> [f32; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}
