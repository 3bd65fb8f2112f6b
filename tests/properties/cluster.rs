//! A cluster prints what one machine does, however the facts are dealt to its processes.

use itertools::Itertools;

use crate::generate::{self, Generator};
use crate::harness::{Failure, Property, files};
use crate::model::{Case, SECOND, facts_file, seconds};
use crate::watch::{chosen_by, period_for};

pub fn agrees_with_one_machine(generators: &[Generator], cases: u64) {
    Property { generators, cases, least_with_rows: 40 }.check(|case| {
        let (folder, count) = (files(&case.scene), 2 + case.scene.facts.len() % 3);
        for process in 0..count {
            let own = case.scene.facts.iter().skip(process).step_by(count).cloned().collect_vec();
            folder.write(&format!("part{process}.facts"), facts_file(&own));
        }
        let names = (0..case.queries.len()).map(|number| format!("q{number}.cq")).collect_vec();
        names.iter().zip(&case.queries).for_each(|(name, query)| _ = folder.write(name, query.to_string()));
        let command = format!(
            "watch {} --ontology scene.ttl --crs local --format json {}",
            names.join(" "),
            flags(case)
        );
        let expected = folder.run(&format!("{command} --data scene.facts")).succeeded().stdout;
        let outcomes = folder.run_all(&folder.commands(&format!("{command} --data part{{}}.facts"), count));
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
            None => Ok((0..names.len()).map(|number| expected.contains(&format!("\"q{number}\""))).collect()),
        }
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
