//! The timed part of a plan as text: each head's reach, when its items settle, and its pipelines.

use itertools::Itertools;

use super::pipeline::Literal;
use super::{Edge, Operation, Pipeline, Reach, Relation, Rule, Variable, Wording};
use crate::model::Duration;

const INTRODUCTION: &str = "
Timed rules
  Each row carries its instant. An open atom gives the rows, and every other atom is looked up at each
  row's instant. An exchange marks where rows must meet; on one machine it does nothing.
";

/// Empty for a plan without timed rules.
pub fn describe(words: &Wording) -> String {
    let (plan, mut lines) = (words.plan, Vec::new());
    for &id in plan.timed.iter().rev() {
        let relation = plan.relation(id);
        lines.push(format!("\n  {}: {}", relation.name, reach_text(relation)));
        if let Some(runs) = &relation.runs {
            let part = match runs.edge {
                Edge::Whole => "runs",
                Edge::Start => "starts of the runs",
                Edge::End => "ends of the runs",
            };
            lines.push(format!("    the {part} of {}", runs.atom.place.quote()));
        }
        for ((rule, _), pipeline) in relation.rules.iter().zip(&*plan.pipelines_of(&(id, Vec::new()))) {
            lines.push(format!("    {}", words.head(relation, rule)));
            add_operations(pipeline, rule, words, 3, &mut lines);
        }
    }
    let calls = plan.pipelines.iter().filter(|((id, _), _)| !plan.is_timed(*id));
    for ((id, given), pipelines) in calls.sorted_by_key(|(call, _)| *call) {
        let relation = plan.relation(*id);
        for ((rule, _), pipeline) in relation.rules.iter().zip(pipelines) {
            let given = given
                .iter()
                .map(|column| format!(" and {}", words.term(&rule.head[*column].term, rule)))
                .join("");
            lines.push(format!("\n  {}, for the caller's instants{given}", words.head(relation, rule)));
            add_operations(pipeline, rule, words, 2, &mut lines);
        }
    }
    if lines.is_empty() { String::new() } else { format!("{INTRODUCTION}{}\n", lines.join("\n")) }
}

fn reach_text(relation: &Relation) -> String {
    let Reach { back, ahead, waits_for_runs } = relation.reach;
    // Bounds that exclude their end are a microsecond off a round time.
    let rounded = |length: Duration| Duration((length.0 + 500) / 1000 * 1000);
    let back = if back == Duration::FOREVER { "to the first fact".into() } else { rounded(back).to_string() };
    match ahead {
        Duration::FOREVER => format!("reads back {back}; an item settles only at the end of the recording"),
        _ if waits_for_runs => {
            format!("reads back {back}; an item waits for a run to end, and settles {} later", rounded(ahead))
        }
        _ if relation.longest_item == Duration::FOREVER => {
            format!(
                "reads back {back}; an item waits for its run to end, and settles {} later",
                rounded(ahead)
            )
        }
        _ => format!("reads back {back}; an item settles {} after its end", rounded(ahead)),
    }
}

fn add_operations(pipeline: &Pipeline, rule: &Rule, words: &Wording, depth: usize, lines: &mut Vec<String>) {
    let name = |variable: &Variable| rule.variables[variable.0].0.as_str();
    for operation in &pipeline.operations {
        let text = match operation {
            Operation::Scan(index) => format!("scan {}", words.atom(&rule.atoms[*index], rule)),
            Operation::Lookup(Literal::Atom(index)) => {
                format!("look up {}", words.atom(&rule.atoms[*index], rule))
            }
            Operation::Lookup(Literal::Condition(index)) => {
                format!("look up {}", words.condition(rule, *index))
            }
            Operation::AntiJoin(index) => format!("anti-join {}", words.condition(rule, *index)),
            Operation::Compute(index) => format!("compute {}", words.condition(rule, *index)),
            Operation::SpatialJoin { condition, .. } => {
                format!("spatial join at each instant by {}, with", words.condition(rule, *condition))
            }
            Operation::Project(kept) => format!("keep distinct {{{}}}", kept.iter().map(name).join(", ")),
            Operation::Exchange(by) => format!("exchange by {}", by.as_ref().map_or("instant", name)),
        };
        lines.push(format!("{}{}", "  ".repeat(depth), text.split_whitespace().join(" ")));
        if let Operation::SpatialJoin { right, .. } = operation {
            add_operations(right, rule, words, depth + 1, lines);
        }
    }
}
