//! Red-light runners, speeders and wrong-way drivers.

use super::{Block, Context, Section};
use crate::diagnostic::{Result, counted};
use crate::model::Interval;

const TITLE: &str = "Violations";
/// Each pattern, with its table, its heading, and what one of its events is called.
const KINDS: [(&str, &str, &str, &str); 3] = [
    ("red-light-violation", "red_light", "Red lights", "red-light violation"),
    ("speeding", "speeding", "Speeding", "speeding event"),
    ("wrong-way", "wrong_way", "Wrong-way driving", "wrong-way event"),
];

pub fn section(Context { asker, site, .. }: &mut Context) -> Result<Section> {
    if !site.has_tracks || asker.look(&["Lane"], "q() : Lane(_)", Interval::ALL)?.rows.is_empty() {
        return Ok(Section::lacking(
            TITLE,
            "tracks, and a map with lanes; for red lights, also signal states and which lanes they govern",
        ));
    }
    let mut section = Section::new(TITLE);
    let has_signals = !asker
        .look(&["isManaged", "hasState"], "q() : isManaged(_, signal), hasState(signal, _)", Interval::ALL)?
        .rows
        .is_empty();
    for (pattern, name, heading, noun) in KINDS {
        section.blocks.push(Block::Heading(heading.into()));
        if name == "red_light" && !has_signals {
            section.say("This needs signal states, and a map or a table that says which lanes they govern.");
            continue;
        }
        let table = asker.events(pattern)?.called(name, "");
        let found = counted(table.rows.len(), noun);
        section.say(format!("The recording has {found}."));
        section.headlines.extend(
            found
                .split_once(' ')
                .filter(|_| name == "red_light")
                .map(|(count, noun)| (count.into(), noun.into())),
        );
        let mut shown = table.clone();
        if shown.rows.iter().all(|row| row[0] == row[1]) {
            shown = shown.by_period();
            shown.columns[0] = "time".into();
        }
        section.blocks.extend((!table.rows.is_empty()).then_some(Block::Table(shown)));
        section.tables.push(table);
    }
    Ok(section)
}
