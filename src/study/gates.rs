//! Counts and spot speeds at gates, the trips between them, and stays in zones.

use super::table::Field;
use super::{Block, Context, Section};
use crate::diagnostic::Result;
use crate::model::Interval;

const TITLE: &str = "Gates";

pub fn section(context: &mut Context) -> Result<Section> {
    let mut section = of_gates(context)?;
    let Context { asker, site, coverage, zone, .. } = context;
    if site.has_tracks && !asker.look(&["Zone"], "q(zone) : Zone(zone)", Interval::ALL)?.rows.is_empty() {
        let stays = asker.events("zone-counts")?.by_period().called("zones", "Stays in zones");
        section.blocks.push(Block::Table(coverage.labelled(stays.clone(), zone)));
        section.tables.push(stays);
        section.needs = None;
    }
    Ok(section)
}

fn of_gates(Context { asker, site, coverage, zone, .. }: &mut Context) -> Result<Section> {
    if site.gates.is_empty() || !site.has_tracks {
        return Ok(Section::lacking(
            TITLE,
            "tracks, and lines to count at: draw them in a GIS or in Google Earth, and give the file with --gates",
        ));
    }
    let (mut section, counts) =
        (Section::new(TITLE), asker.events("gate-counts")?.by_period().called("gates", ""));
    section.say(if site.are_gates_found {
        "Forward is into the junction, and Backward out of it."
    } else {
        "Forward is the way that a gate's arrow points in the plan."
    });
    section.blocks.push(Block::Table(
        counts.select(["gate", "direction", "class", "count"])?.pivoted().called("", "Crossings by class"),
    ));
    if coverage.periods.len() > 1 {
        let mut long = counts.select(["period", "gate", "count"])?;
        long.rows.extend(coverage.periods.iter().map(|(period, _)| {
            vec![Field::Time(period.start), site.gates[0].0.as_str().into(), Field::Number(0.0)]
        }));
        section.blocks.push(Block::Table(
            coverage.labelled(long.pivoted(), zone).called("", "Crossings by period, in both directions"),
        ));
    }
    section.headlines.extend(
        (!site.are_gates_found)
            .then(|| {
                counts
                    .places(["count"])
                    .map(|[count]| (counts.total(count).to_string(), "gate crossings".into()))
            })
            .transpose()?,
    );
    section.tables.push(counts);
    section.add(
        asker
            .head("gate-speeds", "gateSpeeds", Interval::ALL)?
            .called("speeds", "Spot speeds of motor vehicles"),
    );
    let trips = asker.events("gate-travel-times")?.by_period().called("travel_times", "From gate to gate");
    section
        .blocks
        .extend((!trips.rows.is_empty()).then(|| Block::Table(coverage.labelled(trips.clone(), zone))));
    section.tables.push(trips);
    Ok(section)
}
