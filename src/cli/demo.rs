//! `wayside demo`: the main job on the generated scene.

use std::path::Path;

use clap::Parser;

use super::args::{Arguments, Command, Shared};
use super::console::{note, open, warned};
use crate::diagnostic::Result;
use crate::kb::Sources;
use crate::model::{Duration, Time};
use crate::query::{self, Settings, library};

/// Each bundled query that is shown, with the second at which it is asked.
const TOUR: [(&str, i64); 3] = [("papers/q1", 20), ("papers/q2", 40), ("papers/example-1", 29)];

pub fn run(shared: &Shared) -> Result<()> {
    let mut kb = open(&Sources::new().data("demo"))?;
    note("The scene: two signalled junctions, with two minutes of traffic at five samples a second.");
    for (name, second) in TOUR {
        note(format_args!("\n$ wayside query {name} --data demo --at {second}\n\n{}", library::named(name)?));
        let query = shared.empty_query()?.with_file(Path::new(name))?;
        let settings = Settings { at: Some(Time(0) + Duration::of_seconds(second)), ..shared.settings() };
        super::show(warned(&mut kb, |kb| query::answer(kb, &query, &settings))?, shared)?;
    }
    // `cargo run` sets this, and its user has no `wayside` on the path yet.
    let program = if std::env::var_os("CARGO").is_some() { "cargo run --release --" } else { "wayside" };
    note(format_args!(
        "\nType next:
  {program} events red-light-violation --data demo
  {program} demo --serve
  {program} repl --data demo
  {program} query -e 'q(x, s) : Bus(x), speed(x, s)[max, 30s]' --data demo --at 30
  {program} explain papers/example-1 --data demo --at 29
  {program} patterns
For your own traffic, give --data a trajectory CSV, a .facts file or a SUMO output folder.
For a finished study of a recording, with its counts, conflicts and violations:
  {program} report --data demo --period 1min --out study.html"
    ));
    Ok(())
}

/// The page opens just after a vehicle has run a red light.
pub fn serve(address: &str) -> Result<()> {
    let Arguments { command, shared } =
        Arguments::parse_from(["wayside", "serve", "--data", "demo", "--listen", address]);
    let Command::Serve(serve) = command else { unreachable!("that is the command given") };
    serve.run(&shared, "#pattern=red-light-violation&at=32")
}
