//! The engine gives the answers of the naive evaluator.

use crate::generate::{self, Generator};
use crate::harness::{Property, ask, cells, expect_same, files, open_files};
use crate::oracle;

fn agrees_with_oracle(generator: Generator, cases: u64, least_with_rows: usize) {
    Property { generators: &[generator], cases, least_with_rows }.check(|case| {
        let mut engine = open_files(&files(&case.scene))?;
        let pairs = case.queries.iter().zip(oracle::answers(&case.scene, &case.queries));
        pairs
            .map(|(query, rows)| expect_same(&ask(&mut engine, query)?, &rows.iter().map(cells).collect()))
            .collect()
    });
}

#[test]
fn unwindowed_atoms_get_certain_answers() {
    agrees_with_oracle(generate::certain_answers, 250, 30);
}

#[test]
fn windows_read_and_summarise_their_items() {
    agrees_with_oracle(generate::windows, 250, 30);
}

#[test]
fn rules_give_their_least_stratified_model() {
    agrees_with_oracle(generate::rules, 120, 30);
}

#[test]
fn exactly_the_right_allen_relation_holds() {
    agrees_with_oracle(generate::allen, 20, 25);
}

#[test]
fn spatial_joins_equal_nested_loops() {
    agrees_with_oracle(generate::spatial_joins, 40, 35);
}

#[test]
fn passes_finds_each_visit() {
    agrees_with_oracle(generate::visits, 60, 35);
}
