//! The formats that users bring, and the ones that `export` writes.

#[path = "../common/mod.rs"]
mod common;

mod audit;
mod binary;
mod damage;
mod export;
mod field;
mod maps;
mod messages;
mod owl;
mod samples;
mod signals;
mod tracks;
mod v2x;

use common::Folder;

/// The lines of `wayside export FLAGS`, without the one that names the coordinate system.
#[track_caller]
fn facts(folder: &Folder, flags: &str) -> Vec<String> {
    folder
        .run(&format!("export {flags}"))
        .succeeded()
        .stdout
        .lines()
        .filter(|line| !line.starts_with("crs "))
        .map(Into::into)
        .collect()
}
