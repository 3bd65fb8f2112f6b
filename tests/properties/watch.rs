//! The changes that `wayside watch` prints add up to the answers known at each tick.

use itertools::Itertools;
use serde_json::Value as Json;

use crate::common::Folder;
use crate::generate::{self, Generator};
use crate::harness::{
    Failure, Property, Rows, Verdict, ask, cells, expect_same, files, json_rows, open_files, run,
};
use crate::model::{Case, Query, SECOND, Time, seconds};
use crate::oracle;

const PERIODS: [Time; 4] = [2 * SECOND, 3 * SECOND / 2, 5 * SECOND, SECOND];
const DELAYS: [Time; 5] = [1, SECOND / 2, SECOND, 3 * SECOND, 10 * SECOND];

#[test]
fn watching_equals_asking_as_known_at_each_tick() {
    let generators = [generate::windows, generate::rules, generate::windows, generate::visits];
    agrees_with_asking(&generators, 12);
}

pub fn agrees_with_asking(generators: &[Generator], cases: u64) {
    Property { generators, cases, least_with_rows: 30 }.check(|case| {
        let folder = files(&case.scene);
        let mut engine = open_files(&folder)?;
        let watched = |query: &Query| {
            follow(&folder, case, query, |ticks| ticks.iter().map(|tick| ask(&mut engine, tick)).collect())
        };
        case.queries.iter().map(watched).flatten_ok().collect()
    });
}

#[test]
fn a_delay_lets_each_tick_know_that_much_more() {
    let generators = [generate::held_rules, generate::windows, generate::rules];
    agrees_with_oracle(&generators, 3, |query| Query { delay: chosen_by(query, &DELAYS), ..query.clone() });
}

#[test]
fn a_repair_follows_the_clashes_known_at_each_tick() {
    agrees_with_oracle(&[generate::clashes], 3, |query| Query {
        delay: chosen_by(query, &[0, 0, 2 * SECOND]),
        ..query.clone()
    });
}

fn agrees_with_oracle(generators: &[Generator], cases: u64, adjust: fn(&Query) -> Query) {
    Property { generators, cases, least_with_rows: 25 }.check(|case| {
        let folder = files(&case.scene);
        let expected = |ticks: &[Query]| {
            let answers = oracle::answers(&case.scene, ticks);
            Ok(answers.iter().map(|rows| rows.iter().map(cells).collect()).collect())
        };
        case.queries
            .iter()
            .map(|query| follow(&folder, case, &adjust(query), expected))
            .flatten_ok()
            .collect()
    });
}

/// By the query, not by its place, so that the choice stays while other queries are shrunk away.
pub fn chosen_by(query: &Query, options: &[Time]) -> Time {
    options[query.to_string().len() % options.len()]
}

/// The period of the ticks, which is longer where the recording is.
pub fn period_for(case: &Case, query: &Query) -> Time {
    let is_long = case.scene.extent().is_some_and(|(first, last)| last - first > 300 * SECOND);
    chosen_by(query, &PERIODS) * if is_long { generate::STRETCH } else { 1 }
}

/// `expected` gets the query as it stands at each tick.
fn follow(
    folder: &Folder,
    case: &Case,
    query: &Query,
    expected: impl FnOnce(&[Query]) -> Result<Vec<Rows>, Failure>,
) -> Verdict {
    let period = period_for(case, query);
    let watched = Query { at: None, as_known: false, ..query.clone() };
    let command = format!("watch --every {}s", seconds(period));
    let noted = |failure: Failure| failure.noting(&format!("under {command}{}", watched.flags()));
    adds_up(Rows::new(), run(folder, &command, &watched)?, case, query, period, expected).map_err(noted)
}

/// Whether `changes` to the `running` answer add up to what is `expected` at each tick.
pub fn adds_up(
    mut running: Rows,
    changes: Vec<Json>,
    case: &Case,
    query: &Query,
    period: Time,
    expected: impl FnOnce(&[Query]) -> Result<Vec<Rows>, Failure>,
) -> Verdict {
    let Some((first, last)) = case.scene.extent() else { return Ok(Vec::new()) };
    let ticks = (first.div_euclid(period)..=last.div_euclid(period)).map(|factor| factor * period);
    let as_known = |tick| Query { at: Some(tick), as_known: true, ..query.clone() };
    let ticks = ticks.filter(|tick| *tick >= first).map(as_known).collect_vec();
    let mut changes = changes.into_iter().peekable();
    let mut had_rows = Vec::new();
    for (tick, known) in ticks.iter().zip(expected(&ticks)?) {
        if let Some(change) = changes.next_if(|change| change["at"].as_f64() == tick.at.map(seconds)) {
            apply(&change, &mut running)?;
        }
        had_rows.push(expect_same(&running, &known).map_err(|failure| failure.at(tick.at))?);
    }
    match changes.next() {
        Some(change) => Err(Failure::Differs(format!("{change} is at no tick"))),
        None => Ok(had_rows),
    }
}

pub fn apply(change: &Json, running: &mut Rows) -> Result<(), Failure> {
    let (added, removed) = (json_rows(&change["added"]), json_rows(&change["removed"]));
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
