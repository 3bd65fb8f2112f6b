//! The papers' nine queries on a generated city. Arguments choose among `queries`, `ticks`, `scaling`,
//! `patterns`, `database` and `ontology`; with none, all run.

mod city;
mod ontology;
mod patterns;
mod program;
mod ticks;

use std::collections::BTreeSet;
use std::hint::black_box;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value as Json;

use crate::city::{City, STEPS_A_SECOND};
use crate::program::{Program, database, median, run_parts, timed, wayside};

const VEHICLES: usize = 5000;
const SECONDS: u32 = 70;
const INSTANTS: u32 = 15;
/// For each query, the seconds of speeds, of positions and of signal states that its windows cover.
const WINDOWS: [[u32; 3]; 9] = [
    [10, 0, 0],
    [0, 0, 16],
    [0, 10, 0],
    [0, 30, 0],
    [15, 15, 0],
    [4, 4, 5],
    [0, 0, 16],
    [0, 20, 0],
    [50, 0, 0],
];
/// Larger than any cache.
const FLUSH_WORDS: usize = 16 << 20;

fn main() {
    run_parts(&[
        ("queries", queries),
        ("ticks", ticks::run),
        ("scaling", scaling),
        ("patterns", patterns::run),
        ("database", stored),
        ("ontology", ontology::run),
    ]);
}

fn recorded(vehicles: usize, seconds: u32) -> Vec<String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("city-{vehicles}-{seconds}"));
    if !folder.exists() {
        let unfinished = folder.with_extension("part");
        City::new(vehicles, 1).record(seconds, &unfinished);
        std::fs::rename(unfinished, &folder).unwrap();
    }
    ["--crs", "local", "--data", folder.to_str().unwrap()].map(String::from).into()
}

fn entry(query: usize, at: f64) -> String {
    format!(":at {at}\n:run papers/q{}", query + 1)
}

/// Milliseconds for each query: the median over instants shortly before `end`, each with cold caches.
/// Several programs take turns, so that a change of the machine's pace befalls them alike.
fn times<const N: usize>(mut repls: [(&mut Program, u32); N]) -> Vec<[f64; N]> {
    let mut flushed = vec![1u64; FLUSH_WORDS];
    let mut once = |query, turn: u32| {
        repls.each_mut().map(|(repl, end)| {
            black_box(&mut flushed).iter_mut().step_by(8).for_each(|word| *word += 1);
            timed(|| repl.ask(&entry(query, f64::from(*end - 5 - turn * 7 % INSTANTS)))).1
        })
    };
    let medians =
        |turns: Vec<[f64; N]>| std::array::from_fn(|repl| median(turns.iter().map(|turn| turn[repl])));
    (0..9).map(|query| medians((0..INSTANTS).map(|turn| once(query, turn)).collect())).collect()
}

/// Milliseconds for all cores to read so many bytes that are in no cache.
fn reading_time(bytes: usize) -> f64 {
    let words = vec![1u64; 2 * FLUSH_WORDS];
    let sum = |words: &[u64]| words.par_chunks(1 << 15).map(|chunk| chunk.iter().sum::<u64>()).sum::<u64>();
    median((0..INSTANTS).map(|_| {
        black_box(sum(&words[FLUSH_WORDS..]));
        timed(|| black_box(sum(black_box(&words[..bytes / 8])))).1
    }))
}

fn queries() {
    let sources = recorded(VEHICLES, SECONDS);
    let (mut repl, loading) = timed(|| Program::repl(&sources));
    let rows = (VEHICLES as u32 * SECONDS * STEPS_A_SECOND) as f64;
    let [resident, peak] = ["VmRSS", "VmHWM"].map(|field| repl.memory(field) / rows);
    let base = Program::repl(&recorded(1, SECONDS)).memory("VmRSS") / rows;
    println!("Loading takes {loading:.0} ms. A row takes {resident:.1} bytes, and {peak:.1} at the peak.");
    println!("Of those, {base:.1} are there with a single vehicle too.\n");
    println!(
        "| query | rows | ms | its windows, MB | reading them once, ms | ratio |\n|{}",
        " --- |".repeat(6)
    );
    let (reports, signals) =
        (VEHICLES * STEPS_A_SECOND as usize, City::new(VEHICLES, 1).signals(0).lines().count());
    for (query, [ms]) in times([(&mut repl, SECONDS)]).into_iter().enumerate() {
        let [speeds, positions, states] = WINDOWS[query].map(|seconds| seconds as usize);
        let bytes = reports * (12 * speeds + 20 * positions) + signals * 8 * states;
        let (rows, floor) = (rows_of(&repl.ask(&entry(query, 60.0)), "rows").len(), reading_time(bytes));
        println!(
            "| q{} | {rows} | {ms:.2} | {:.1} | {floor:.2} | {:.1} |",
            query + 1,
            bytes as f64 / 1e6,
            ms / floor
        );
    }
}

fn rows_of(line: &str, key: &str) -> BTreeSet<String> {
    serde_json::from_str::<Json>(line).unwrap()[key].as_array().unwrap().iter().map(Json::to_string).collect()
}

fn scaling() {
    let sizes = [(VEHICLES, SECONDS), (10 * VEHICLES, SECONDS), (VEHICLES, 10 * SECONDS)];
    let sources = sizes.map(|(vehicles, seconds)| recorded(vehicles, seconds));
    let [mut base, mut crowded, mut long] = sources.map(|sources| timed(|| Program::repl(&sources)));
    println!("| | the city | ten times the vehicles | ten times the history |\n|{}", " --- |".repeat(4));
    let row = |name: &str, [base, crowded, long]: [f64; 3]| {
        println!("| {name} | {base:.2} | {:.2} times | {:.2} times |", crowded / base, long / base);
    };
    row("loading, ms", [base.1, crowded.1, long.1]);
    row("memory, MB", [&base, &crowded, &long].map(|(repl, _)| repl.memory("VmRSS") / 1e6));
    let all = times([(&mut base.0, SECONDS), (&mut crowded.0, SECONDS), (&mut long.0, 10 * SECONDS)]);
    all.iter().zip(1..).for_each(|(ms, number)| row(&format!("q{number}, ms"), *ms));
    row(
        "geometric mean, ms",
        [0, 1, 2].map(|size| all.iter().map(|ms| ms[size]).product::<f64>().powf(1.0 / 9.0)),
    );
}

fn stored() {
    let ingested = |seconds: u32| {
        let (url, sources) = (database(&format!("city_{seconds}"))?, recorded(VEHICLES, seconds));
        let (status, ms) = timed(|| wayside(&["ingest", "--db", &url], &sources).status().unwrap());
        assert!(status.success());
        println!("Ingesting {seconds} s takes {ms:.0} ms.");
        Some((vec!["--db".into(), url], seconds))
    };
    let Some(both) = ingested(SECONDS).zip(ingested(10 * SECONDS)).map(<[_; 2]>::from) else {
        return println!("This part needs `scripts/with-postgres`.");
    };
    let [mut short, mut long] = both.each_ref().map(|(sources, _)| Program::repl(sources));
    println!(
        "\n| query | cold, ms | ten times the history | warm, ms | ten times the history |\n|{}",
        " --- |".repeat(5)
    );
    for (query, warm) in times([(&mut short, SECONDS), (&mut long, 10 * SECONDS)]).into_iter().enumerate() {
        let cold_once = |(sources, end): &(Vec<String>, u32)| {
            let mut repl = Program::repl(sources);
            timed(|| repl.ask(&entry(query, f64::from(end - 10)))).1
        };
        let turns: Vec<[f64; 2]> = (0..5).map(|_| both.each_ref().map(cold_once)).collect();
        let cold = [0, 1].map(|size| median(turns.iter().map(|turn| turn[size])));
        let [cold, warm] =
            [cold, warm].map(|[short, long]| format!("{short:.1} | {:.2} times", long / short));
        println!("| q{} | {cold} | {warm} |", query + 1);
    }
}
