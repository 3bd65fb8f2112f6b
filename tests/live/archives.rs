//! `events` and `report` on a cluster give what they do on one machine.

use itertools::Itertools;

use crate::archive;
use crate::city::{City, Report};
use crate::common::{Database, Folder};

const HALTS: &str = "still(v) @ t : speed(v, kmh) @ t, kmh < 1km/h
    halt(v, place) @ i : still(v)[spans, gap 2s] @ i, first = start(i), pos(v, place)[at first, hold 1s]";
const UNDIVIDED: &str = "Every process has read all files";

/// Four minutes of traffic in six files. Each vehicle has a new name after 100 s.
fn recorded(change: impl Fn(u32, &mut Report)) -> Folder {
    let (folder, mut city) = (Folder::new().with("halts.cq", HALTS), City::new(16, 3));
    city.renamed_after = Some(100);
    archive::record(city, (6, 40), &folder.path().join("day"), change);
    folder
}

/// Runs a command on one machine and on `count` processes. Gives what it prints, and what the first process says.
fn compared(folder: &Folder, command: &str, count: usize) -> (String, String) {
    let expected = folder.run(command).succeeded();
    let mut outcomes =
        folder.run_all(&folder.commands(command, count)).into_iter().map(|outcome| outcome.succeeded());
    let first = outcomes.next().unwrap();
    assert_eq!(first.stdout, expected.stdout, "{count} processes of {command}");
    assert_eq!(outcomes.map(|outcome| outcome.stdout).join(""), "");
    for warning in expected.stderr.lines().filter(|line| line.contains("warning")) {
        assert!(first.stderr.contains(warning), "{warning} is not in {}", first.stderr);
    }
    (first.stdout, first.stderr)
}

#[test]
fn each_process_reads_its_own_files_and_runs_are_joined_at_the_seams() {
    let folder = recorded(|_, _| {})
        .with("seen.cq", "there(v) @ t : pos(v, _) @ t\nseen(v) @ i : there(v)[spans, gap 1s] @ i");
    for (query, count, least) in [
        ("halts.cq", 4, 20),
        ("seen.cq", 7, 40),
        ("red-light-violation", 2, 1),
        ("red-light-risk", 3, 1),
        ("coverage", 3, 1),
    ] {
        let (printed, said) =
            compared(&folder, &format!("events {query} --data day --crs local --format csv"), count);
        assert!(printed.lines().count() > least, "{query} gives {printed}");
        assert!(said.contains("of 6 files") && !said.contains(UNDIVIDED), "{said}");
    }
    compared(&folder, "events halts.cq --data day --crs local --from 50 --to 130 --sort -end --limit 5", 3);
}

#[test]
fn every_pattern_has_the_same_events() {
    let folder = recorded(|_, _| {});
    let listing = folder.run("patterns").succeeded().stdout;
    let names = listing.lines().filter_map(|line| line.split(' ').next()).filter(|name| !name.contains('/'));
    let has_rows = |name: &&str| {
        compared(&folder, &format!("events {name} --data day --crs local --format csv"), 3).0.lines().count()
            > 1
    };
    assert!(names.filter(has_rows).count() >= 12);
}

#[test]
fn ids_that_start_anew_in_each_file_get_the_names_of_one_machine() {
    // The first vehicles are gone before their file ends, and the last goes on through all files.
    let folder = recorded(|file, report| {
        let number = report.id[1..].parse::<u32>().unwrap() % 16;
        let is_early = report.seconds < f64::from(40 * file + 25);
        report.id =
            if is_early || number == 15 { number.to_string() } else { format!("late{file}_{number}") };
    });
    let (printed, said) = compared(&folder, "events halts.cq --data day --crs local --format csv", 3);
    assert!(
        printed.contains("~5,")
            && said.contains("75 road users with the same id")
            && !said.contains(UNDIVIDED),
        "{said}"
    );
}

#[test]
fn a_table_of_signals_is_read_by_all_unless_it_shares_an_id_with_the_tracks() {
    let command = "events halts.cq --data day --data signals.csv --crs local --format csv";
    for (id, is_divided) in [("s1", true), ("v1", false)] {
        let folder =
            recorded(|_, _| {}).with("signals.csv", format!("time,id,state\n0,{id},red\n200,{id},green\n"));
        let (_, said) = compared(&folder, command, 2);
        assert_eq!(!said.contains(UNDIVIDED), is_divided, "{said}");
    }
}

#[test]
fn files_that_cannot_be_read_apart_are_read_by_all() {
    // At the seam, each id jumps to another place.
    let folder = recorded(|file, report| report.position.0 += f64::from(file / 3) * 500.0);
    let (printed, said) = compared(&folder, "events halts.cq --data day --crs local --format csv", 2);
    assert!(
        printed.contains("~2,") && said.contains(UNDIVIDED) && said.contains("are one road user"),
        "{said}"
    );
}

#[test]
fn files_of_the_same_hours_are_exchanged_by_time() {
    let folder = Folder::new().with("halts.cq", HALTS);
    let parts = (0..3).map(|part| folder.path().join(format!("part{part}"))).collect_vec();
    City::new(24, 5).record_parts(100, &parts);
    for query in ["halts.cq", "near-miss"] {
        let (printed, said) = compared(
            &folder,
            &format!("events {query} --data part0 --data part1 --data part2 --crs local"),
            3,
        );
        assert!(
            said.contains("1 of 3 files") && !said.contains(UNDIVIDED) && printed.contains(" v"),
            "{said}"
        );
    }
}

#[test]
fn a_database_is_divided_by_time() {
    let (folder, database) = (recorded(|_, _| {}), Database::new());
    folder.run(&format!("ingest day --crs local --db {}", database.url)).succeeded();
    for query in ["halts.cq", "red-light-violation"] {
        assert!(
            compared(&folder, &format!("events {query} --db {} --format csv", database.url), 3)
                .0
                .lines()
                .count()
                > 1
        );
    }
}

#[test]
fn a_study_has_the_same_page_and_tables() {
    let folder = recorded(|_, _| {});
    // Without the map, each process must find the same arms.
    let tracks = (0..6).map(|file| format!("--data day/tracks-00{file}.parquet")).join(" ");
    for (name, data) in [("mapped", "--data day"), ("bare", &tracks)] {
        let command = |out: &str| {
            format!(
                "report {data} --crs local --period 1min --out {name}/{out} --out {name}/{out}/study.html"
            )
        };
        std::fs::create_dir_all(folder.path().join(name).join("one")).unwrap();
        std::fs::create_dir_all(folder.path().join(name).join("three")).unwrap();
        folder.run(&command("one")).succeeded();
        folder.on_cluster(&command("three"), 3);
        let [one, three] = ["one", "three"].map(|out| {
            let files =
                std::fs::read_dir(folder.path().join(name).join(out)).unwrap().map(|entry| entry.unwrap());
            files
                .map(|file| (file.file_name(), std::fs::read_to_string(file.path()).unwrap()))
                .sorted()
                .collect_vec()
        });
        assert!(one.len() > 2);
        one.iter().zip_eq(&three).for_each(|(one, three)| assert!(one == three, "{:?} differs", one.0));
    }
}

#[test]
fn processes_that_differ_refuse_and_a_failure_ends_all() {
    let folder = recorded(|_, _| {}).with("extra.facts", "Car(c1)");
    let differences = [
        ("halts.cq", "speeding", "different queries"),
        ("events halts.cq", "watch halts.cq --every 1s", "different commands"),
        ("--crs", "--data extra.facts --crs", "different data files"),
        ("--crs", "--data - --crs", "cannot divide standard input"),
        ("--crs", "--to 100 --crs", "different --from, --to"),
        ("--crs", "--position centre --crs", "different --origin"),
        ("--crs", "--max-rows 10 --crs", "more than 10 rows"),
    ];
    for (usual, other, message) in differences {
        let mut commands = folder.commands("events halts.cq --data day --crs local", 2);
        commands[1] = commands[1].replace(usual, other);
        folder.run_all(&commands).into_iter().for_each(|outcome| outcome.fails_with(&[message]));
    }
}
