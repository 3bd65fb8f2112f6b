//! A cluster prints what one machine does, however the facts are dealt to its processes.

use itertools::Itertools;

use crate::common::Folder;
use crate::generate::{self, Generator};
use crate::harness::{Failure, Property, files};
use crate::model::{Case, SECOND, facts_file, seconds};
use crate::watch::{chosen_by, period_for};

/// The queries of a scene that also run alone.
const ALONE: usize = 3;

/// Deals the facts of a scene to its processes, writes its queries, and gives the number of processes.
fn dealt(case: &Case) -> (Folder, usize) {
    let (folder, count) = (files(&case.scene), 2 + case.scene.facts.len() % 3);
    for process in 0..count {
        let own = case.scene.facts.iter().skip(process).step_by(count).cloned().collect_vec();
        folder.write(&format!("part{process}.facts"), facts_file(&own));
    }
    for (number, query) in case.queries.iter().enumerate() {
        folder.write(&format!("q{number}.cq"), query.to_string());
    }
    (folder, count)
}

/// What `command` prints on one machine, if a cluster whose processes get `data` prints the same.
fn printed_by_both((folder, count): &(Folder, usize), command: &str, data: &str) -> Result<String, Failure> {
    let command = format!("{command} --ontology scene.ttl --crs local --format json");
    let expected = folder.run(&format!("{command} --data scene.facts")).succeeded().stdout;
    let outcomes = folder.run_all(&folder.commands(&format!("{command} --data {data}"), *count));
    if outcomes.iter().any(|outcome| outcome.status != Some(0)) {
        return Err(Failure::Refused(outcomes.iter().map(|outcome| &outcome.stderr).join("")));
    }
    match outcomes[0]
        .stdout
        .lines()
        .zip_longest(expected.lines())
        .find(|pair| pair.both().is_none_or(|(a, b)| a != b))
    {
        Some(pair) => {
            Err(Failure::Differs(format!("{count} processes and one print {pair:#?} under {command}")))
        }
        None => Ok(expected),
    }
}

/// The queries are watched together, and some alone, since what one has replicated would hide a fault in another.
pub fn agrees_with_one_machine(generators: &[Generator], cases: u64) {
    Property { generators, cases, least_with_rows: 40 }.check(|case| {
        if case.queries.is_empty() {
            return Ok(Vec::new());
        }
        let (cluster, all) = (dealt(case), 0..case.queries.len());
        let watch = |queries: String| {
            printed_by_both(&cluster, &format!("watch {queries} {}", flags(case)), "part{}.facts")
        };
        all.clone().take(ALONE).try_for_each(|number| watch(format!("q{number}.cq")).map(drop))?;
        let printed = watch(all.clone().map(|number| format!("q{number}.cq")).join(" "))?;
        Ok(all.map(|number| printed.contains(&format!("\"q{number}\""))).collect())
    });
}

pub fn lists_the_events_of_one_machine(generators: &[Generator], cases: u64) {
    Property { generators, cases, least_with_rows: 30 }.check(|case| {
        let cluster = dealt(case);
        let timed = case.queries.iter().positions(|query| query.rules.iter().any(|rule| rule.time.is_some()));
        let list = |number| printed_by_both(&cluster, &format!("events q{number}.cq"), "scene.facts");
        timed.take(2 * ALONE).map(|number| Ok(!list(number)?.contains("\"rows\": []"))).collect()
    });
}

fn flags(case: &Case) -> String {
    let Some(first) = case.queries.first() else { return String::new() };
    let [every, delay] = [period_for(case, first), chosen_by(first, &[0, 0, 2 * SECOND])].map(seconds);
    let range = if case.scene.extent().is_none() { " --from 0 --to 0" } else { "" };
    format!("--every {every}s --delay {delay}s{range}{}", if first.repair { " --repair" } else { "" })
}

#[test]
fn ontologies_windows_and_rules_give_the_same_on_a_cluster() {
    use generate::{allen, arithmetic, certain_answers, clashes, held_rules, regressions, rules, windows};
    agrees_with_one_machine(
        &[certain_answers, windows, rules, held_rules, clashes, arithmetic, allen, regressions],
        24,
    );
}

#[test]
fn geometry_gives_the_same_on_a_cluster() {
    use generate::{directions, matched_lanes, outlines, regions, routes, spatial_joins, turns, visits};
    agrees_with_one_machine(
        &[spatial_joins, visits, directions, outlines, turns, regions, matched_lanes, routes],
        16,
    );
}
