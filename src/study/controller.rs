//! The performance measures of a signal controller's event log.

use itertools::Itertools;

use super::table::{Field, Table};
use super::{Block, Context, Section, charts};
use crate::diagnostic::Result;
use crate::model::{Duration, Interval};

const TITLE: &str = "Signal performance";
/// The coordination diagrams that the page shows, and how much of the log they do.
const DIAGRAMS: usize = 8;
const DRAWN: Duration = Duration::of_seconds(86_400);

pub fn section(context: &mut Context) -> Result<Section> {
    let asker = &mut context.asker;
    if !asker.has_facts("controllerNumber") {
        return Ok(Section::lacking(
            TITLE,
            "a signal controller's high-resolution event log, and the table of its detectors",
        ));
    }
    let mut section = Section::new(TITLE);
    let mut ask = |pattern, name| asker.events(pattern).map(|table| table.by_period().called(name, ""));
    let (actuations, terminations, waits) = (
        ask("actuations", "actuations")?,
        ask("terminations", "terminations")?,
        ask("pedestrian-delay", "pedestrian_delay")?,
    );
    section.say("The tables sum up the whole log. The workbook and the CSV files have each period.");
    section
        .headlines
        .push((actuations.total(actuations.places(["count"])?[0]).to_string(), "detector actuations".into()));
    if asker.has_facts("servesPhase") {
        by_detector_function(&mut section, context)?;
    } else {
        section.say("Arrivals on green and split failures need the table of the detectors, with the phase and the function of each.");
    }
    let shown = [
        terminations
            .select(["controller", "phase", "reason", "count"])?
            .pivoted()
            .called("", "Why the phases ended"),
        actuations
            .select(["controller", "detector", "count"])?
            .summed(2)
            .called("", "Actuations of each detector"),
        context.coverage.labelled(waits.clone(), &context.zone).called("", "Pedestrian delay"),
    ];
    section.blocks.extend(shown.into_iter().filter(|table| !table.rows.is_empty()).map(Block::Table));
    section.tables.extend([actuations, terminations, waits]);
    Ok(section)
}

fn by_detector_function(
    section: &mut Section,
    Context { asker, coverage, zone, .. }: &mut Context,
) -> Result<()> {
    let arrivals = asker.events("detector-arrivals")?.by_period().called("arrivals", "");
    let failures = asker.events("split-failures")?.by_period().called("split_failures", "");
    let sums = with_share(arrivals.select(["controller", "phase", "count", "on_green"])?, "on_green_percent")
        .called("", "Arrivals on green");
    section.headlines.extend(
        (sums.total(2) > 0.0).then(|| {
            (format!("{:.0}%", 100.0 * sums.total(3) / sums.total(2)), "of arrivals on green".into())
        }),
    );
    section.blocks.push(Block::Table(sums));
    section.blocks.push(Block::Table(
        with_share(failures.select(["controller", "phase", "cycles", "failures"])?, "failed_percent")
            .called("", "Split failures"),
    ));
    let drawn = Interval::new(coverage.span.start, coverage.span.start + DRAWN);
    let marks = asker.head("detector-arrivals", "inCycle", drawn)?.select([
        "controller",
        "phase",
        "start",
        "what",
        "seconds",
    ])?;
    let phases = marks.rows.iter().into_group_map_by(|row| (row[0].text(), row[1].number() as i64));
    for ((controller, phase), rows) in phases.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).take(DIAGRAMS) {
        let marks = rows.iter().map(|row| (row[2].time(), row[3].text(), row[4].number())).collect_vec();
        let part = if coverage.span.end > drawn.end { ", on the first day" } else { "" };
        let caption = format!(
            "Coordination diagram of controller {controller}, phase {phase}{part}. A dot is an arrival, and those between the green and the amber line came on green."
        );
        section.blocks.push(Block::Figure(charts::coordination(&marks, zone)?, caption));
    }
    section.tables.extend([arrivals, failures]);
    Ok(())
}

/// Sums by controller and phase, and adds the last column as a percentage of the one before.
fn with_share(table: Table, title: &str) -> Table {
    let mut table = table.summed(2);
    table.columns.push(title.into());
    table.rows.iter_mut().for_each(|row| row.push(Field::Number(100.0 * row[3].number() / row[2].number())));
    table
}
