//! Conflicts between road users, and where they gather.

use itertools::Itertools;

use super::plan::{self, Mark};
use super::table::{Field, Table};
use super::{Block, Context, Section};
use crate::diagnostic::Result;

const TITLE: &str = "Conflicts";
/// Metres. The conflicts of one kind in a square of this side are one mark.
const CELL: f64 = 4.0;
/// The conflicts that the page lists.
const LISTED: usize = 25;

pub fn section(Context { asker, site, .. }: &mut Context) -> Result<Section> {
    if !site.has_tracks {
        return Ok(Section::lacking(TITLE, "tracks"));
    }
    let (mut section, all) = (Section::new(TITLE), asker.events("conflicts")?.called("conflicts", ""));
    let [kind, ttc, pet, class, other_class, turn, place] =
        all.places(["kind", "min_ttc", "pet", "class", "other_class", "turn", "place"])?;
    let is_turning = |row: &&Vec<Field>| {
        row[turn] != Field::Empty
            && [class, other_class].iter().any(|side| plan::is_vulnerable(&row[*side].text()))
    };
    let turning = Table { rows: all.rows.iter().filter(is_turning).cloned().collect(), ..all.clone() }
        .called("turning_conflicts", "Turning vehicles against cyclists and pedestrians");
    section.headlines.push((all.rows.len().to_string(), "conflicts".into()));
    if all.rows.is_empty() {
        section.say("No pair came that close. The definitions below give the thresholds.");
    } else {
        section.say("A conflict is computed from the tracks, and is only as exact as their positions and sizes. Look at the footage before acting on a single one.");
        let spots = all
            .rows
            .iter()
            .filter_map(|row| Some((row[kind].text(), site.frame.project(*row[place].vertices().first()?))));
        let cells = spots.into_group_map_by(|(kind, at)| {
            (kind.clone(), (at.x / CELL).floor() as i64, (at.y / CELL).floor() as i64)
        });
        let marks = cells
            .into_iter()
            .sorted_by(|a, b| b.1.len().cmp(&a.1.len()).then(a.0.cmp(&b.0)))
            .map(|((kind, ..), own)| Mark { kind, place: own[0].1, weight: own.len() })
            .collect_vec();
        section.blocks.push(Block::Figure(
            plan::draw(site, &marks)?,
            "Where the conflicts were. A larger circle stands for more of them.".into(),
        ));
        let pairs = all
            .rows
            .iter()
            .map(|row| {
                vec![row[class].clone(), row[other_class].clone(), row[kind].clone(), Field::Number(1.0)]
            })
            .collect();
        section.blocks.push(Block::Table(
            Table { rows: pairs, ..Table::new("", &["class", "other_class", "kind", "count"]) }
                .pivoted()
                .called("", "By kind, and the classes of the two"),
        ));
        let least = |row: &Vec<Field>| {
            [ttc, pet]
                .iter()
                .find(|column| row[**column] != Field::Empty)
                .map_or(f64::MAX, |column| row[*column].number())
        };
        let closest = Table {
            rows: all
                .rows
                .iter()
                .sorted_by(|a, b| least(a).total_cmp(&least(b)))
                .take(LISTED)
                .cloned()
                .collect(),
            ..all.clone()
        };
        for table in [
            closest.called(
                "",
                if all.rows.len() > LISTED {
                    "The closest conflicts"
                } else {
                    "All conflicts, from the closest"
                },
            ),
            turning.clone(),
        ]
        .iter()
        .filter(|table| !table.rows.is_empty())
        {
            section.blocks.push(Block::Table(table.select([
                "start",
                "kind",
                "class",
                "other_class",
                "turn",
                "kmh",
                "other_kmh",
                "min_ttc",
                "pet",
                "max_drac",
            ])?));
        }
    }
    section.tables.extend([all, turning]);
    Ok(section)
}
