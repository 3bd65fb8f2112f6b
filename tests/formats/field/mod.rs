//! Small inputs after users' reports. Each folder's `case` says what is right and why.

use std::process::Command;

use crate::common::Outcome;

#[test]
fn every_field_case_holds() {
    let mut run = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/field/run"));
    let outcome = Outcome::of(run.arg(env!("CARGO_BIN_EXE_wayside")).env_remove("WAYSIDE_DB"));
    assert_eq!(outcome.status, Some(0), "{}", outcome.stdout);
}
