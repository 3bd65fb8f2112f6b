//! Tables, as text or Parquet. Most have a time, an id, a position, and one property for each other column.

mod cell;
mod chunks;
mod clock;
mod columns;
mod companions;
mod content;
mod controller;
mod features;
mod format;
mod frame;
mod header;
mod layouts;
mod live;
mod long;
mod measures;
mod numbers;
mod parquet;
mod parts;
mod preview;
mod rows;
mod signals;
mod units;

use std::path::PathBuf;

pub use self::columns::ColumnChoice;
use self::columns::Columns;
pub use self::companions::is_companion;
pub use self::content::Content;
use self::format::Format;
pub use self::frame::Frame;
pub use self::header::missing_header;
use self::header::{Header, lacking_columns};
use self::layouts::Layout;
pub use self::live::LiveTable;
use self::parts::{Part, Parts};
pub use self::parts::{each_row, header_of, is_typed};
pub use self::preview::{Preview, column_meanings};
use self::rows::Rows;
pub use self::rows::is_blank;
use self::units::Role;
use super::Placement;
use super::file::SourceFile;
use super::intake::Intake;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Crs;

/// Bytes in a part, at least and at most. In between it is this many for each name, since every part has to
/// learn the names again.
const PART: (usize, usize) = (2 << 20, 16 << 20);
const BYTES_A_NAME: usize = 512;
const MAX_THREADS: usize = 8;

#[derive(Clone)]
pub struct TableKind {
    pub content: Content,
    /// The name of its data set, or empty.
    pub layout: &'static str,
    pub has_positions: bool,
    /// What it has in common with the other files of its recording.
    pub recording: Option<PathBuf>,
}

/// `None` for text that has no header of a known kind.
pub fn tell(file: &SourceFile, choices: &[ColumnChoice]) -> Result<Option<TableKind>> {
    let Some(header) = header_of(file, choices)? else { return Ok(None) };
    let (content, layout) = (
        Content::of(&header, choices).ok_or_else(|| lacking_columns(&header, choices))?,
        Layout::of(&header),
    );
    let has_positions =
        Columns::of(&header, choices, false, &mut Vec::new()).is_ok_and(|columns| columns.has_positions());
    let recording =
        (layout.has_recordings || content == Content::Lights).then(|| companions::recording_of(&file.path));
    Ok(Some(TableKind { content, layout: layout.name, has_positions, recording }))
}

pub fn read(file: SourceFile, content: Content, intake: &mut Intake) -> Result<()> {
    let header = header_of(&file, &intake.options.columns)
        .map_err(|cause| cause.within(&file.name))?
        .unwrap_or_default();
    match content {
        Content::SignalLinks => signals::read_links(file, &header, intake),
        Content::ControllerLog => controller::read_log(file, &header, intake),
        Content::Detectors => controller::read_detectors(file, &header, intake),
        Content::Features => features::read(file, &header, intake),
        _ => read_samples(file, header, intake),
    }
}

fn read_samples(file: SourceFile, header: Header, intake: &mut Intake) -> Result<()> {
    let (name, line, mut warnings) = (file.name.clone(), header.preamble as u64 + 1, Vec::new());
    let mut format = Format::new(header, Some(&file.path), intake.options, &mut warnings)
        .map_err(|cause| cause.on_line(&name, line))?;
    let Format { columns, source, .. } = &format;
    // Where a recording goes in time depends on all rows of those before it.
    let is_whole = source.recording.is_some() || columns.get(Role::Recording).is_some();
    if !columns.has_positions()
        && !columns.is_long()
        && columns.get(Role::State).is_none()
        && format.lights.is_none()
    {
        intake.unplaced.push(name.clone());
    }
    (format.stem, format.subjects) =
        (file.stem(), intake.subject_filter().filter(|_| !is_whole && format.lights.is_none()));
    let mut rows = Rows::new(&name, &format);
    place(&format, &mut rows, intake).map_err(|cause| cause.within(&name))?;
    let mut parts = Parts::open(file, &format.header, |column| {
        format.columns.is_read(column) || format.lights.is_some()
    })?;
    warnings.extend(
        parts
            .left_out()
            .iter()
            .map(|title| Diagnostic::new(format!("the column `{title}` is nested, and is left out"))),
    );
    intake.warnings.extend(warnings.into_iter().map(|warning| warning.within(&name)));
    // Each round is parsed while the one before is stored.
    let mut parsed: Vec<(Part, Option<Rows>)> = Vec::new();
    loop {
        intake.options.check_cancelled()?;
        let size = (BYTES_A_NAME * rows.batch.names.len()).clamp(PART.0, PART.1);
        let (mut round, mut failure) = (Vec::new(), Ok(()));
        while round.len() < rayon::current_num_threads().min(MAX_THREADS) {
            match parts.next(size) {
                Ok(Some(part)) => round.push((part, None)),
                end => {
                    failure = end.map(drop);
                    break;
                }
            }
        }
        rayon::in_place_scope(|scope| {
            // The rows of a long table depend on each other.
            for (part, outcome) in round.iter_mut().filter(|_| !format.columns.is_long()) {
                scope.spawn(|_| {
                    let mut own = Rows::new(&name, &format);
                    *outcome = read_part(part, &mut own, &format).ok().map(|()| own);
                });
            }
            store(parsed.drain(..), &mut rows, &format, intake)
        })?;
        if round.is_empty() || failure.is_err() {
            store(round.into_iter(), &mut rows, &format, intake)?;
            let (batch, tracks) = rows.finish();
            return failure.and_then(|()| intake.accept_tracks(batch, tracks));
        }
        parsed = round;
    }
}

/// Gives the table the coordinate system that GeoParquet states, or that its data set is known to have.
fn place(
    Format { header, columns, companions, .. }: &Format,
    rows: &mut Rows,
    intake: &mut Intake,
) -> Result<()> {
    let stated = header
        .geometry
        .as_ref()
        .filter(|_| columns.get(Role::Point).is_some())
        .map(|(_, code)| code.as_deref());
    let placement = match stated {
        Some(code @ (Some("4326") | None)) => {
            let is_open = code.is_none() && intake.options.crs == Some(Crs::Wgs84);
            rows.batch.crs = (!is_open).then_some((if code.is_some() { Crs::Wgs84 } else { Crs::Local }, 1));
            None
        }
        Some(_) if intake.options.crs == Some(Crs::Local) => None,
        Some(Some(code)) => Some(Placement::of_epsg(code)?),
        None if columns.get(Role::X).is_some_and(|x| x.is_chosen) => None,
        None => companions.placement(columns.layout, intake)?,
    };
    intake.place_file(placement);
    Ok(())
}

fn read_part(part: &Part, rows: &mut Rows, format: &Format) -> Result<()> {
    let origin = rows.batch.origin.clone();
    part.each_row(&format.header, &origin, &mut |cells, line| rows.add(cells, line, format))
}

/// A part that could not be read on its own is read again after those before it, which gives its error.
fn store(
    parts: impl Iterator<Item = (Part, Option<Rows>)>,
    rows: &mut Rows,
    format: &Format,
    intake: &mut Intake,
) -> Result<()> {
    for (part, parsed) in parts {
        if !parsed.is_some_and(|parsed| rows.absorb(parsed)) {
            read_part(&part, rows, format)?;
        }
        // A later recording is placed after the end of the first, which is not known yet.
        if rows.tracks.len() < 2 {
            intake.offer_tracks(&mut rows.batch, &mut rows.tracks)?;
        }
    }
    Ok(())
}
