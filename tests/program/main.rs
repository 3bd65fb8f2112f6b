//! Tests of the `wayside` program, as a user runs it.

#[path = "../../benches/city/city.rs"]
mod city;
#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod cameras;
mod consistency;
mod database;
mod dense;
mod events;
mod language;
mod long;
mod manual;
mod motion;
mod ontologies;
mod output;
mod patterns;
mod readers;
mod repl;
mod replay;
mod scene;
mod sparql;
mod study;
mod sumo;
mod timed;
mod tracking;
mod why;
