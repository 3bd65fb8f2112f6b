//! The engine gives the answers of the naive evaluator.

use crate::generate::{self, Generator};
use crate::harness::{Property, Tolerance, ask, cells, expect_close, files, open_files};
use crate::oracle;

const ON_LANES: Tolerance = Tolerance::Within { absolute: generate::LANE_PRECISION, relative: 0.0 };

pub fn agrees_with_oracle(generator: Generator, cases: u64, least_with_rows: usize) {
    agrees_within(Tolerance::Exact, generator, cases, least_with_rows);
}

pub fn agrees_within(tolerance: Tolerance, generator: Generator, cases: u64, least_with_rows: usize) {
    Property { generators: &[generator], cases, least_with_rows }.check(|case| {
        let mut engine = open_files(&files(&case.scene))?;
        let pairs = case.queries.iter().zip(oracle::answers(&case.scene, &case.queries));
        pairs
            .map(|(query, rows)| {
                expect_close(&ask(&mut engine, query)?, &rows.iter().map(cells).collect(), tolerance)
            })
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

#[test]
fn arithmetic_has_its_precedence_and_drops_rows_without_a_value() {
    agrees_with_oracle(generate::arithmetic, 60, 25);
}

#[test]
fn hold_bridges_the_gaps_between_a_rules_answers() {
    agrees_with_oracle(generate::held_rules, 30, 30);
}

#[test]
fn regressions_are_least_squares() {
    agrees_within(Tolerance::ROUNDING, generate::regressions, 60, 25);
}

#[test]
fn hulls_and_trees_span_their_tracks() {
    agrees_within(Tolerance::ROUNDING, generate::outlines, 20, 35);
}

#[test]
fn turns_and_trajectories_follow_their_tracks() {
    agrees_within(Tolerance::ROUNDING, generate::turns, 40, 50);
}

#[test]
fn directions_are_seen_from_the_front_of_a_road_user() {
    agrees_within(Tolerance::ROUNDING, generate::directions, 8, 50);
}

#[test]
fn diagonals_count_as_front_and_behind() {
    agrees_within(Tolerance::ROUNDING, generate::diagonals, 8, 50);
}

#[test]
fn exactly_the_right_rcc8_relation_holds() {
    agrees_with_oracle(generate::regions, 10, 70);
}

#[test]
fn tracks_are_matched_to_the_lanes_that_they_were_made_on() {
    agrees_within(ON_LANES, generate::matched_lanes, 12, 60);
}

#[test]
fn a_route_has_a_row_for_each_way() {
    agrees_within(ON_LANES, generate::routes, 8, 60);
}
