//! Any bytes as a data file. Its content chooses the reader.
#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use wayside::{Engine, Sources};

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a scratch folder"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let write = |name: &str, content: &[u8]| {
        let path = FOLDER.path().join(name);
        std::fs::write(&path, content).map(|()| path).expect("a scratch file")
    };
    // Loading the bundled ontology would take most of each run.
    drop(Engine::open(&Sources::new().ontology(write("empty.ttl", b"")).data(write("data", bytes))));
});
