//! A cluster that loses a process, and is started again.

use itertools::Itertools;

use crate::common::{Database, Folder};
use crate::running::Running;
use crate::servers::Mosquitto;

const PROCESSES: usize = 3;
const QUERIES: &str = "fast.cq close.cq --every 1s";
const FAST: &str = "fast(v, s) : speed(v, s)[max, 20s], speed(v, s)[last, 1s]";
const CLOSE: &str = "close(v, w) : pos(v, a)[line, 15s], pos(w, b)[line, 15s], intersects(a, b), v != w";

/// Each of the cars circles its own point, and touches its neighbours' circles.
fn reports(seconds: std::ops::Range<i32>, is_wanted: impl Fn(usize) -> bool) -> String {
    let report = |(second, car): (i32, usize)| {
        let (sin, cos) = (f64::from(second) * (0.1 + 0.015 * car as f64)).sin_cos();
        let (x, y, speed) = (car as f64 * 150.0 + 100.0 * cos, 100.0 * sin, (50.0 * cos).abs().round());
        format!("pos(c{car}, POINT({x:.1} {y:.1})) @ {second}\nspeed(c{car}, {speed}) @ {second}\n")
    };
    seconds.cartesian_product((0..18).filter(|car| is_wanted(*car))).map(report).collect()
}

fn folder() -> Folder {
    Folder::new().with("fast.cq", FAST).with("close.cq", CLOSE)
}

fn send(folder: &Folder, facts: String, topic: &str) {
    folder.write("next.facts", facts);
    folder.run(&format!("replay next.facts --crs local --to {topic} --speed max")).succeeded();
}

fn recorded(folder: &Folder, database: &Database) -> Vec<serde_json::Value> {
    let queries = ["q(v, s, i) : fast(v, s)[all] @ i", "q(v, w, i) : close(v, w)[all] @ i"];
    queries.map(|query| folder.query(query, &format!("--db {} --at 200", database.url)).rows()).into()
}

#[test]
fn after_a_kill_the_recorded_answers_have_no_gap_and_no_repeat() {
    let folder = folder().with("all.facts", reports(0..130, |_| true));
    let (broker, database, reference) = (Mosquitto::start(), Database::new(), Database::new());
    let flags = format!("{QUERIES} --crs local --record --to 120");
    folder.run(&format!("watch {flags} --data all.facts --db {}", reference.url)).succeeded();
    let start = || {
        let command =
            format!("watch {flags} --idle 1h --data {} --db {}", broker.url("cars/{}"), database.url);
        let processes =
            folder.commands(&command, PROCESSES).iter().map(|own| Running::start(&folder, own)).collect_vec();
        processes.iter().for_each(|process| _ = process.awaits("listening"));
        processes
    };
    let publish = |seconds: std::ops::Range<i32>| {
        for process in 0..PROCESSES {
            let own = reports(seconds.clone(), |car| car % PROCESSES == process);
            send(&folder, own, &broker.url(&format!("cars/{process}")));
        }
    };
    for (round, victim) in [(0, 1), (1, 0), (2, 2)] {
        let mut processes = start();
        publish(round * 40..round * 40 + 30);
        processes[0].awaits(&format!("00:0{}:{:02}", (round * 40 + 15) / 60, (round * 40 + 15) % 60));
        assert_eq!(processes.remove(victim).signal("KILL").status, None);
        for survivor in processes {
            let outcome = survivor.end().says(&[
                &format!("process {victim} at 127.0.0.1"),
                "is lost",
                "start all processes again",
            ]);
            assert!(outcome.status == Some(1) && !outcome.stderr.contains("panic"), "{outcome:?}");
        }
        publish(round * 40 + 30..round * 40 + 40);
    }
    let processes = start();
    publish(120..130);
    processes.into_iter().for_each(|process| _ = process.end().succeeded());
    let expected = recorded(&folder, &reference);
    assert!(expected.iter().all(|rows| rows.as_array().unwrap().len() > 20));
    assert_eq!(recorded(&folder, &database), expected);
}

#[test]
fn what_comes_on_one_topic_between_runs_counts_whatever_the_number_of_processes() {
    let folder = folder().with("all.facts", reports(0..70, |_| true));
    let (broker, database, reference) = (Mosquitto::start(), Database::new(), Database::new());
    let flags = format!("{QUERIES} --crs local --record");
    folder.run(&format!("watch {flags} --to 55 --data all.facts --db {}", reference.url)).succeeded();
    let publish = |seconds| send(&folder, reports(seconds, |_| true), &broker.url("cars"));
    for (count, from) in [(2, 0), (3, 20), (2, 40)] {
        let command = format!(
            "watch {flags} --to {} --idle 1h --data {} --db {}",
            from + 15,
            broker.url("cars"),
            database.url
        );
        let processes =
            folder.commands(&command, count).iter().map(|own| Running::start(&folder, own)).collect_vec();
        if from == 0 {
            processes[0].awaits("listening");
            publish(0..20);
        }
        processes.into_iter().for_each(|process| _ = process.end().succeeded());
        publish(from + 20..from + 40);
    }
    assert_eq!(recorded(&folder, &database), recorded(&folder, &reference));
}

#[test]
fn a_recording_of_files_goes_on_with_another_number_of_processes() {
    let folder = folder();
    [0, 1].into_iter().for_each(|part| {
        _ = folder.write(&format!("part{part}.facts"), reports(0..90, |car| car % 2 == part))
    });
    let (database, reference) = (Database::new(), Database::new());
    let command = |data: &str, database: &Database| {
        format!("watch {QUERIES} --crs local --record {data} --db {}", database.url)
    };
    let both = "--data part0.facts --data part1.facts";
    let expected = folder.run(&command(both, &reference)).succeeded().stdout;
    let before = folder.on_cluster(&command("--data part{}.facts --to 45", &database), 2);
    assert_eq!(before + &folder.on_cluster(&command(both, &database), 3), expected);
    assert_eq!(recorded(&folder, &database), recorded(&folder, &reference));
}
