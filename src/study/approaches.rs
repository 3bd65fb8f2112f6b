//! Queues, delay, stops and arrivals on green, for each approach to a junction.

use super::table::Field;
use super::{Block, Context, Section};
use crate::diagnostic::Result;

const TITLE: &str = "Approaches";
const TABLES: [(&str, &str, &str); 2] = [
    ("approach-delay", "approaches", "Delay, stops and speed of motor vehicles"),
    ("approach-queues", "queues", "Longest queues"),
];

pub fn section(Context { asker, site, coverage, zone, .. }: &mut Context) -> Result<Section> {
    if !site.is_mapped {
        return Ok(Section::lacking(
            TITLE,
            "tracks, and a map with the lanes of their junctions; for arrivals on green, signal states too",
        ));
    }
    let mut section = Section::new(TITLE);
    section.say("Delay and queues are measured only as far back as the tracks reach.");
    for (pattern, name, caption) in TABLES {
        let mut table = asker.events(pattern)?.by_period().called(name, caption);
        let [junction, approach] = table.places(["junction", "approach"])?;
        table.columns.insert(approach, "arm".into());
        for row in &mut table.rows {
            row.insert(
                approach,
                Field::Text(site.junctions.arm_name(&row[junction].text(), &row[approach].text())),
            );
        }
        section.blocks.push(Block::Table(coverage.labelled(table.clone(), zone)));
        section.tables.push(table);
    }
    Ok(section)
}
