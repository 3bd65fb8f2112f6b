//! PostGIS gives the answers that files give, however the facts were ingested.

use itertools::Itertools;
use wayside::{Engine, Sources};

use crate::common::{Database, Folder};
use crate::generate::{self, Dice, Generator};
use crate::harness::{Failure, Property, ask, expect_same, files, open_files};
use crate::model::{Case, Fact, Query, SECOND, facts_file};

#[test]
fn a_database_answers_as_files_do() {
    let generators = [
        generate::windows,
        generate::rules,
        generate::certain_answers,
        generate::windows,
        generate::spatial_joins,
        generate::windows,
        generate::visits,
        generate::held_rules,
    ];
    agrees_with_files(&generators, 16);
}

pub fn agrees_with_files(generators: &[Generator], cases: u64) {
    let database = Database::new();
    Property { generators, cases, least_with_rows: 30 }.check(|case| {
        let folder = files(&case.scene);
        database.client().batch_execute("DROP SCHEMA IF EXISTS wayside CASCADE").unwrap();
        let [earlier, later] = overlapping_parts(&case.scene.facts);
        ingest(&folder, &database, &earlier)?;
        let mut from_database = Engine::open(&Sources::new().database(&database.url))?;
        // This fills the cache with what the second ingest makes stale.
        for query in case.queries.iter().take(3) {
            ask(&mut from_database, query)?;
        }
        ingest(&folder, &database, &later)?;
        let mut from_files = open_files(&folder)?;
        let compare = |query: &Query| {
            let expected = ask(&mut from_files, query)?;
            let verdict = expect_same(&ask(&mut from_database, query)?, &expected);
            verdict.map_err(|failure| failure.at(query.at))
        };
        at_several_instants(case).iter().map(compare).collect()
    });
}

fn overlapping_parts(facts: &[Fact]) -> [Vec<Fact>; 2] {
    let mut facts = facts.to_vec();
    Dice::new(0, facts.len() as u64).shuffle(&mut facts);
    let third = facts.len() / 3;
    [facts[..facts.len() - third].to_vec(), facts[third..].to_vec()]
}

fn ingest(folder: &Folder, database: &Database, facts: &[Fact]) -> Result<(), Failure> {
    folder.write("part.facts", facts_file(facts));
    let outcome =
        folder.run(&format!("ingest --db {} --crs local --ontology scene.ttl part.facts", database.url));
    if outcome.status == Some(0) { Ok(()) } else { Err(Failure::Refused(outcome.stderr)) }
}

/// Back and forth in time, so that the cache holds some of what a query needs, but not all.
fn at_several_instants(case: &Case) -> Vec<Query> {
    let moved =
        |(query, shift): (&Query, i64)| Query { at: query.at.map(|at| at + shift * SECOND), ..query.clone() };
    case.queries.iter().cartesian_product([0, 7, -11, 30]).map(moved).collect()
}
