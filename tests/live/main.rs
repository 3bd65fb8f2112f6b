//! Live operation, against a real broker and real PostGIS servers on loopback.

mod broker;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod following;
mod http;
mod retention;
mod running;
mod servers;
mod stream;
