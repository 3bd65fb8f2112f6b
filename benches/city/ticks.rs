//! `watch` against a REPL that is asked at the same instants. Every tenth answer is compared.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Instant;

use itertools::Itertools;

use crate::program::{Program, median, timed};
use crate::{SECONDS, VEHICLES, entry, recorded, rows_of};

const TURNS: usize = 7;
/// In tenths of a second. The one before has nothing to reuse, and is not timed.
const TICKS: RangeInclusive<u32> = 501..=690;
/// It prints a line after each tick, so that loading and exiting can be left out.
const CLOCK: &str = "clock(t) : t = now()";

pub fn run() {
    let sources = recorded(VEHICLES, SECONDS);
    let mut repl = Program::repl(&[&sources[..], &["--as-known".into()]].concat());
    println!("| query | afresh, ms | a tick, ms | lead | the least and the most |\n|{}", " --- |".repeat(5));
    for query in 0..9 {
        compare(query, &sources, &mut repl);
        let turn =
            |_| [asking(query, &mut repl), watching(query, &sources)].map(|ms| ms / TICKS.count() as f64);
        let turns = (0..TURNS).map(turn).collect_vec();
        let [afresh, tick] = [0, 1].map(|side| median(turns.iter().map(|turn| turn[side])));
        let leads = turns.iter().map(|[afresh, tick]| afresh / tick).sorted_by(f64::total_cmp).collect_vec();
        let [least, lead, most] = [0, TURNS / 2, TURNS - 1].map(|rank| leads[rank]);
        println!("| q{} | {afresh:.2} | {tick:.2} | {lead:.2} | {least:.2}, {most:.2} |", query + 1);
    }
}

fn watch(query: usize, sources: &[String]) -> impl Iterator<Item = String> {
    let name = format!("papers/q{}", query + 1);
    let arguments = ["watch", &name, "-e", CLOCK, "--every", "100ms", "--from", "50", "--to", "69"];
    let mut program = Program::start(&arguments, sources);
    std::iter::from_fn(move || program.line())
}

fn is_clock(line: &str) -> bool {
    line.starts_with("{\"query\": \"clock\"")
}

fn watching(query: usize, sources: &[String]) -> f64 {
    let times = watch(query, sources).filter(|line| is_clock(line)).map(|_| Instant::now()).collect_vec();
    (times[TICKS.count()] - times[0]).as_secs_f64() * 1000.0
}

fn asking(query: usize, repl: &mut Program) -> f64 {
    let ask = |tick: u32| {
        let (answer, ms) = timed(|| repl.ask(&entry(query, f64::from(tick) / 10.0)));
        // The search for an empty answer's cause must not count towards the next.
        if answer.trim_end().ends_with("[]}") {
            repl.ask("ready() : Intersection(_)");
        }
        ms
    };
    TICKS.map(ask).sum()
}

fn compare(query: usize, sources: &[String], repl: &mut Program) {
    let mut running = BTreeSet::new();
    for line in watch(query, sources) {
        let tick = tick_of(&line);
        if !is_clock(&line) {
            rows_of(&line, "removed").iter().for_each(|row| assert!(running.remove(row)));
            running.extend(rows_of(&line, "added"));
        } else if tick.is_multiple_of(10) {
            let answer = rows_of(&repl.ask(&entry(query, f64::from(tick) / 10.0)), "rows");
            assert!(answer == running, "q{} differs at tick {tick}", query + 1);
        }
    }
}

fn tick_of(line: &str) -> u32 {
    let seconds = line.split("\"at\": ").nth(1).and_then(|rest| rest.split(',').next()).unwrap();
    (seconds.parse::<f64>().unwrap() * 10.0).round() as u32
}
