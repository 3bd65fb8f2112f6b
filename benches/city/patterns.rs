//! One tick of each pattern, for 1,000 vehicles and for ten times as many at the same density.

use std::process::Command;

use crate::program::{Program, timed};
use crate::recorded;

const SECONDS: u32 = 30;
const INSTANTS: [u32; 3] = [27, 28, 29];

pub fn run() {
    let listing = Command::new(env!("CARGO_BIN_EXE_wayside")).arg("patterns").output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let names =
        listing.lines().filter_map(|line| line.split(' ').next()).filter(|name| !name.starts_with("papers/"));
    let mut repls = [1000, 10_000]
        .map(|vehicles| Program::repl(&[recorded(vehicles, SECONDS), vec!["--as-known".into()]].concat()));
    println!("| pattern | 1,000, ms | 10,000, ms | ratio |\n|{}", " --- |".repeat(4));
    for name in names {
        let [small, large] = repls.each_mut().map(|repl| {
            let tick = |at| {
                let (_, ms) = timed(|| repl.ask(&format!(":at {at}\n:run {name}")));
                // The search for an empty answer's cause must not count towards the next.
                repl.ask("ready() : Intersection(_)");
                ms
            };
            INSTANTS.map(tick).into_iter().fold(f64::MAX, f64::min)
        });
        println!("| `{name}` | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
}
