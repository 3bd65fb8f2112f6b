//! Tests of the `wayside` program, as a user runs it.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod database;
mod language;
mod manual;
mod ontologies;
mod output;
mod readers;
mod repl;
mod sumo;
