//! Standing queries on a live feed whose facts are out of order answer each tick as a query would.

use std::io::Write;

use itertools::Itertools;
use serde_json::Value as Json;

use crate::common::{Folder, Outcome};
use crate::generate::{self, Dice, Generator};
use crate::harness::{Failure, Property, Rows, ask, files, open_files};
use crate::model::{Case, Query, SECOND, Time, facts_file, seconds};
use crate::watch::{adds_up, apply, period_for};

const LATENESS: f64 = 2.5;
const PIECES: usize = 12;

#[test]
fn a_shuffled_feed_gives_each_tick_what_was_known_then() {
    let generators = [
        generate::windows,
        generate::rules,
        generate::held_rules,
        generate::visits,
        generate::spatial_joins,
        generate::regressions,
        generate::allen,
        generate::matched_lanes,
        generate::routes,
        generate::directions,
        generate::turns,
        generate::outlines,
        generate::certain_answers,
        generate::arithmetic,
        generate::regions,
    ];
    agrees_with_asking(&generators, 30);
}

pub fn agrees_with_asking(generators: &[Generator], cases: u64) {
    Property { generators, cases, least_with_rows: 25 }.check(|case| {
        let Some((first, _)) = case.scene.extent() else { return Ok(Vec::new()) };
        let folder = files(&case.scene);
        let (period, changes) = feed(&folder, case, first)?;
        let mut engine = open_files(&folder)?;
        let check = |(own, query): (Vec<Json>, &Query)| {
            // A forecast that was issued before the first fact starts a live stream's ticks earlier.
            let (early, own): (Vec<_>, Vec<_>) =
                own.into_iter().partition(|change| change["at"].as_f64() < Some(seconds(first)));
            let mut running = Rows::new();
            early.iter().try_for_each(|change| apply(change, &mut running))?;
            adds_up(running, own, case, query, period, |ticks| {
                ticks.iter().map(|tick| ask(&mut engine, tick)).collect()
            })
        };
        changes.into_iter().zip(&case.queries).map(check).flatten_ok().collect()
    });
}

/// Feeds the scene to `watch`, and leaves what was fed in `scene.facts`. Gives the period, and each query's changes.
pub fn feed(folder: &Folder, case: &Case, first: Time) -> Result<(Time, Vec<Vec<Json>>), Failure> {
    let Some(period) = case.queries.first().map(|query| period_for(case, query)) else {
        return Ok((SECOND, Vec::new()));
    };
    let pieces = arrivals(&facts_file(&case.scene.facts), seconds(first));
    folder.write("scene.facts", pieces.concat());
    let changes = watch(folder, case, &pieces, seconds(period))?;
    let own = |index: usize| {
        let is_own = |change: &&Json| change["query"] == format!("query{index}") || case.queries.len() == 1;
        changes.iter().filter(is_own).cloned().collect()
    };
    Ok((period, (0..case.queries.len()).map(own).collect()))
}

/// The lines in pieces, each delayed by less than the lateness. Five stations end each piece with the
/// latest time so far, so that ticks fire while the feed goes on.
fn arrivals(facts: &str, first: f64) -> Vec<String> {
    let mut dice = Dice::new(facts.len() as u64, 0);
    let time_of = |line: &str| {
        let when = line.rsplit_once("issued ").or(line.rsplit_once('@'))?.1;
        Some(
            when.trim_start_matches(|c: char| !c.is_ascii_digit() && c != '-')
                .split(',')
                .next()?
                .trim()
                .parse::<f64>()
                .unwrap(),
        )
    };
    let timed = facts.lines().map(|line| (time_of(line), line));
    let (timed, fixed): (Vec<_>, Vec<_>) =
        timed.partition(|(time, _)| time.is_some_and(|time| time >= first));
    let delayed = timed.into_iter().map(|(time, line)| {
        (time.unwrap() + LATENESS * f64::from(dice.roll(0..=99)) / 100.0, time.unwrap(), line)
    });
    let delayed = delayed.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let beacons = |time: f64| (0..5).map(|station| format!("beacon(beacon{station}, 1) @ {time}\n")).join("");
    let mut pieces = vec![fixed.iter().map(|(_, line)| format!("{line}\n")).join("") + &beacons(first)];
    let mut reached = first;
    for piece in delayed.chunks(delayed.len().div_ceil(PIECES)) {
        // Forecasts do not make the recording longer.
        reached = piece
            .iter()
            .filter(|(.., line)| !line.contains("issued"))
            .map(|(_, time, _)| *time)
            .fold(reached, f64::max);
        pieces.push(piece.iter().map(|(.., line)| format!("{line}\n")).join("") + &beacons(reached));
    }
    pieces
}

/// All of the case's queries at once.
fn watch(folder: &Folder, case: &Case, pieces: &[String], period: f64) -> Result<Vec<Json>, Failure> {
    let write =
        |(index, query): (usize, &Query)| folder.write(&format!("query{index}.cq"), query.to_string());
    let flags = format!(
        "watch --ontology scene.ttl --data - --crs local --format json --every {period} --lateness {LATENESS} --idle 1h"
    );
    let mut command = folder.command(&flags.split(' ').collect_vec());
    let changes = std::fs::File::create(folder.path().join("changes")).unwrap();
    let mut child = command.args(case.queries.iter().enumerate().map(write)).stdout(changes).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    // Any timing must give the same answers. The pauses only make it likely that each piece comes on its own.
    for (piece, pause) in pieces.iter().zip([150].into_iter().chain(std::iter::repeat(25))) {
        let _ = input.write_all(piece.as_bytes());
        std::thread::sleep(std::time::Duration::from_millis(pause));
    }
    drop(input);
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    if outcome.status != Some(0) || outcome.stderr.contains("late fact") {
        return Err(Failure::Refused(outcome.stderr));
    }
    Ok(Outcome { stdout: std::fs::read_to_string(folder.path().join("changes")).unwrap(), ..outcome }.lines())
}
