//! `watch` and `events` on single-threaded processes. Arguments choose among `throughput`, `shares` and `archive`; with
//! none, all run. It needs Linux's `/proc` and `taskset`.

#[path = "city/archive.rs"]
mod archive;
#[path = "city/city.rs"]
mod city;
#[path = "city/program.rs"]
mod program;

use std::fs::File;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::city::{City, STEPS_A_SECOND};
use crate::program::{median, run_parts};

const VEHICLES: usize = 5_000;
/// So that each of eight processes has real work.
const VEHICLES_TO_SHARE: usize = 20_000;
const NINE: &str =
    "papers/q1 papers/q2 papers/q3 papers/q4 papers/q5 papers/q6 papers/q7 papers/q8 papers/q9";
const ALERTS: &str = "red-light-risk red-light-violation";
const SECONDS: u32 = 70;
/// A day of this many vehicles at a time, in a file for each hour. Each vehicle stays for `STAY` seconds.
const VEHICLES_IN_ARCHIVE: usize = 30;
const STAY: u32 = 120;
const HALTS: &str = "still(v) @ t : speed(v, kmh) @ t, kmh < 1km/h
    halt(v, place) @ i : still(v)[spans, gap 2s] @ i, first = start(i), pos(v, place)[at first, hold 1s]";
const TURNS: usize = 7;
const ARCHIVE_TURNS: usize = 3;
/// Of the CPU times in `/proc`.
const CLOCK_TICKS: f64 = 100.0;

#[derive(Clone, Copy, Default)]
struct Usage {
    megabytes: f64,
    cpu_seconds: f64,
    megabytes_sent: f64,
    /// The size of the files of tracks that it says it has read.
    megabytes_of_tracks: f64,
    /// All that it has read from any file, its temporary one included.
    megabytes_read: f64,
}

struct Run {
    seconds: f64,
    processes: Vec<Usage>,
    answers: Vec<u8>,
}

fn main() {
    run_parts(&[("throughput", throughput), ("shares", shares), ("archive", archive)]);
}

fn prepared(vehicles: usize, count: usize, is_crowded: bool) -> Vec<PathBuf> {
    let root =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cluster-{vehicles}-{count}-{is_crowded}"));
    let parts = |root: &Path| (0..count).map(|part| root.join(part.to_string())).collect_vec();
    if !root.exists() {
        let (city, unfinished) = (City::new(vehicles, 1), root.with_extension("part"));
        if is_crowded { city.crowded() } else { city }.record_parts(SECONDS, &parts(&unfinished));
        std::fs::rename(unfinished, &root).unwrap();
    }
    parts(&root)
}

/// Each process reads its own files.
fn watch(queries: &str, vehicles: usize, count: usize, is_crowded: bool) -> Run {
    let command = format!("watch {queries} --every 1s");
    run(&command.split(' ').collect_vec(), &prepared(vehicles, count, is_crowded))
}

/// A process for each of `parts`, which are its data. One process is no cluster. While there are cores enough, each is held
/// to one, with all its threads.
fn run(arguments: &[&str], parts: &[PathBuf]) -> Run {
    let (count, scratch) = (parts.len(), tempfile::tempdir().unwrap());
    let [hosts, answers] = ["hosts", "answers"].map(|name| scratch.path().join(name));
    let listeners = parts.iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect_vec();
    std::fs::write(&hosts, listeners.into_iter().map(|own| own.local_addr().unwrap()).join("\n")).unwrap();
    let started = Instant::now();
    let start = |(process, part): (usize, &PathBuf)| {
        let (mut command, cores) =
            (Command::new("taskset"), std::thread::available_parallelism().unwrap().get());
        command.args(["-c", &if count <= cores { process.to_string() } else { format!("0-{}", cores - 1) }]);
        command.arg(env!("CARGO_BIN_EXE_wayside")).env_remove("WAYSIDE_DB");
        command.args(arguments).args(["--crs", "local", "--format", "json"]);
        command.arg("--data").arg(part).env("RAYON_NUM_THREADS", "1").stderr(Stdio::piped());
        if count > 1 {
            command.arg("--hosts").arg(&hosts).args(["--process", &process.to_string()]);
        }
        if process == 0 {
            command.stdout(File::create(&answers).unwrap());
        }
        command.spawn().unwrap()
    };
    let children = parts.iter().enumerate().map(start).collect_vec();
    let processes = std::thread::scope(|scope| {
        let watching = children.into_iter().map(|child| scope.spawn(|| usage(child))).collect_vec();
        watching.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    Run {
        seconds: started.elapsed().as_secs_f64(),
        processes,
        answers: Sha256::digest(std::fs::read(answers).unwrap()).to_vec(),
    }
}

fn usage(child: Child) -> Usage {
    let (mut usage, read) = (Usage::default(), |name: &str| {
        std::fs::read_to_string(format!("/proc/{}/{name}", child.id())).unwrap()
    });
    // A process that has ended keeps its times until it is waited for, but not its memory.
    while let Some(peak) = read("status").lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        usage.megabytes = peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
        std::thread::sleep(Duration::from_millis(20));
    }
    usage.cpu_seconds =
        read("stat").split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>()
            / CLOCK_TICKS;
    usage.megabytes_read = megabytes_after(&read("io"), "rchar: ");
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    let [megabytes_sent, megabytes_of_tracks] =
        ["has sent ", "tracks, with "].map(|lead| megabytes_after(&said, lead));
    Usage { megabytes_sent, megabytes_of_tracks, ..usage }
}

/// The bytes that follow `lead` in a text, or else 0.
fn megabytes_after(text: &str, lead: &str) -> f64 {
    let bytes = text.split(lead).nth(1).and_then(|rest| rest.split_whitespace().next());
    bytes.map_or(0.0, |bytes| bytes.parse::<f64>().unwrap() / 1e6)
}

impl Run {
    /// The least and the greatest of a figure over the processes.
    fn range(&self, decimals: usize, figure: fn(&Usage) -> f64) -> String {
        let (least, most) = self.processes.iter().map(figure).minmax().into_option().unwrap();
        [least, most].iter().map(|own| format!("{own:.decimals$}")).dedup().join(" to ")
    }
}

/// In turns, so that a change of the machine's pace befalls both alike.
fn throughput() {
    println!(
        "| queries | one process, reports a second | two | ratio in each turn | median |\n|{}",
        " --- |".repeat(5)
    );
    for (title, queries) in [("the nine", NINE), ("both red-light patterns", ALERTS)] {
        let turns =
            (0..TURNS).map(|_| [1, 2].map(|count| watch(queries, VEHICLES, count, false))).collect_vec();
        assert!(turns.iter().flatten().map(|run| &run.answers).all_equal());
        let reports = VEHICLES as f64 * f64::from(SECONDS * STEPS_A_SECOND);
        let [one, two] = [0, 1].map(|side| reports / median(turns.iter().map(|turn| turn[side].seconds)));
        let ratios = || turns.iter().map(|[one, two]| one.seconds / two.seconds);
        println!(
            "| {title} | {one:.0} | {two:.0} | {:.2} | {:.2} |",
            ratios().format(", "),
            median(ratios())
        );
    }
}

fn shares() {
    println!("| traffic | processes | memory, MB | CPU, s | sent, MB |\n|{}", " --- |".repeat(5));
    for (traffic, is_crowded) in [("even", false), ("half in a district", true)] {
        let runs = [1, 2, 4, 8].map(|count| watch(NINE, VEHICLES_TO_SHARE, count, is_crowded));
        assert!(runs.iter().map(|run| &run.answers).all_equal());
        for run in &runs {
            let (memory, cpu) =
                (run.range(0, |usage| usage.megabytes), run.range(1, |usage| usage.cpu_seconds));
            println!(
                "| {traffic} | {} | {memory} | {cpu} | {} |",
                run.processes.len(),
                run.range(0, |usage| usage.megabytes_sent)
            );
        }
    }
}

fn archive() {
    let day = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("archive-{VEHICLES_IN_ARCHIVE}"));
    if !day.exists() {
        let (mut city, unfinished) = (City::new(VEHICLES_IN_ARCHIVE, 1), day.with_extension("part"));
        city.renamed_after = Some(STAY);
        archive::record(city, (24, 3600), &unfinished, |_, _| {});
        std::fs::rename(unfinished, &day).unwrap();
    }
    let mut loads = Vec::new();
    println!("| events | one process, s | two, s | ratio in each turn | median |\n|{}", " --- |".repeat(5));
    for (title, query) in [("red-light-violation", &["red-light-violation"][..]), ("halts", &["-e", HALTS])] {
        let events = |count| run(&[&["events"], query].concat(), &vec![day.clone(); count]);
        let mut turns = (0..ARCHIVE_TURNS).map(|_| [1, 2].map(events)).collect_vec();
        let [one, two] = [0, 1].map(|side| median(turns.iter().map(|turn| turn[side].seconds)));
        let ratios = turns.iter().map(|[one, two]| one.seconds / two.seconds).collect_vec();
        println!(
            "| {title} | {one:.1} | {two:.1} | {:.2} | {:.2} |",
            ratios.iter().format(", "),
            median(ratios.clone())
        );
        turns.push([4, 8].map(events));
        assert!(turns.iter().flatten().map(|run| &run.answers).all_equal());
        loads.extend(turns.drain(ARCHIVE_TURNS - 1..).flatten().map(|run| (title, run)));
    }
    println!(
        "\n| events | processes | memory, MB | CPU, s | own tracks, MB | all reading, MB | sent, MB |\n|{}",
        " --- |".repeat(7)
    );
    for (title, run) in loads {
        let figures: [fn(&Usage) -> f64; 3] =
            [|usage| usage.megabytes_of_tracks, |usage| usage.megabytes_read, |usage| usage.megabytes_sent];
        let (memory, cpu) = (run.range(0, |usage| usage.megabytes), run.range(1, |usage| usage.cpu_seconds));
        println!(
            "| {title} | {} | {memory} | {cpu} | {} |",
            run.processes.len(),
            figures.map(|figure| run.range(0, figure)).join(" | ")
        );
    }
}
