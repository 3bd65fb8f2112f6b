//! What each column of a table means: by `--columns`, by a data set's layout, or by its title.

use itertools::Itertools;

use super::header::Header;
use super::layouts::Layout;
use super::signals::holds_states;
use super::units::{Role, Unit};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::Crs;

/// As the title of `id`: the table is one track, named after its file.
const FILE_NAME: &str = "-";

/// One entry of `--columns`.
#[derive(Clone, Debug)]
pub struct ColumnChoice {
    /// A role, or else a property.
    meaning: String,
    title: String,
    unit: Option<String>,
}

#[derive(Clone)]
pub struct Source {
    pub column: usize,
    pub unit: Unit,
    /// As it was stated. For a time it may be `frame`, `hhmmss`, `dmy` or `mdy`.
    pub unit_name: Option<String>,
    /// Whether `--columns` names it.
    pub is_chosen: bool,
}

pub struct Columns {
    pub layout: &'static Layout,
    by_role: Vec<Option<Source>>,
    pub position: Option<([Role; 2], Crs)>,
    /// The columns that are properties as they stand.
    pub properties: Vec<(usize, String)>,
    /// The columns that give the probability of a class, each with the word for that.
    pub probabilities: Vec<(usize, String)>,
}

impl ColumnChoice {
    /// `MEANING=TITLE` or `MEANING=TITLE:UNIT`.
    pub fn parse(text: &str) -> Result<Self> {
        let (meaning, rest) = text.split_once('=').ok_or_else(|| {
            Diagnostic::new("write it as MEANING=TITLE or MEANING=TITLE:UNIT, such as speed=v:m/s")
        })?;
        let (title, unit) = rest.rsplit_once(':').map_or((rest, None), |(title, unit)| {
            (title, Some(unit.trim().to_owned()).filter(|unit| !unit.is_empty()))
        });
        let choice = Self { meaning: meaning.trim().into(), title: title.trim().into(), unit };
        match (choice.role(), choice.unit.as_deref()) {
            (Some(role), name) if unit_of(role, name).is_some() => Ok(choice),
            (None, None) => Ok(choice),
            (role, _) => {
                let known = role
                    .map_or(&[][..], Role::units)
                    .iter()
                    .map(|(name, _)| *name)
                    .chain(time_units(role).iter().copied())
                    .join(", ");
                Err(Diagnostic::new(if known.is_empty() {
                    format!("`{meaning}` takes no unit")
                } else {
                    format!("the units of `{meaning}` are {known}")
                }))
            }
        }
    }

    fn role(&self) -> Option<Role> {
        Role::ALL
            .iter()
            .find(|(_, spellings)| spellings.contains(&&*plain(&self.meaning)))
            .map(|(role, _)| *role)
    }

    pub fn column(&self, header: &Header) -> Option<usize> {
        let position = |is_it: &dyn Fn(&str) -> bool| header.titles.iter().position(|title| is_it(title));
        position(&|title| title == self.title)
            .or_else(|| position(&|title| plain(title) == plain(&self.title)))
    }
}

pub fn time_units(role: Option<Role>) -> &'static [&'static str] {
    match role {
        Some(Role::Time) => &["frame", "hhmmss", "dmy", "mdy"],
        Some(Role::Date) => &["dmy", "mdy"],
        _ => &[],
    }
}

fn unit_of(role: Role, name: Option<&str>) -> Option<Unit> {
    role.unit(name.filter(|name| !time_units(Some(role)).contains(name)))
}

pub fn lacking(header: &Header, choices: &[ColumnChoice]) -> Vec<&'static str> {
    let layout = Layout::of(header);
    let has = |role| find(role, header, layout, choices, &mut Vec::new()).is_some();
    [(Role::Time, has(Role::Time) || has(Role::Date)), (Role::Id, has(Role::Id) || is_one_track(choices))]
        .into_iter()
        .filter(|(_, has)| !has)
        .map(|(role, _)| role.name())
        .collect()
}

fn is_one_track(choices: &[ColumnChoice]) -> bool {
    choices.iter().any(|choice| choice.role() == Some(Role::Id) && choice.title == FILE_NAME)
}

/// In lower case, without separators.
pub fn plain(title: &str) -> String {
    title.to_lowercase().replace([' ', '-', '_'], "")
}

/// The ways to read a title as a name and a unit: `speed`, `speed (m/s)`, `speed [m/s]`, `speed_mps`.
fn readings(title: &str) -> impl Iterator<Item = (String, Option<&str>, bool)> {
    let bracketed = title
        .strip_suffix([')', ']'])
        .and_then(|open| open.rsplit_once(['(', '[']))
        .map(|parts| (parts, true));
    let parted = bracketed.or_else(|| title.rsplit_once(['_', ' ', '-']).map(|parts| (parts, false)));
    [(plain(title), None, false)]
        .into_iter()
        .chain(parted.map(|((name, unit), is_bracketed)| (plain(name), Some(unit.trim()), is_bracketed)))
}

fn find(
    role: Role,
    header: &Header,
    layout: &Layout,
    choices: &[ColumnChoice],
    doubts: &mut Vec<Diagnostic>,
) -> Option<Source> {
    let source = |column: usize, name: Option<&str>| {
        Some(Source { column, unit: unit_of(role, name)?, unit_name: name.map(Into::into), is_chosen: false })
    };
    let stated = |column: usize| {
        header
            .vissim_units
            .as_ref()
            .and_then(|units| units[column].as_deref())
            .filter(|_| !role.units().is_empty())
    };
    if let Some((choice, column)) = choices
        .iter()
        .rev()
        .filter(|choice| choice.role() == Some(role))
        .find_map(|choice| Some((choice, choice.column(header)?)))
    {
        let in_title = readings(&header.titles[column])
            .filter_map(|(_, unit, _)| unit)
            .find(|unit| unit_of(role, Some(unit)).is_some());
        return source(column, choice.unit.as_deref().or(in_title).or(stated(column)))
            .map(|found| Source { is_chosen: true, ..found });
    }
    let is_free = |column: &usize| choices.iter().all(|choice| choice.column(header) != Some(*column));
    for (_, title, unit) in layout.columns.iter().filter(|(own, ..)| *own == role) {
        if let Some(column) = header.column(&[title]).filter(is_free) {
            return source(column, unit.or(stated(column)));
        }
    }
    let all = || {
        (0..header.titles.len())
            .filter(is_free)
            .flat_map(|column| readings(&header.titles[column]).map(move |reading| (column, reading)))
    };
    for spelling in Role::ALL[role as usize].1 {
        for (column, (_, unit, is_bracketed)) in
            all().filter(|(_, (name, ..))| name == spelling).sorted_by_key(|(_, (_, unit, _))| unit.is_some())
        {
            match source(column, unit.or(stated(column))) {
                Some(found) => return Some(found),
                None if !role.units().is_empty() && (is_bracketed || unit == Some("rad")) => {
                    let (title, units) =
                        (&header.titles[column], role.units().iter().map(|(name, _)| *name).join(", "));
                    let cause = Diagnostic::new(format!(
                        "the unit of `{title}` is unknown or ambiguous, so it is not read as `{}`",
                        role.name()
                    ));
                    doubts.push(
                        cause.hint(format!(
                            "add --columns '{}={title}:UNIT', with one of {units}",
                            role.name()
                        )),
                    );
                }
                None => {}
            }
        }
    }
    None
}

impl Columns {
    /// `prefers_plane` chooses where a table has both kinds of position.
    pub fn of(
        header: &Header,
        choices: &[ColumnChoice],
        prefers_plane: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let spelt = header.titles.iter().map(|title| title.to_lowercase().replace([' ', '-'], "_"));
        if let Some(twice) = spelt.filter(|title| !title.is_empty()).duplicates().next() {
            return Err(Diagnostic::new(format!("two columns are called `{twice}`")));
        }
        for choice in
            choices.iter().filter(|choice| choice.title != FILE_NAME && choice.column(header).is_none())
        {
            warnings.push(Diagnostic::new(format!(
                "--columns names `{}`, which is no column here",
                choice.title
            )));
        }
        let layout = Layout::of(header);
        let mut by_role =
            Role::ALL.iter().map(|(role, _)| find(*role, header, layout, choices, warnings)).collect_vec();
        if by_role[Role::Time as usize].is_none() {
            by_role.swap(Role::Time as usize, Role::Date as usize);
        }
        if is_one_track(choices) {
            by_role[Role::Id as usize] = None;
        }
        let probability = |(column, title): (usize, &String)| {
            Some((column, plain(title).strip_prefix(layout.probabilities?)?.into()))
        };
        let probabilities = header.titles.iter().enumerate().filter_map(probability).collect();
        let mut columns = Self { layout, by_role, position: None, properties: Vec::new(), probabilities };
        let pair = |roles: [Role; 2], crs| match roles.map(|role| columns.get(role).is_some()) {
            [true, true] => Ok(Some((roles, crs))),
            [false, false] => Ok(None),
            _ => Err(Diagnostic::new(format!(
                "a position needs both the columns `{}` and `{}`",
                roles[0].name(),
                roles[1].name()
            ))),
        };
        columns.position =
            match (pair([Role::X, Role::Y], Crs::Local), pair([Role::Longitude, Role::Latitude], Crs::Wgs84))
            {
                (Ok(Some(local)), Ok(Some(_))) if prefers_plane => Some(local),
                (_, Ok(Some(found))) | (Ok(Some(found)), _) => Some(found),
                (local, degrees) => local.and(degrees)?,
            };
        columns.check_by_sample(header);
        let renamed = |column: usize| {
            choices.iter().rfind(|choice| choice.role().is_none() && choice.column(header) == Some(column))
        };
        let others = header
            .titles
            .iter()
            .enumerate()
            .filter(|(column, title)| !title.is_empty() && !columns.is_used_up(*column, title));
        columns.properties = others
            .map(|(column, title)| (column, renamed(column).map_or(title, |choice| &choice.meaning).clone()))
            .collect();
        Ok(columns)
    }

    /// Titles such as `geometry` and `state` mean many things, so the first rows decide.
    fn check_by_sample(&mut self, header: &Header) {
        let main_geometry = header.geometry.as_ref().and_then(|(title, _)| header.column(&[&plain(title)]));
        let is_point = |cell: &str| {
            cell.get(..5).is_some_and(|start| {
                start.eq_ignore_ascii_case("point") || ["01010", "01e90", "00000"].contains(&start)
            })
        };
        let holds_points = |source: &Source| {
            source.is_chosen
                || plain(&header.titles[source.column]) == "pos" && header.sample.is_empty()
                || header.examples(source.column).next().is_some_and(is_point)
        };
        let own = main_geometry.map(|column| Source {
            column,
            unit: Unit::times(1.0),
            unit_name: None,
            is_chosen: false,
        });
        let is_typed_long = self.is_long() && main_geometry.is_some() && self.get(Role::Number).is_some();
        self.by_role[Role::Number as usize].take_if(|_| !is_typed_long);
        let point = self.by_role[Role::Point as usize]
            .take()
            .or(own)
            .filter(|source| is_typed_long || holds_points(source));
        // GeoParquet's geometry has a coordinate system, which columns beside it lack.
        self.position = self.position.filter(|([x, _], _)| {
            point.is_none() || main_geometry.is_none() || self.get(*x).is_some_and(|x| x.is_chosen)
        });
        self.by_role[Role::Point as usize] = point.filter(|_| self.position.is_none());
        let state =
            self.by_role[Role::State as usize].take().filter(|_| !self.has_positions() && !self.is_long());
        self.by_role[Role::State as usize] =
            state.filter(|source| source.is_chosen || holds_states(header, source.column));
    }

    pub fn has_positions(&self) -> bool {
        self.position.is_some() || self.get(Role::Point).is_some() && self.get(Role::Number).is_none()
    }

    pub fn is_read(&self, column: usize) -> bool {
        self.by_role.iter().flatten().any(|source| source.column == column)
            || self.properties.iter().chain(&self.probabilities).any(|(own, _)| *own == column)
    }

    /// A second column whose title would make it the id.
    pub fn other_id<'h>(&self, header: &'h Header) -> Option<&'h String> {
        let own = self.get(Role::Id)?.column;
        Role::ALL[Role::Id as usize]
            .1
            .iter()
            .filter_map(|title| header.column(&[title]))
            .find(|column| *column != own)
            .map(|column| &header.titles[column])
    }

    #[inline]
    pub fn get(&self, role: Role) -> Option<&Source> {
        self.by_role[role as usize].as_ref()
    }

    /// `dmy` or `mdy`, if that is stated in place of a unit.
    pub fn date_order(&self) -> Option<&str> {
        [Role::Date, Role::Time].into_iter().find_map(|role| self.get(role)?.unit_name.as_deref())
    }

    /// Whether each row holds one property's name and value.
    pub fn is_long(&self) -> bool {
        self.get(Role::Property).is_some() && self.get(Role::Value).is_some()
    }

    /// A column that gives a measure or a class under another name is also a property under its own.
    fn is_used_up(&self, column: usize, title: &str) -> bool {
        let is = |role: &Role| self.get(*role).is_some_and(|source| source.column == column);
        let position = self.position.iter().flat_map(|(roles, _)| *roles);
        let long = [Role::Property, Role::Value, Role::Number, Role::End, Role::Issued]
            .into_iter()
            .filter(|_| self.is_long());
        [Role::Time, Role::Id].into_iter().chain(position).chain(long).any(|role| is(&role))
            || [Role::Class, Role::Speed, Role::Heading, Role::Acceleration]
                .iter()
                .any(|role| is(role) && role.name() == plain(title))
            || self
                .get(Role::Point)
                .is_some_and(|point| point.column == column && (point.is_chosen || plain(title) == "pos"))
            || self.layout.ignored.contains(&&*plain(title))
    }
}
