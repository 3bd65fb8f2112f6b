//! The changes that `wayside watch` prints add up to the answers known at each tick.

use itertools::Itertools;
use serde_json::Value as Json;
use wayside::{Cell, Engine};

use crate::common::Folder;
use crate::generate;
use crate::harness::{Failure, Property, Rows, Verdict, ask, expect_same, files, open_files};
use crate::model::{Query, SECOND, Time, seconds};

const PERIODS: [Time; 4] = [2 * SECOND, 3 * SECOND / 2, 5 * SECOND, SECOND];

#[test]
fn watching_equals_asking_as_known_at_each_tick() {
    let generators = [generate::windows, generate::rules, generate::windows, generate::visits];
    Property { generators: &generators, cases: 12, least_with_rows: 30 }.check(|case| {
        let folder = files(&case.scene);
        let mut engine = open_files(&folder)?;
        let Some(extent) = case.scene.extent() else { return Ok(Vec::new()) };
        // By the query, not by its place, so that the period stays while other queries are shrunk away.
        let period = |query: &Query| PERIODS[query.to_string().len() % PERIODS.len()];
        case.queries
            .iter()
            .map(|query| follow(&folder, &mut engine, query, extent, period(query)))
            .flatten_ok()
            .collect()
    });
}

fn follow(
    folder: &Folder,
    engine: &mut Engine,
    query: &Query,
    (first, last): (Time, Time),
    period: Time,
) -> Verdict {
    let mut changes = watch(folder, query, period)?.into_iter().peekable();
    let ticks = (first.div_euclid(period)..=last.div_euclid(period)).map(|factor| factor * period);
    let (mut running, mut had_rows) = (Rows::new(), Vec::new());
    for tick in ticks.filter(|tick| *tick >= first) {
        if let Some(change) = changes.next_if(|change| change["at"].as_f64() == Some(seconds(tick))) {
            apply(&change, &mut running)?;
        }
        let known = ask(engine, &Query { at: Some(tick), as_known: true, ..query.clone() })?;
        had_rows.push(expect_same(&running, &known).map_err(|failure| failure.at(Some(tick)))?);
    }
    match changes.next() {
        Some(change) => Err(Failure::Differs(format!("{change} is at no tick, {} s apart", seconds(period)))),
        None => Ok(had_rows),
    }
}

fn watch(folder: &Folder, query: &Query, period: Time) -> Result<Vec<Json>, Failure> {
    folder.write("query.cq", query.to_string());
    let sources = "--ontology scene.ttl --data scene.facts --crs local";
    let outcome = folder.run(&format!("watch query.cq --every {}s --format json {sources}", seconds(period)));
    if outcome.status == Some(0) { Ok(outcome.lines()) } else { Err(Failure::Refused(outcome.stderr)) }
}

fn apply(change: &Json, running: &mut Rows) -> Result<(), Failure> {
    let (added, removed) = (rows(&change["added"]), rows(&change["removed"]));
    let is_change = !(added.is_empty() && removed.is_empty())
        && removed.iter().all(|row| running.contains(row))
        && added.iter().all(|row| !running.contains(row));
    if !is_change {
        return Err(Failure::Differs(format!("{change} is no change to {running:?}")));
    }
    running.retain(|row| !removed.contains(row));
    running.extend(added);
    Ok(())
}

fn rows(json: &Json) -> Rows {
    let cell = |json: &Json| match json {
        Json::String(text) if text.contains('(') => Cell::Geometry(text.clone()),
        Json::String(text) => Cell::Name(text.clone()),
        Json::Array(ends) => Cell::Interval(ends[0].as_f64().unwrap(), ends[1].as_f64().unwrap()),
        number => Cell::Number(number.as_f64().unwrap()),
    };
    json.as_array().unwrap().iter().map(|row| row.as_array().unwrap().iter().map(cell).collect()).collect()
}
