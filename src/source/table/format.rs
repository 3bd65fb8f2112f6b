//! How one table is read: its columns, its clock, and what the audit needs to know of its source.

use std::path::Path;

use super::clock::Clock;
use super::columns::{Columns, plain};
use super::companions::{Companions, recording_of};
use super::header::Header;
use super::signals::LightColumns;
use super::units::Role;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::audit::{Ids, Reference, Source, Titles, clock_time_doubt};
use crate::source::{ReadOptions, SubjectFilter};

/// The seconds that a time of day can have. Timetables go on past midnight.
pub const LONGEST_DAY: f64 = 240_000.0;

pub struct Format {
    pub header: Header,
    pub columns: Columns,
    pub lights: Option<LightColumns>,
    pub companions: Companions,
    pub clock: Clock,
    pub source: Source,
    /// The id of a table that is one track.
    pub stem: String,
    /// The rows of other subjects are passed over.
    pub subjects: Option<SubjectFilter>,
}

impl Format {
    /// `path` is `None` for a feed.
    pub fn new(
        header: Header,
        path: Option<&Path>,
        options: &ReadOptions,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut columns = Columns::of(&header, &options.columns, options.prefers_plane(), warnings)?;
        let lights = LightColumns::of(&header, &options.columns);
        let main_geometry = header.geometry.as_ref().and(columns.get(Role::Point)).map(|point| point.column);
        let is_skipped = lights.is_some() || options.skips_other_columns && columns.has_positions();
        columns.properties.retain(|(column, _)| !is_skipped && Some(*column) != main_geometry);
        let mut companions = path
            .map(|path| Companions::beside(path, columns.layout, &options.memory, warnings))
            .transpose()?
            .unwrap_or_default();
        companions.frame_rate = options.cameras.fps.or(companions.frame_rate);
        if header.vissim_units.is_some() && columns.position.is_none() {
            warnings.push(
                Diagnostic::new("this vehicle record has no positions")
                    .hint("add the attribute `Coordinate front` to it in Vissim"),
            );
        }
        warnings.extend(doubt_time(&header, &columns, options));
        let recording = path
            .filter(|_| columns.layout.has_recordings || lights.is_some())
            .map(|path| recording_of(path).display().to_string());
        Ok(Self {
            clock: Clock::new(
                companions.zone.clone().or(options.zone.clone()),
                columns.date_order(),
                &header.sample,
            ),
            source: Source { recording, ..source(&header, &columns, options) },
            header,
            columns,
            lights,
            companions,
            stem: "track".into(),
            subjects: None,
        })
    }
}

fn source(header: &Header, columns: &Columns, options: &ReadOptions) -> Source {
    let has = |role| columns.get(role).is_some();
    let title = |role| columns.get(role).map(|source| header.titles[source.column].clone());
    let without_unit =
        |role| title(role).filter(|_| columns.get(role).is_some_and(|source| source.unit_name.is_none()));
    let is_placed = columns.has_positions() || columns.is_long();
    let is_centre =
        columns.position.and_then(|([x, _], _)| title(x)).is_some_and(|title| plain(&title).contains("cent"));
    Source {
        ids: if columns.has_positions() && !columns.is_long() { columns.layout.ids } else { Ids::Stated },
        recording: None,
        is_of_one_site: columns.layout.has_recordings,
        reference: options.reference.unwrap_or(if is_centre {
            Reference::Centre
        } else {
            columns.layout.reference
        }),
        derives: [has(Role::Speed) || has(Role::SpeedEast) && has(Role::SpeedNorth), has(Role::Heading)]
            .map(|is_given| is_placed && !is_given),
        has_own_classes: title(Role::Class).is_some_and(|title| plain(&title) == "type"),
        usual_class: None,
        titles: Titles {
            time: without_unit(Role::Time),
            speed: title(Role::Speed).zip(columns.get(Role::Speed).map(|speed| speed.unit.factor)),
            heading: without_unit(Role::Heading),
            plane: without_unit(Role::X).zip(without_unit(Role::Y)).map(Into::into),
            id: title(Role::Id).filter(|_| columns.get(Role::Id).is_some_and(|id| !id.is_chosen)),
            other_id: columns.other_id(header).cloned(),
            is_fixed: false,
        },
    }
}

/// For a time that is a plain number, and may not be seconds since 1970.
fn doubt_time(header: &Header, columns: &Columns, options: &ReadOptions) -> Option<Diagnostic> {
    let time = columns.get(Role::Time).filter(|time| time.unit_name.is_none())?;
    let (title, mut cells) = (&header.titles[time.column], header.examples(time.column));
    let is_padded = |cell: &str| {
        cell.starts_with('0')
            && cell.split('.').next().is_some_and(|whole| whole.len() == 6 && whole.parse::<u32>().is_ok())
    };
    if cells.clone().any(is_padded) {
        return Some(clock_time_doubt(title).diagnostic());
    }
    let date = columns.get(Role::Date).filter(|_| options.zone.is_none())?;
    cells.next()?.parse::<f64>().is_ok_and(|seconds| seconds < LONGEST_DAY).then(|| {
        Diagnostic::new(format!(
            "`{title}` is read as seconds since 1970, without the date in `{}`",
            header.titles[date.column]
        ))
        .hint("if it is the time of day, give the zone with --tz")
    })
}
