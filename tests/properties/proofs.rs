//! The facts in a proof, alone, give its row again.

use itertools::Itertools;
use serde_json::json;
use wayside::Cell;

use crate::common::Folder;
use crate::generate;
use crate::harness::{Failure, Property, ask, expect_same, files, open_files};
use crate::model::{Column, Literal, Query, Scene, Summary, seconds};

#[test]
fn the_facts_of_a_proof_give_its_row_again() {
    let generators = [
        generate::windows,
        generate::rules,
        generate::certain_answers,
        generate::held_rules,
        generate::visits,
        generate::spatial_joins,
        generate::regressions,
        generate::matched_lanes,
        generate::routes,
        generate::directions,
        generate::allen,
    ];
    Property { generators: &generators, cases: 22, least_with_rows: 25 }.check(|case| {
        let folder = files(&case.scene);
        let mut engine = open_files(&folder)?;
        let check = |query: &Query| {
            let query = Query {
                at: query.at.or(case.scene.extent().map(|(_, last)| last)).or(Some(0)),
                ..query.clone()
            };
            let Some(row) = ask(&mut engine, &query)?.pop() else { return Ok(false) };
            gives_again(&case.scene, &why(&folder, &query, &row, "facts")?, &query, row)
        };
        case.queries.iter().filter(|query| rests_on_present_facts(query)).take(6).map(check).collect()
    });
}

/// What `why` prints for a row.
pub fn why(folder: &Folder, query: &Query, row: &[Cell], format: &str) -> Result<String, Failure> {
    folder.write("query.cq", query.to_string());
    let flags = format!(
        "why query.cq{} --ontology scene.ttl --data scene.facts --crs local --format {format} --row",
        query.flags()
    );
    let typed = json!(row.iter().map(as_json).collect_vec()).to_string();
    let proof = folder.feed(&flags.split(' ').chain([typed.as_str()]).collect_vec(), "");
    if proof.status == Some(0) { Ok(proof.stdout) } else { Err(Failure::Refused(proof.stderr)) }
}

/// Whether `facts`, in place of the scene's, give the row.
pub fn gives_again(scene: &Scene, facts: &str, query: &Query, row: Vec<Cell>) -> Result<bool, Failure> {
    let alone = files(scene).with("scene.facts", facts);
    let again = ask(&mut open_files(&alone)?, query)?.into_iter().filter(|other| *other == row).collect();
    let at = query.at.map(seconds).unwrap_or_default();
    expect_same(&again, &vec![row]).map_err(|failure| failure.noting(&format!("at {at}, from only\n{facts}")))
}

fn as_json(cell: &Cell) -> serde_json::Value {
    match cell {
        Cell::Name(text) | Cell::Geometry(text) => json!(text),
        Cell::Number(number) | Cell::Instant(number) => json!(number),
        Cell::Interval(start, end) => json!([start, end]),
        other => panic!("{other:?} is not generated"),
    }
}

/// No negation, and no aggregate over rows that fewer facts could add to.
fn rests_on_present_facts(query: &Query) -> bool {
    let literals = || query.rules.iter().flat_map(|rule| &rule.body);
    let summarises = |literal: &&Literal| match literal {
        Literal::Atom(name, _, window) => {
            *name == "onLane"
                || window.as_ref().is_some_and(|window| {
                    window.summary != Summary::Items || window.hold.or(window.every).is_some()
                })
        }
        other => matches!(other, Literal::Direction(..)),
    };
    let aggregates = query
        .rules
        .iter()
        .filter(|rule| rule.head.iter().any(|column| !matches!(column, Column::Term(_))))
        .count();
    let is_flat = query.rules.len() == 1 && aggregates == 0;
    !literals().any(|literal| matches!(literal, Literal::Not(_)))
        && (is_flat || aggregates + literals().filter(summarises).count() <= 1)
}
