//! A table's first rows and the meanings of its columns, from which a user can correct how it is read.

use serde::Serialize;

use super::columns::Columns;
use super::header::Header;
use super::parts::header_of;
use super::units::Role;
use crate::source::ReadOptions;
use crate::source::file::SourceFile;

const ROWS: usize = 3;
/// The meanings that most tables need.
const USUAL: [Role; 12] = [
    Role::Time,
    Role::Date,
    Role::Id,
    Role::Class,
    Role::X,
    Role::Y,
    Role::Longitude,
    Role::Latitude,
    Role::Speed,
    Role::Heading,
    Role::Length,
    Role::Width,
];

#[derive(Serialize)]
pub struct Preview {
    file: String,
    titles: Vec<String>,
    rows: Vec<Vec<String>>,
    columns: Vec<ReadColumn>,
}

#[derive(Serialize)]
struct ReadColumn {
    meaning: &'static str,
    title: String,
    unit: Option<String>,
}

impl Preview {
    /// `None` for a file that has no line of several cells.
    pub fn of(file: &SourceFile, options: &ReadOptions) -> Option<Self> {
        let likely = || Header::likeliest(&file.start()).filter(|_| !file.start_bytes().contains(&0));
        let header = header_of(file, &options.columns)
            .ok()?
            .or_else(likely)
            .filter(|header| header.titles.len() > 1)?;
        let read = Columns::of(&header, &options.columns, options.prefers_plane(), &mut Vec::new()).ok();
        let column = |role: &Role| {
            let source = read.as_ref()?.get(*role)?;
            Some(ReadColumn {
                meaning: role.name(),
                title: header.titles[source.column].clone(),
                unit: source.unit_name.clone(),
            })
        };
        let columns = USUAL.iter().filter_map(column).collect();
        Some(Self {
            file: file.name.clone(),
            titles: header.titles,
            rows: header.sample.into_iter().take(ROWS).collect(),
            columns,
        })
    }
}

/// The usual meanings of `--columns`, each with its units. Of several spellings of a unit it has the first.
pub fn column_meanings() -> Vec<(&'static str, Vec<&'static str>)> {
    let units = |role: Role| {
        let distinct = role.units().chunk_by(|a, b| a.1 == b.1).map(|spellings| spellings[0].0);
        distinct.chain(super::columns::time_units(Some(role)).iter().copied()).collect()
    };
    USUAL.map(|role| (role.name(), units(role))).into()
}
