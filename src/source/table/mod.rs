//! Trajectory tables: a time, an id, a position, and one property for each other column.

mod clock;
mod columns;
mod header;
mod layouts;
mod long;
mod numbers;
mod rows;
mod units;

use std::io::BufRead;

use csv::StringRecord;

use self::clock::Clock;
pub use self::columns::ColumnChoice;
use self::columns::Columns;
use self::header::Header;
pub use self::header::missing_header;
pub use self::layouts::is_companion;
use self::layouts::{Companions, Layout};
use self::rows::{Format, Rows};
use self::units::Role;
use super::file::{SourceFile, not_utf8, unreadable};
use super::intake::Intake;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Crs;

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
    let mut records = csv::ReaderBuilder::new()
        .delimiter(format.header.separator)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(input);
    let (mut rows, mut record) = (Rows::new(&name, &format), StringRecord::new());
    loop {
        let outcome = records.read_record(&mut record);
        let line = preamble + record.position().map_or(1, csv::Position::line);
        match outcome.map_err(|error| error.into_kind()) {
            Ok(true) => rows.add(&record, line, &format),
            Ok(false) => return intake.accept(rows.finish()),
            Err(csv::ErrorKind::Io(error)) => Err(unreadable(&error)),
            Err(_) => Err(not_utf8()),
        }
        .map_err(|cause| cause.on_line(&name, line))?;
        intake.offer(&mut rows.batch)?;
    }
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
    let order = [Role::Date, Role::Time].into_iter().find_map(|role| columns.get(role)?.unit_name.as_deref());
    Ok(Format {
        clock: Clock::new(options.zone.clone(), order, &start),
        header,
        columns,
        companions,
        stem: file.stem(),
    })
}
