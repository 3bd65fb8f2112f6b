//! Tables about traffic lights: their states, and the lanes that they govern.

use itertools::Itertools;

use super::cell::Cell;
use super::columns::{ColumnChoice, lacking, plain};
use super::header::Header;
use super::parts::each_row;
use crate::diagnostic::{Diagnostic, Result, excerpt};
use crate::source::file::SourceFile;
use crate::source::intake::Intake;
use crate::source::signals::{signal_name, state_of_code, state_of_word};

/// The titles of an id column that say that it names signals.
const SIGNAL_IDS: [&str; 6] =
    ["signal", "signalgroup", "signalid", "signalgroupid", "trafficlight", "trafficlightid"];

/// Each column of a traffic light, with the name of its signal group.
pub struct LightColumns(pub Vec<(usize, String)>);

pub struct LinkColumns {
    signal: usize,
    from: usize,
    to: Option<usize>,
}

/// The state that a cell gives by one of J2735's names or numbers, or by a colour.
pub fn state(cell: &str) -> Result<&'static str> {
    let known = cell.parse::<f64>().map_or_else(
        |_| state_of_word(cell),
        |code| (code.fract() == 0.0 && code >= 0.0).then(|| state_of_code(code as u8))?,
    );
    known.ok_or_else(|| {
        Diagnostic::new(format!("`{}` is no signal state", excerpt(cell)))
            .hint("write J2735's names or its numbers 0 to 9, or red, yellow, green and dark")
    })
}

/// Whether a column called `state` holds signal states. Other devices have states too, so small numbers alone do not tell.
pub fn holds_states(header: &Header, column: usize) -> bool {
    let mut cells = header.examples(column);
    let is_named = plain(&header.titles[column]) != "state" || header.column(&SIGNAL_IDS).is_some();
    is_named
        || cells.clone().all(|cell| state(cell).is_ok())
            && cells.any(|cell| cell.parse() != Ok(4.0) && state(cell) == Ok("Stop"))
}

impl LightColumns {
    pub fn of(header: &Header, choices: &[ColumnChoice]) -> Option<Self> {
        let is_light = |title: &&String| {
            plain(title).contains("trafficlight") && title.ends_with(|c: char| c.is_ascii_digit())
        };
        let lights = header
            .titles
            .iter()
            .enumerate()
            .filter(|(_, title)| is_light(title))
            .map(|(column, title)| (column, signal_name(title).into()))
            .collect_vec();
        (!lights.is_empty() && lacking(header, choices) == ["id"]).then_some(Self(lights))
    }

    /// Numbers are SinD's.
    pub fn state(cell: &str) -> Result<&'static str> {
        match cell.parse::<f64>() {
            Ok(0.0) => Ok("Stop"),
            Ok(1.0) => Ok("Go"),
            Ok(3.0) => Ok("Caution"),
            Ok(_) => Err(Diagnostic::new(format!("`{}` is no state of a light", excerpt(cell)))
                .hint("0 is red, 1 green and 3 yellow; or write the colours")),
            Err(_) => state(cell),
        }
    }
}

impl LinkColumns {
    pub fn of(header: &Header) -> Option<Self> {
        let from = header.column(&["from", "fromlane", "lane", "laneid", "lanelet", "laneletid"])?;
        Some(Self { signal: header.column(&SIGNAL_IDS)?, from, to: header.column(&["to", "tolane"]) })
    }
}

pub fn read_links(file: SourceFile, header: &Header, intake: &mut Intake) -> Result<()> {
    let (origin, Some(columns)) = (file.name.clone(), LinkColumns::of(header)) else { return Ok(()) };
    each_row(file, header, &mut |cells, _| {
        let text = |column: usize| cells.get(column).copied().unwrap_or(Cell::Empty).text();
        let (signal, from, to) =
            (text(columns.signal), text(columns.from), columns.to.map(text).filter(|to| !to.is_empty()));
        if super::rows::is_blank(cells, &header.titles)? || signal == header.titles[columns.signal] {
            return Ok(());
        } else if signal.is_empty() || from.is_empty() {
            return Err(Diagnostic::new("this row needs a signal and a lane"));
        }
        // A spreadsheet keeps a name such as -1.23_3 as text by an apostrophe.
        intake.links.add(
            &signal,
            super::long::unescaped(&from),
            to.as_deref().map(super::long::unescaped),
            &origin,
        );
        Ok(())
    })
}
