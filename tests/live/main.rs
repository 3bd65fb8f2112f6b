//! Live operation, against a real broker and real PostGIS servers on loopback.

#[path = "../../benches/city/archive.rs"]
mod archive;
mod archives;
mod broker;
#[path = "../../benches/city/city.rs"]
mod city;
mod cluster;
#[path = "../common/mod.rs"]
mod common;
mod compose;
mod faults;
mod following;
mod http;
mod outages;
mod restart;
mod retention;
mod running;
mod served;
mod servers;
mod stream;
mod timed;
mod tls;
mod unattended;
