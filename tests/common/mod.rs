//! Runs the real binary on small files, and gives tests a database of their own.
#![allow(dead_code, reason = "each test program uses a part of this")]

mod cluster;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

pub const PREFIXES: &str = "@prefix : <http://example.org/t#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
";

/// A scratch folder that commands run in.
pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wayside"));
        command.args(arguments).current_dir(self.path()).env_remove("WAYSIDE_DB").env_remove("CARGO");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Outcome {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Runs `wayside` with these arguments, which hold no spaces.
    pub fn run(&self, arguments: &str) -> Outcome {
        self.feed(&arguments.split_whitespace().collect::<Vec<_>>(), "")
    }

    /// Runs `wayside query -e QUERY --format json FLAGS`.
    pub fn query(&self, query: &str, flags: &str) -> Outcome {
        let arguments =
            ["query", "-e", query, "--format", "json"].into_iter().chain(flags.split_whitespace());
        self.feed(&arguments.collect::<Vec<_>>(), "")
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Each line of the output, as JSON.
    #[track_caller]
    pub fn lines(self) -> Vec<Value> {
        self.succeeded().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn rows(self) -> Value {
        self.lines()[0]["rows"].take()
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "{part:?} is not in: {}", self.stderr);
        }
        self
    }

    #[track_caller]
    pub fn fails_with(self, parts: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (Some(1), ""), "{}", self.stderr);
        self.says(parts);
    }
}

/// An empty database on the server that `scripts/test` starts. It is dropped with this value.
pub struct Database {
    pub url: String,
    name: String,
}

impl Database {
    pub fn new() -> Self {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let name = format!("wayside_test_{}_{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed));
        connect(&server_url()).batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(&server_url()).unwrap();
        url.set_path(&name);
        Self { url: url.into(), name }
    }

    pub fn client(&self) -> postgres::Client {
        connect(&self.url)
    }

    /// The first column of each row, as text.
    pub fn column(&self, sql: &str) -> Vec<String> {
        let rows =
            self.client().query(&format!("SELECT first::text FROM ({sql}) rows (first)"), &[]).unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        connect(&server_url()).batch_execute(&format!("DROP DATABASE {} (FORCE)", self.name)).unwrap();
    }
}

fn server_url() -> String {
    std::env::var("WAYSIDE_TEST_DB").expect("this test needs PostGIS: run it with scripts/test")
}

fn connect(url: &str) -> postgres::Client {
    postgres::Client::connect(url, postgres::NoTls).unwrap()
}
