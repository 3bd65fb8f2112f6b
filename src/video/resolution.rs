//! The lowest level of an image pyramid at which the detector still agrees with full resolution.

use itertools::Itertools;

use super::detector::GRID;
use super::opencv_failed;
use super::windows::Histogram;
use crate::camera::{CONFIDENT, Detection};
use crate::diagnostic::Result;

/// The sides of the lower levels, as shares of the full one.
const LEVELS: [f64; 3] = [0.75, 0.5, 0.375];
/// Boxes, of both resolutions together, that an agreement must rest on.
const EVIDENCE: f64 = 12.0;
/// The weight that earlier checks keep at each new one.
const MEMORY: f64 = 0.85;
/// Seconds between checks at a lower level, and at full resolution, where no accuracy is at stake.
const RECHECK: f64 = 2.0;
const RECHECK_AT_FULL: f64 = 6.0;
/// While the lower levels keep failing, the wait doubles up to this.
const LONGEST_WAIT: f64 = 48.0;
/// The correlation of histograms below which it is another scene, and all checks are forgotten.
const SAME_SCENE: f64 = 0.85;
const SAME_BOX: f64 = 0.5;

pub struct Pyramid {
    full: i32,
    lower: Vec<Level>,
    accuracy: f64,
    scene: Option<Histogram>,
    next_check: f64,
    wait_at_full: f64,
}

struct Level {
    side: i32,
    /// Confident boxes at both resolutions, and those of them that the other has too.
    boxes: f64,
    agreed: f64,
}

impl Pyramid {
    /// With an accuracy of 1 there is only the full side.
    pub fn new(full: i32, accuracy: f64) -> Self {
        let sides = LEVELS
            .iter()
            .map(|share| (f64::from(full) * share / f64::from(GRID)).round() as i32 * GRID)
            .dedup();
        let lower = sides
            .filter(|side| accuracy < 1.0 && (2 * GRID..full).contains(side))
            .map(|side| Level { side, boxes: 0.0, agreed: 0.0 });
        Self {
            full,
            lower: lower.collect(),
            accuracy,
            scene: None,
            next_check: 0.0,
            wait_at_full: RECHECK_AT_FULL,
        }
    }

    /// The detections of a key frame, and the side that they were found at.
    pub fn detect(
        &mut self,
        seconds: f64,
        histogram: Histogram,
        mut detect: impl FnMut(i32) -> Result<Vec<Detection>>,
    ) -> Result<(Vec<Detection>, i32)> {
        let likeness = self
            .scene
            .as_ref()
            .map(|scene| scene.correlation(&histogram))
            .transpose()
            .map_err(opencv_failed)?;
        if likeness.is_none_or(|likeness| likeness < SAME_SCENE) {
            self.lower.iter_mut().for_each(|level| (level.boxes, level.agreed) = (0.0, 0.0));
            (self.scene, self.next_check, self.wait_at_full) = (Some(histogram), seconds, RECHECK_AT_FULL);
        }
        if seconds < self.next_check {
            return Ok((detect(self.side())?, self.side()));
        }
        let reference = detect(self.full)?;
        // An empty road says nothing of what would be missed on it.
        if confident(&reference).next().is_none() {
            self.next_check = if self.side() == self.full { seconds } else { seconds + RECHECK };
            return Ok((reference, self.full));
        }
        let mut is_settled = true;
        for level in &mut self.lower {
            level.compare(&reference, &detect(level.side)?);
            // Even if all the boxes still lacking agreed, it would fall short.
            if level.boxes - level.agreed > (1.0 - self.accuracy) * level.boxes.max(EVIDENCE) {
                break;
            }
            is_settled &= level.boxes >= EVIDENCE;
        }
        if is_settled && self.side() == self.full {
            self.next_check = seconds + self.wait_at_full;
            self.wait_at_full = (2.0 * self.wait_at_full).min(LONGEST_WAIT);
        } else if is_settled {
            (self.next_check, self.wait_at_full) = (seconds + RECHECK, RECHECK_AT_FULL);
        }
        Ok((reference, self.full))
    }

    fn side(&self) -> i32 {
        let proven = self
            .lower
            .iter()
            .take_while(|level| level.boxes >= EVIDENCE && level.agreed >= self.accuracy * level.boxes);
        proven.last().map_or(self.full, |level| level.side)
    }
}

impl Level {
    /// `agreed / boxes` is the F-score.
    fn compare(&mut self, reference: &[Detection], own: &[Detection]) {
        let found_in = |others: &[Detection], one: &Detection| {
            confident(others).any(|other| other.rect.overlap(one.rect) >= SAME_BOX)
        };
        let verdicts = confident(reference)
            .map(|one| found_in(own, one))
            .chain(confident(own).map(|one| found_in(reference, one)))
            .collect_vec();
        self.boxes = MEMORY * self.boxes + verdicts.len() as f64;
        self.agreed = MEMORY * self.agreed + verdicts.iter().filter(|agrees| **agrees).count() as f64;
    }
}

fn confident(detections: &[Detection]) -> impl Iterator<Item = &Detection> {
    detections.iter().filter(|detection| detection.confidence >= CONFIDENT)
}
