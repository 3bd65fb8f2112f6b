//! Timed rules give the items of the naive evaluator, in every store and mode.

use serde_json::Value as Json;
use wayside::{Cell, Engine};

use crate::generate::{
    Dice, Generator, encounters, open_visits, timed_programs, timed_rules, windows_on_items,
};
use crate::harness::{Failure, Property, Rows, ask, expect_same, files, json_rows, open_files, run};
use crate::model::{Case, Column, Literal, Query, SECOND, Summary, Time, When, seconds};
use crate::semantics::agrees_with_oracle;
use crate::{cluster, live, proofs, stores, watch};

const ALL: [Generator; 7] = [
    timed_rules,
    timed_programs,
    windows_on_items,
    open_visits,
    timed_programs,
    windows_on_items,
    encounters,
];
/// Those with a timed goal.
const LISTINGS: [Generator; 6] = [
    |dice| without_forecasts(timed_rules, dice),
    |dice| without_forecasts(timed_programs, dice),
    open_visits,
    |dice| without_forecasts(timed_programs, dice),
    |dice| without_forecasts(timed_programs, dice),
    encounters,
];
const ALERTS: [Generator; 1] = [|dice| without_forecasts(windows_on_items, dice)];

/// With hindsight a fact overrules a forecast however much later it comes, and an item that has settled stays.
fn without_forecasts(generator: Generator, dice: &mut Dice) -> Case {
    let mut case = generator(dice);
    case.scene.facts.retain(|fact| !matches!(fact.when, When::Forecast { .. }));
    case
}

#[test]
fn a_timed_rule_answers_its_body_at_each_instant() {
    agrees_with_oracle(timed_rules, 120, 40);
}

#[test]
fn timed_rules_read_other_rules() {
    agrees_with_oracle(timed_programs, 80, 25);
}

#[test]
fn windows_treat_items_as_recorded_facts() {
    agrees_with_oracle(windows_on_items, 80, 25);
}

#[test]
fn an_open_passes_finds_each_visit() {
    agrees_with_oracle(open_visits, 10, 40);
}

#[test]
fn road_users_meet_at_each_instant_as_in_nested_loops() {
    agrees_with_oracle(encounters, 6, 40);
}

#[test]
fn a_database_gives_the_items_that_files_do() {
    stores::agrees_with_files(&ALL, 7);
}

#[test]
fn a_cluster_gives_the_items_that_one_machine_does() {
    cluster::agrees_with_one_machine(&ALL, 14);
}

#[test]
fn a_recording_that_is_divided_by_time_has_the_same_events() {
    cluster::lists_the_events_of_one_machine(&ALL, 14);
}

#[test]
fn watching_a_window_on_items_equals_asking_as_known_at_each_tick() {
    watch::agrees_with_asking(&ALERTS, 6);
}

#[test]
fn a_feed_gives_a_window_on_items_what_was_known_at_each_tick() {
    live::agrees_with_asking(&ALERTS, 5);
}

#[test]
fn watching_files_prints_each_item_once_it_has_settled() {
    Property { generators: &LISTINGS, cases: 12, least_with_rows: 30 }.check(|case| {
        let Some((_, last)) = case.scene.extent() else { return Ok(Vec::new()) };
        let folder = files(&case.scene);
        let mut engine = open_files(&folder)?;
        let check = |query: &Query| {
            let (delay, period) =
                (watch::chosen_by(query, &[0, 0, 3 * SECOND]), watch::period_for(case, query));
            let query = Query { delay, ..Query::new(query.rules.clone()) };
            let command = format!("watch --every {}s", seconds(period));
            let changes = run(&folder, &command, &query)?;
            lists_settled_items(&changes, &query, last - last.rem_euclid(period), &mut engine)
                .map_err(|failure| failure.noting(&format!("under {command}")))
        };
        case.queries.iter().filter(|query| is_timed(query)).map(check).collect()
    });
}

#[test]
fn a_feed_ends_with_the_items_of_its_recording() {
    Property { generators: &LISTINGS, cases: 6, least_with_rows: 30 }.check(|case| {
        let Some((first, last)) = case.scene.extent() else { return Ok(Vec::new()) };
        let folder = files(&case.scene);
        let (period, changes) = live::feed(&folder, case, first)?;
        let mut engine = open_files(&folder)?;
        let check = |(query, changes): (&Query, Vec<Json>)| {
            lists_settled_items(
                &changes,
                &Query::new(query.rules.clone()),
                last - last.rem_euclid(period),
                &mut engine,
            )
            .map_err(|failure| failure.noting(&format!("with a tick each {} s", seconds(period))))
        };
        case.queries.iter().zip(changes).filter(|(query, _)| is_timed(query)).map(check).collect()
    });
}

/// Shrinking may leave a goal that has no time.
fn is_timed(query: &Query) -> bool {
    query.rules.last().is_some_and(|goal| goal.time.is_some())
}

/// Whether `changes` add each item of the query once. One that a tick adds must follow from what was known then.
fn lists_settled_items(
    changes: &[Json],
    query: &Query,
    last_tick: Time,
    engine: &mut Engine,
) -> Result<bool, Failure> {
    let mut printed = Rows::new();
    for change in changes {
        if change["removed"] != Json::Array(Vec::new()) {
            return Err(Failure::Differs(format!("{change} removes an item")));
        }
        watch::apply(change, &mut printed)?;
        let tick = (change["at"].as_f64().unwrap() * SECOND as f64).round() as Time;
        if tick + query.delay < last_tick {
            let (added, known) = (
                json_rows(&change["added"]),
                ask(engine, &Query { at: Some(tick + query.delay), as_known: true, ..query.clone() })?,
            );
            expect_same(&known, &[known.clone(), added].concat())
                .map_err(|failure| failure.noting(&format!("not yet known at {change}")))?;
        }
    }
    let listed = ask(engine, query)?;
    if printed.len() > listed.len() && expect_same(&printed, &listed).is_ok() {
        return Err(Failure::Differs(format!("{printed:?} has an item twice")));
    }
    expect_same(&printed, &listed)
}

#[test]
fn why_proves_each_item() {
    Property { generators: &ALL, cases: 14, least_with_rows: 25 }.check(|case| {
        let folder = files(&case.scene);
        let mut engine = open_files(&folder)?;
        let has_statics =
            case.scene.facts.iter().any(|fact| fact.when == When::Static && fact.predicate != "hasGeo");
        let check = |query: &Query| {
            let query = Query { at: query.at.or(case.scene.extent().map(|(_, last)| last)), ..query.clone() };
            let rows = ask(&mut engine, &query)?;
            for row in rows.iter().step_by(rows.len().div_ceil(3).max(1)) {
                expect_proof(&proofs::why(&folder, &query, row, "json")?, row)?;
                if !has_statics && reads_plain_items(&query) {
                    proofs::gives_again(
                        &case.scene,
                        &proofs::why(&folder, &query, row, "facts")?,
                        &query,
                        row.clone(),
                    )?;
                }
            }
            Ok(!rows.is_empty())
        };
        case.queries.iter().filter(|query| is_timed(query)).map(check).collect()
    });
}

fn expect_proof(printed: &str, row: &[Cell]) -> Result<(), Failure> {
    let proof: Json = serde_json::from_str(printed).unwrap();
    match proof["reason"]["steps"].as_array() {
        Some(steps) if !steps.is_empty() => Ok(()),
        _ => Err(Failure::Differs(format!("{proof} has no step that leads to {row:?}"))),
    }
}

/// Whether its items depend neither on absent facts nor on where the recording starts and ends.
fn reads_plain_items(query: &Query) -> bool {
    let is_plain = |literal: &Literal| match literal {
        Literal::Atom(_, _, Some(window)) => {
            window.summary == Summary::Items && window.hold.or(window.every).is_none()
        }
        Literal::Not(_) | Literal::Near(..) => false,
        _ => true,
    };
    let mut columns = query.rules.iter().flat_map(|rule| &rule.head);
    columns.all(|column| matches!(column, Column::Term(_)))
        && query.rules.iter().all(|rule| rule.time.is_some() && rule.body.iter().all(is_plain))
}
