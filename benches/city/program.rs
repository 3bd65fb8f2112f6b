//! The `wayside` program, timed from outside through its pipes.
#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

pub struct Program {
    pub child: Child,
    out: BufReader<ChildStdout>,
}

pub fn wayside(arguments: &[&str], sources: &[String]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wayside"));
    command.args(arguments).args(sources).env_remove("WAYSIDE_DB");
    command
}

/// Its result, and the milliseconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64() * 1000.0)
}

pub fn median(numbers: impl IntoIterator<Item = f64>) -> f64 {
    percentile(numbers, 50)
}

pub fn percentile(numbers: impl IntoIterator<Item = f64>, rank: usize) -> f64 {
    let mut numbers: Vec<f64> = numbers.into_iter().collect();
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() * rank / 100]
}

impl Program {
    pub fn start(arguments: &[&str], sources: &[String]) -> Self {
        let mut command = wayside(arguments, sources);
        let mut child =
            command.args(["--format", "json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { out: BufReader::with_capacity(1 << 16, child.stdout.take().unwrap()), child }
    }

    /// A REPL that has finished loading.
    pub fn repl(sources: &[String]) -> Self {
        let mut repl = Self::start(&["repl"], sources);
        repl.ask("q(x) : Intersection(x)");
        repl
    }

    /// `None` at the end of its output.
    pub fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        (self.out.read_line(&mut line).unwrap() > 0).then_some(line)
    }

    pub fn ask(&mut self, entry: &str) -> String {
        self.child.stdin.as_mut().unwrap().write_all(format!("{entry}\n").as_bytes()).unwrap();
        self.line()
            .filter(|line| !line.starts_with("{\"error"))
            .unwrap_or_else(|| panic!("no answer to {entry}"))
    }

    /// Its input, its process id, and once it has ended the start of each line with when that came.
    pub fn collect(
        mut self,
    ) -> (std::process::ChildStdin, u32, std::thread::JoinHandle<Vec<(Instant, String)>>) {
        let start = |line: String| (Instant::now(), line[..line.find(", \"columns").unwrap()].to_owned());
        let (input, id) = (self.child.stdin.take().unwrap(), self.child.id());
        (input, id, std::thread::spawn(move || std::iter::from_fn(|| self.line().map(start)).collect()))
    }

    pub fn memory(&self, field: &str) -> f64 {
        memory(self.child.id(), field)
    }
}

/// Bytes, from a line of Linux's `/proc/PID/status`: `VmRSS` now, or `VmHWM` at the peak.
pub fn memory(process: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}

/// Runs the parts that the arguments name, or all.
pub fn run_parts(parts: &[(&str, fn())]) {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in
        parts.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|one| one == name))
    {
        println!("\n## {name}\n");
        run();
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

/// The URL of an empty database of that name, on the server that `scripts/with-postgres` starts.
pub fn database(name: &str) -> Option<String> {
    let mut url = url::Url::parse(&std::env::var("WAYSIDE_TEST_DB").ok()?).unwrap();
    let mut server = postgres::Client::connect(url.as_str(), postgres::NoTls).unwrap();
    server.batch_execute(&format!("DROP DATABASE IF EXISTS {name} (FORCE)")).unwrap();
    server.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
    url.set_path(name);
    Some(url.into())
}
