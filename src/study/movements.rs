//! Turning movements: by period, by class, in the peak hour, and as a diagram.

use itertools::Itertools;

use super::coverage::Coverage;
use super::junctions::{Arm, GATED};
use super::table::{Field, Table, clock};
use super::{Block, Context, Section, charts, turning_diagram};
use crate::diagnostic::{Result, counted};
use crate::model::{Duration, HashMap, Interval, Time};

const TITLE: &str = "Turning movements";
const TURNS: [&str; 4] = ["Left", "Straight", "Right", "UTurn"];
/// The junctions that the page shows, from the busiest.
const SHOWN: usize = 12;
const HOUR: Duration = Duration::of_seconds(3600);
/// What was not seen of a track that could not be counted, and what that means.
const UNSEEN: [(&str, &str); 3] = [
    ("Exit", "ended before leaving by an arm"),
    ("Entry", "began too late to tell where it came from"),
    ("Both", "was seen neither entering nor leaving"),
];

/// The hour of whole periods with the most traffic, its volume, and its factor.
struct Peak(Interval, f64, f64);

pub fn section(context: &mut Context) -> Result<Section> {
    if context.site.junctions.0.is_empty() {
        return Ok(Section::lacking(
            TITLE,
            "tracks that reach out along the arms of one junction; or tracks with a map of their junctions, or with a gate across each arm",
        ));
    }
    let (pattern, missed) = if context.site.is_mapped {
        ("movements", "uncounted")
    } else {
        ("gate-movements", "uncountedAtGates")
    };
    let mut all = context.asker.events(pattern)?.by_period();
    if !context.site.is_mapped {
        all.columns.insert(1, "junction".into());
        all.rows.iter_mut().for_each(|row| row.insert(1, GATED.into()));
    }
    let mut all = all.select(["period", "junction", "from", "to", "turn", "class", "count"])?;
    for row in &mut all.rows {
        (2..4).for_each(|end| {
            row[end] = Field::Text(context.site.junctions.arm_name(&row[1].text(), &row[end].text()))
        });
    }
    let (all, mut section) = (all.summed(6).called("movements", ""), Section::new(TITLE));
    let uncounted = uncounted(context.asker.head(pattern, missed, Interval::ALL)?);
    section.headlines.push((all.total(6).to_string(), "turning movements".into()));
    section.say(match uncounted.total(1) as usize {
        0 => format!(
            "{} were counted, and every track but those of pedestrians made one.",
            counted(all.total(6) as usize, "movement")
        ),
        missed => format!(
            "{} were counted. {} could not be counted, pedestrians aside:",
            counted(all.total(6) as usize, "movement"),
            counted(missed, "track")
        ),
    });
    section.blocks.extend((!uncounted.rows.is_empty()).then(|| Block::Table(uncounted.clone())));
    let by_junction = all
        .rows
        .iter()
        .cloned()
        .into_group_map_by(|row| row[1].text())
        .into_iter()
        .map(|(name, rows)| (name, Table { rows, ..Table::new(all.name, &[]) }));
    let by_junction = by_junction
        .map(|(name, own)| (name, Table { columns: all.columns.clone(), ..own }))
        .sorted_by(|a, b| b.1.total(6).total_cmp(&a.1.total(6)).then(a.0.cmp(&b.0)))
        .collect_vec();
    let mut peaks = Table::new("peak_hours", &["junction", "start", "end", "count", "factor"]);
    for (rank, (name, own)) in by_junction.iter().enumerate() {
        let counts: HashMap<Time, f64> = own
            .select(["period", "count"])?
            .summed(1)
            .rows
            .iter()
            .map(|row| (row[0].time(), row[1].number()))
            .collect();
        let peak = peak(&context.coverage, &counts);
        peaks.rows.extend(peak.as_ref().map(|Peak(hour, count, factor)| {
            vec![
                name.as_str().into(),
                Field::Time(hour.start),
                Field::Time(hour.end),
                Field::Number(*count),
                Field::Number(*factor),
            ]
        }));
        if rank < SHOWN {
            section.blocks.extend(
                (by_junction.len() > 1 || name != GATED)
                    .then(|| Block::Heading(format!("Junction {}", name.trim_start_matches("junction_")))),
            );
            show(&mut section, context, (name, own), &counts, peak)?;
        }
    }
    if by_junction.len() > SHOWN {
        section.say(format!(
            "These are the busiest {SHOWN} of {} junctions. The workbook and the CSV files have them all.",
            by_junction.len()
        ));
    }
    section.tables.extend([all, peaks, uncounted]);
    Ok(section)
}

fn uncounted(by_part: Table) -> Table {
    let reason = |part: &Field| {
        UNSEEN
            .iter()
            .find(|(known, _)| *known == part.text())
            .map_or(part.clone(), |(_, reason)| Field::Text(format!("The track {reason}")))
    };
    Table {
        rows: by_part.rows.iter().map(|row| vec![reason(&row[0]), row[1].clone()]).collect(),
        ..Table::new("uncounted", &["reason", "tracks"])
    }
}

/// `None` unless whole periods fill an hour, two or more of them.
fn peak(coverage: &Coverage, counts: &HashMap<Time, f64>) -> Option<Peak> {
    let length = coverage
        .periods
        .first()
        .map(|(period, _)| period.end - period.start)
        .filter(|length| HOUR.0 % length.0 == 0 && *length < HOUR)?;
    let hours = coverage.periods.windows((HOUR.0 / length.0) as usize).filter_map(|periods| {
        let hour = periods[0].0.hull(periods[periods.len() - 1].0);
        let counts =
            periods.iter().map(|(period, _)| counts.get(&period.start).copied().unwrap_or(0.0)).collect_vec();
        let (sum, most) = (counts.iter().sum::<f64>(), counts.iter().copied().fold(0.0, f64::max));
        (hour.end - hour.start == HOUR && sum > 0.0 && periods.iter().copied().all(Coverage::is_whole))
            .then(|| Peak(hour, sum, sum / (most * counts.len() as f64)))
    });
    hours.reduce(|best, later| if later.1 > best.1 { later } else { best })
}

fn show(
    section: &mut Section,
    Context { site, coverage, zone, drives_left, .. }: &Context,
    (name, own): (&str, &Table),
    counts: &HashMap<Time, f64>,
    peak: Option<Peak>,
) -> Result<()> {
    let arms = site.junctions.0.get(name).map_or(&[][..], Vec::as_slice);
    let place = |field: &Field| arms.iter().position(|arm| arm.name == field.text());
    let diagram = |span: Interval, caption: String| {
        let within = Table {
            rows: own
                .rows
                .iter()
                .filter(|row| span.start <= row[0].time() && row[0].time() < span.end)
                .cloned()
                .collect(),
            ..own.clone()
        };
        let sums = within
            .select(["from", "to", "count"])?
            .summed(2)
            .rows
            .iter()
            .filter_map(|row| Some((place(&row[0])?, place(&row[1])?, row[2].number())))
            .collect_vec();
        turning_diagram::draw(arms, &sums, *drives_left).map(|svg| Block::Figure(svg, caption))
    };
    section
        .blocks
        .push(diagram(Interval::ALL, "Road users by movement, in the whole recording. North is up.".into())?);
    match peak {
        Some(Peak(hour, count, factor)) => {
            let when = format!("{} to {}", coverage.label(hour.start, zone), clock(hour.end, zone, "%R"));
            section.say(format!(
                "The peak hour is {when}, with {count} movements and a peak-hour factor of {factor:.2}."
            ));
            section.headlines.extend(
                (section.headlines.len() == 1)
                    .then(|| (when.clone(), format!("peak hour, with a factor of {factor:.2}"))),
            );
            section.blocks.extend(
                (coverage.span.end - coverage.span.start > HOUR)
                    .then(|| diagram(hour, format!("Road users by movement in the peak hour, {when}.")))
                    .transpose()?,
            );
        }
        None => {
            section.say("There is no peak hour, which takes an hour of whole periods of 30 minutes or less.")
        }
    }
    if coverage.periods.len() > 1 {
        let bars = coverage
            .periods
            .iter()
            .map(|own| (own.0, counts.get(&own.0.start).copied().unwrap_or(0.0), Coverage::is_whole(*own)))
            .collect_vec();
        section.blocks.push(Block::Figure(
            charts::counts(&bars, "Movements in the period", zone)?,
            "All movements by period. A pale bar is only partly recorded.".into(),
        ));
    }
    // A movement at the recording's last instant may be all that its period has.
    let starts = coverage.periods.iter().map(|(period, _)| period.start).chain(counts.keys().copied());
    let periods = starts.sorted().dedup().map(Field::Time);
    section.blocks.push(Block::Table(
        coverage
            .labelled(by_arm(own, 0, periods.collect(), arms), zone)
            .called("", "By period and the arm of entry"),
    ));
    let classes = own
        .select(["class", "count"])?
        .summed(1)
        .rows
        .into_iter()
        .sorted_by(|a, b| b[1].number().total_cmp(&a[1].number()))
        .map(|row| row[0].clone());
    section.blocks.push(Block::Table(
        by_arm(own, 5, classes.collect(), arms).called("", "By class and the arm of entry"),
    ));
    Ok(())
}

/// A row for each of `keys`, which are values of the column `key`, and a column for each arm and turn that has traffic.
fn by_arm(movements: &Table, key: usize, keys: Vec<Field>, arms: &[Arm]) -> Table {
    let mut counts: HashMap<[String; 3], f64> = HashMap::default();
    movements.rows.iter().for_each(|row| {
        *counts.entry([key, 2, 4].map(|column| row[column].text())).or_default() += row[6].number()
    });
    let rank = |[from, turn]: &[String; 2]| {
        (
            arms.iter().position(|arm| arm.name == *from),
            from.clone(),
            TURNS.iter().position(|known| known == turn),
        )
    };
    let heads = counts
        .keys()
        .map(|[_, from, turn]| [from.clone(), turn.clone()])
        .unique()
        .sorted_by_key(rank)
        .collect_vec();
    let row = |key: Field| {
        let cells = heads
            .iter()
            .map(|[from, turn]| counts.get(&[key.text(), from.clone(), turn.clone()]).copied().unwrap_or(0.0))
            .collect_vec();
        [key]
            .into_iter()
            .chain(cells.iter().copied().chain([cells.iter().sum()]).map(Field::Number))
            .collect()
    };
    let groups =
        heads.iter().map(|[from, _]| from.clone()).dedup_with_count().map(|(count, from)| (from, count));
    Table {
        columns: [movements.columns[key].clone()]
            .into_iter()
            .chain(heads.iter().map(|[_, turn]| turn.clone()))
            .chain(["total".into()])
            .collect(),
        groups: [(String::new(), 1)].into_iter().chain(groups).chain([(String::new(), 1)]).collect(),
        rows: keys.into_iter().map(row).collect(),
        ..Table::new("", &[])
    }
    .with_total(1)
}
