//! `query --annotate`: the answers at each tick of a clip, for drawing on it.

use std::path::Path;

use itertools::Itertools;

use super::args::Shared;
use super::console::{self, note};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::KnowledgeBase;
use crate::model::{Duration, Interval, Value};
use crate::query::{self, Query, Ticks};
use crate::video::{self, Caption};

const TICK: Duration = Duration(200_000);

/// What can be refused before the clip is read.
pub fn check_annotation(target: &Path, shared: &Shared) -> Result<()> {
    let is_target = |path: &Path| {
        path.canonicalize().is_ok_and(|path| target.canonicalize().is_ok_and(|target| target == path))
    };
    let cause = if shared.sources().data.iter().any(|path| {
        is_target(path) || path.is_dir() && target.file_name().is_some_and(|name| is_target(&path.join(name)))
    }) {
        "--annotate would overwrite the data"
    } else if std::path::absolute(target)?.parent().is_none_or(|folder| !folder.is_dir()) {
        "there is no such folder"
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(cause).within(target.display()))
}

pub fn annotate(
    kb: &mut KnowledgeBase,
    query: &Query,
    every: Option<Duration>,
    shared: &Shared,
    target: &Path,
) -> Result<()> {
    let recordings = std::mem::take(&mut kb.recordings);
    let clips = recordings.iter().filter_map(|recording| Some((recording.clip.as_ref()?, &recording.camera)));
    let Ok((clip, camera)) = clips.exactly_one() else {
        return Err(Diagnostic::new("--annotate needs exactly one video file in --data"));
    };
    let every = every.unwrap_or(TICK);
    let span = Interval::new(camera.time_of(0).floor(every), camera.time_of(camera.footage.frames.len() - 1));
    let progress = console::progress("Answering", "{human_pos} of {human_len} ticks");
    let answer = query::series(
        kb,
        query,
        &shared.settings(),
        &Ticks { every, from: Some(span.start), to: Some(span.end), progress },
    )?;
    let (printer, mut rows) = (shared.printer(), answer.values().peekable());
    let captions = span.pulses(every).map(|time| {
        let rows =
            rows.peeking_take_while(|row| row[0].instant() == Some(time)).map(|row| &row[1..]).collect_vec();
        let values = || rows.iter().copied().flatten();
        Caption {
            time,
            lines: rows.iter().map(|row| printer.line(&answer, row)).collect(),
            names: values().filter_map(Value::name).map(|name| answer.label(name).into()).collect(),
            shapes: values()
                .map(|value| value.vertices().to_vec())
                .filter(|vertices| !vertices.is_empty())
                .collect(),
        }
    });
    video::annotate(
        clip,
        camera,
        &captions.collect_vec(),
        target,
        &console::progress("Drawing", "{human_pos} of {human_len} frames"),
    )?;
    note(format_args!("Wrote {}.", target.display()));
    Ok(())
}
