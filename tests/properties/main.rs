//! Seeded property tests: the engine against a naive evaluator, and its stores and modes against each other.
//!
//! `PROPTEST_CASES` sets the number of scenes for each property, and `PROPTEST_RNG_SEED` picks other ones.
//! A failure prints the smallest ontology, facts and query that still show it.

mod cluster;
#[path = "../common/mod.rs"]
mod common;
mod generate;
mod globe;
mod harness;
mod live;
mod model;
mod oracle;
mod proofs;
mod repair;
mod semantics;
mod stores;
mod timed;
mod watch;
