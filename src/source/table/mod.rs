//! Trajectory tables: a time, an id, a position, and one property for each other column.

mod chunks;
mod clock;
mod columns;
mod header;
mod layouts;
mod live;
mod long;
mod numbers;
mod rows;
mod units;

use std::io::BufRead;

use self::chunks::{Chunk, Chunks};
use self::clock::Clock;
pub use self::columns::ColumnChoice;
use self::columns::Columns;
use self::header::Header;
pub use self::header::missing_header;
pub use self::layouts::is_companion;
use self::layouts::{Companions, Layout};
pub use self::live::LiveTable;
use self::rows::{Format, Rows};
use super::file::{SourceFile, unreadable};
use super::intake::Intake;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Crs;

/// Bytes in a chunk, at least and at most. In between it is this many for each name, since every chunk has to
/// learn the names again.
const CHUNK: (usize, usize) = (2 << 20, 16 << 20);
const BYTES_A_NAME: usize = 512;
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy)]
pub struct TableKind {
    pub layout: Option<&'static str>,
    pub has_positions: bool,
}

/// `None` if no line names a time and an id.
pub fn tell(start: &str, choices: &[ColumnChoice]) -> Option<TableKind> {
    let header = Header::find(start, choices)?;
    let has_positions =
        Columns::of(&header, choices, false, &mut Vec::new()).is_ok_and(|columns| columns.position.is_some());
    Some(TableKind { layout: Layout::of(&header).map(Layout::name), has_positions })
}

pub fn read(file: SourceFile, intake: &mut Intake) -> Result<()> {
    let (name, mut warnings) = (file.name.clone(), Vec::new());
    let format = format(&file, intake, &mut warnings)?;
    intake.warnings.extend(warnings.into_iter().map(|warning| warning.within(&name)));
    let (preamble, line_end) =
        (format.header.preamble as u64, if file.start().contains('\n') { b'\n' } else { b'\r' });
    let mut input = file.into_reader()?;
    for _ in 0..preamble {
        input.skip_until(line_end).map_err(|error| unreadable(&error).within(&name))?;
    }
    let (mut chunks, mut rows) = (Chunks::new(input, &name, &format), Rows::new(&name, &format));
    // Each round is parsed while the one before is stored.
    let mut parsed: Vec<(Chunk, Option<Rows>)> = Vec::new();
    loop {
        let size = (BYTES_A_NAME * rows.batch.names.len()).clamp(CHUNK.0, CHUNK.1);
        let (mut round, mut failure) = (Vec::new(), Ok(()));
        while round.len() < rayon::current_num_threads().min(MAX_THREADS) {
            match chunks.next(size) {
                Ok(Some(chunk)) => round.push((chunk, None)),
                end => {
                    failure = end.map(drop);
                    break;
                }
            }
        }
        rayon::in_place_scope(|scope| {
            // The rows of a long table depend on each other.
            for (chunk, outcome) in round.iter_mut().filter(|_| !format.columns.is_long()) {
                scope.spawn(|_| {
                    let mut own = Rows::new(&name, &format);
                    *outcome = chunk.read_into(&mut own, &format).ok().map(|()| own);
                });
            }
            store(parsed.drain(..), &mut rows, &format, intake)
        })?;
        if round.is_empty() || failure.is_err() {
            store(round.into_iter(), &mut rows, &format, intake)?;
            return failure.and_then(|()| intake.accept(rows.finish()));
        }
        parsed = round;
    }
}

/// A chunk that could not be read on its own is read again after those before it, which gives its error.
fn store(
    chunks: impl Iterator<Item = (Chunk, Option<Rows>)>,
    rows: &mut Rows,
    format: &Format,
    intake: &mut Intake,
) -> Result<()> {
    for (chunk, parsed) in chunks {
        if !parsed.is_some_and(|parsed| rows.absorb(parsed)) {
            chunk.read_into(rows, format)?;
        }
        intake.offer(&mut rows.batch)?;
    }
    Ok(())
}

fn format(file: &SourceFile, intake: &Intake, warnings: &mut Vec<Diagnostic>) -> Result<Format> {
    let (start, options) = (file.start(), intake.options);
    let header = Header::find(&start, &options.columns)
        .ok_or_else(|| missing_header(&start, &options.columns).within(&file.name))?;
    let prefers_plane = options.crs == Some(Crs::Local) || options.placement.is_some();
    let columns = Columns::of(&header, &options.columns, prefers_plane, warnings)
        .map_err(|cause| cause.on_line(&file.name, header.preamble as u64 + 1))?;
    let mut companions = match columns.layout {
        Some(Layout::LevelX) => {
            Companions::beside(&file.path, warnings).map_err(|cause| cause.within(&file.name))?
        }
        _ => Companions::default(),
    };
    companions.frame_rate = options.cameras.fps.or(companions.frame_rate);
    if columns.layout == Some(Layout::Vissim) && columns.position.is_none() {
        warnings.push(
            Diagnostic::new("this vehicle record has no positions")
                .hint("add the attribute `Coordinate front` to it in Vissim"),
        );
    }
    Ok(Format {
        clock: Clock::new(options.zone.clone(), columns.date_order(), &start),
        header,
        columns,
        companions,
        stem: file.stem(),
        subjects: options.subjects.clone(),
    })
}
