//! MOTChallenge files: `frame,id,left,top,width,height,confidence,…`, with the id -1 for a mere detection.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::file::SourceFile;
use super::{cells, read_text};
use crate::camera::frame_rate;
use crate::camera::{Detection, Footage, Rect, Sighting, Track, Tracker};
use crate::diagnostic::{Diagnostic, Result, counted};

/// Nine days at 25 a second.
const MAX_FRAMES: u64 = 20_000_000;
const MAX_BOXES_IN_FRAME: usize = 2000;
/// Lines that a title and a header may take.
const MAX_PREAMBLE: usize = 5;
/// By their numbers in ground truth since MOT16. The others are occluders and reflections.
const CLASSES: [(f64, &str); 6] = [
    (1.0, "Pedestrian"),
    (3.0, "Car"),
    (4.0, "Bicycle"),
    (5.0, "Motorcycle"),
    (6.0, "RoadUser"),
    (7.0, "Pedestrian"),
];

struct Row {
    line: u64,
    frame: u64,
    id: Option<u64>,
    detection: Detection,
}

/// The boxes of a file, in the order of frames.
pub struct Boxes {
    name: String,
    rows: Vec<Row>,
    first_frame: u64,
    /// Seconds since frame 1.
    frames: Vec<f64>,
}

pub fn is_mot(start: &str) -> bool {
    let first = cells::lines(start)
        .take(MAX_PREAMBLE)
        .skip_while(|(_, cells)| is_heading(cells))
        .map(|(_, cells)| cells)
        .next();
    first.is_some_and(|cells| matches!(row(0, &cells), Ok(Some(_))))
}

/// A title, or the header of these very columns. Any other header is a table's.
fn is_heading(cells: &[&str]) -> bool {
    let title = |index: usize| cells[index].to_lowercase();
    let has_box =
        || (title(2).contains("left") || title(2) == "x") && (title(4).contains("width") || title(4) == "w");
    cells::number(cells[0]).is_err() && (cells.len() < 6 || title(0).contains("frame") && has_box())
}

pub fn read(
    file: SourceFile,
    path: &Path,
    fps: Option<f64>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Boxes> {
    let name = file.name.clone();
    let fps = fps.map_or_else(|| stated_rate(path), Ok).map_err(|cause| cause.within(&name))?;
    let (text, mut rows, mut skipped) = (file.into_text()?, Vec::new(), 0);
    for (line, cells) in cells::lines(&text)
        .skip_while(|(_, cells)| is_heading(cells))
        .filter(|(_, cells)| cells.len() < 6 || !is_heading(cells))
    {
        let found = row(line, &cells).map_err(|cause| cause.on_line(&name, line))?;
        skipped += usize::from(found.is_none());
        rows.extend(found);
    }
    if skipped > 0 {
        let cause =
            format!("skipped {} with an empty box, or marked as no road user", counted(skipped, "row"));
        warnings.push(Diagnostic::new(cause).within(&name));
    }
    // Sorted in full, so that the order of lines decides no tie.
    let key = |row: &Row| (row.frame, row.detection.rect.edges(), row.detection.confidence, row.id);
    rows.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
    rows.dedup_by(|a, b| key(a) == key(b));
    let (first, last) =
        rows.first().zip(rows.last()).map_or((1, 0), |(first, last)| (first.frame, last.frame));
    if last.saturating_sub(first) >= MAX_FRAMES || last as f64 / fps > 1e10 {
        let cause =
            Diagnostic::new(format!("frame {last} is too far on: a file may span {MAX_FRAMES} frames"));
        return Err(cause.on_line(&name, rows[rows.len() - 1].line));
    }
    if let Some(crowd) = rows.chunk_by(|a, b| a.frame == b.frame).find(|rows| rows.len() > MAX_BOXES_IN_FRAME)
    {
        let cause = format!(
            "frame {} has {} boxes, and the limit is {MAX_BOXES_IN_FRAME}",
            crowd[0].frame,
            crowd.len()
        );
        return Err(Diagnostic::new(cause).on_line(&name, crowd[0].line));
    }
    let frames = (first..=last).map(|frame| (frame as f64 - 1.0) / fps).collect();
    Ok(Boxes { name, rows, first_frame: first, frames })
}

/// From the `seqinfo.ini` that MOTChallenge keeps above `det/` and `gt/`.
fn stated_rate(path: &Path) -> Result<f64> {
    let info =
        path.ancestors().skip(1).take(2).map(|folder| folder.join("seqinfo.ini")).find(|info| info.is_file());
    let text = info.map(|info| read_text(&info)).transpose()?.unwrap_or_default();
    let stated =
        text.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "frameRate");
    stated.map_or_else(
        || {
            Err(Diagnostic::new("a MOTChallenge file has frame numbers and no times")
                .hint("give its frame rate, as in --fps 25"))
        },
        |(_, rate)| frame_rate(rate).map_err(|cause| cause.within("seqinfo.ini")),
    )
}

/// `None` for a row that stands for no road user.
fn row(line: u64, cells: &[&str]) -> Result<Option<Row>> {
    let numbers: Vec<f64> = cells.iter().map(|cell| cells::number(cell)).try_collect()?;
    let ([frame, id, left, top, width, height, rest @ ..], ..=10) = (&numbers[..], numbers.len()) else {
        let cause =
            Diagnostic::new(format!("this row has {}, not 6 to 10", counted(numbers.len(), "column")));
        return Err(cause.hint("a MOTChallenge row is frame,id,left,top,width,height,confidence"));
    };
    if frame.fract() != 0.0 || *frame < 0.0 || id.fract() != 0.0 || *id < -1.0 {
        return Err(Diagnostic::new("the frame and the id must be whole numbers, from 0 and from -1"));
    }
    let class = match *rest {
        [considered, class, _] if class >= 1.0 => match CLASSES.iter().find(|(number, _)| *number == class) {
            Some((_, class)) if considered != 0.0 || *class != "Pedestrian" => Some((*class).into()),
            _ => return Ok(None),
        },
        _ => None,
    };
    // In ground truth the column is a flag, and -1 stands for no score.
    let confidence = rest.first().copied().filter(|score| class.is_none() && *score != -1.0).unwrap_or(1.0);
    Ok(Rect::from_edges([*left, *top, left + width, top + height]).map(|rect| Row {
        line,
        frame: *frame as u64,
        id: (*id >= 0.0).then_some(*id as u64),
        detection: Detection { class, ..Detection::plain(rect, confidence) },
    }))
}

impl Boxes {
    /// The file's own tracks if it has ids, or else those that the tracker finds.
    pub fn into_footage(self, warnings: &mut Vec<Diagnostic>) -> Result<Footage> {
        let Some(with_id) = self.rows.iter().find(|row| row.id.is_some()) else {
            return Ok(self.tracked(warnings));
        };
        if let Some(without) = self.rows.iter().find(|row| row.id.is_none()) {
            let cause = Diagnostic::new(format!("this box has no id, but that on line {} has", with_id.line));
            return Err(cause
                .hint("`wayside track` gives all of them ids")
                .on_line(&self.name, without.line));
        }
        let track = |(id, rows): (Option<u64>, Vec<&Row>)| {
            let id = id.unwrap_or_default();
            if let Some((a, b)) = rows.iter().tuple_windows().find(|(a, b)| a.frame == b.frame) {
                let cause = format!(
                    "track {id} has a box in frame {} on line {} already",
                    a.frame,
                    a.line.min(b.line)
                );
                return Err(Diagnostic::new(cause).on_line(&self.name, a.line.max(b.line)));
            }
            let sighting = |row: &&Row| Sighting {
                frame: (row.frame - self.first_frame) as usize,
                rect: row.detection.rect,
                confidence: row.detection.confidence,
            };
            Ok(Track {
                id,
                class: rows[0].detection.class.clone(),
                colour: None,
                sightings: rows.iter().map(sighting).collect(),
            })
        };
        let by_id = self.rows.iter().into_group_map_by(|row| row.id).into_iter().sorted_by_key(|(id, _)| *id);
        Ok(Footage {
            first_number: self.first_frame,
            tracks: by_id.map(track).try_collect()?,
            frames: self.frames,
        })
    }

    /// Any ids are ignored.
    pub fn tracked(mut self, warnings: &mut Vec<Diagnostic>) -> Footage {
        let scores =
            self.rows.iter().map(|row| row.detection.confidence).sorted_by(f64::total_cmp).collect_vec();
        if let Some((low, high)) =
            scores.first().zip(scores.last()).filter(|(low, high)| **low < 0.0 || **high > 1.0)
        {
            let cause =
                format!("the scores run from {low} to {high}, not from 0 to 1, so their ranks are used");
            warnings.push(Diagnostic::new(cause).within(&self.name));
            for Row { detection, .. } in &mut self.rows {
                let rank = scores.partition_point(|score| *score <= detection.confidence) as f64
                    / scores.len() as f64;
                detection.confidence = 0.25 + 0.75 * rank;
            }
        }
        let (mut tracker, mut rows) = (Tracker::default(), self.rows.into_iter().peekable());
        for (frame, seconds) in (self.first_frame..).zip(self.frames) {
            tracker.step(
                seconds,
                &rows.peeking_take_while(|row| row.frame == frame).map(|row| row.detection).collect_vec(),
            );
        }
        tracker.finish(self.first_frame)
    }
}

pub fn write(footage: &Footage, out: &mut impl Write) -> io::Result<()> {
    let all = footage.tracks.iter().flat_map(|track| track.sightings.iter().map(|seen| (track.id, seen)));
    all.sorted_by_key(|(id, seen)| (seen.frame, *id)).try_for_each(
        |(id, Sighting { frame, rect, confidence })| {
            let (frame, [left, top, ..], Rect { width, height, .. }) =
                (footage.first_number + *frame as u64, rect.edges(), rect);
            writeln!(out, "{frame},{id},{left:.2},{top:.2},{width:.2},{height:.2},{confidence:.3},-1,-1,-1")
        },
    )
}
