//! What is forgotten, and what stays.

use itertools::Itertools;
use serde_json::json;

use crate::common::{Database, Folder};
use crate::following::ingest;
use crate::running::Running;

/// Two days ago a signal changed, a bus came and stayed, and a car came and went.
const PAST: &str = "hasState(s1, Go) @ 1\nhasState(s1, Stop) @ 2\nLane(l1)\nClosed(l1) @ [1, 5]\n\
                    Car(gone)\nvehicleMaker(gone, Acme)\nspeed(gone, 9) @ 3\n\
                    Bus(stays) @ since 1\nlights(stays, Off) @ 1\nlights(stays, Fog) @ 4\nspeed(stays, 7) @ 4\nspeed(stays, 8) @ 172800\n";

#[test]
fn a_road_user_is_forgotten_with_its_last_fact_and_the_others_keep_what_is_in_force() {
    let (folder, database) = (Folder::new().with("past.facts", PAST), Database::new());
    ingest(&folder, &database, "--retain 1d", PAST);
    for source in [&format!("--db {}", database.url), "--data past.facts --retain 1d"] {
        assert_eq!(folder.query("q(v) : Vehicle(v)", source).rows(), json!([["stays"]]));
        assert_eq!(folder.query("q(v) : vehicleMaker(v, _)", source).rows(), json!([]));
        let held = "q(l, a, b) : Lane(l), hasState(_, a)[0s, hold], lights(_, b)[0s, hold]";
        assert_eq!(folder.query(held, source).rows(), json!([["l1", "Stop", "Fog"]]));
        folder.query("q(v) : speed(v, _)[2d]", source).fails_with(&["retention"]);
        folder
            .query("r(v) : speed(v, _)[13h] . q(v) : r(v)[13h, every 1h]", source)
            .fails_with(&["retention"]);
    }
    assert_eq!(database.column("SELECT count(*) FROM wayside.samples"), ["4"]);
    assert_eq!(database.column("SELECT count(*) FROM wayside.name WHERE text IN ('gone', 'Acme')"), ["0"]);
    ingest(&folder, &database, "", "speed(new, 1) @ 400000");
    assert_eq!(database.column("SELECT subject FROM wayside.samples ORDER BY 1"), ["new", "s1"]);
    ingest(&folder, &database, "--retain forever", "");
    assert_eq!(
        folder.query("q(v) : speed(v, _)[all]", &format!("--db {}", database.url)).rows(),
        json!([["new"]])
    );
}

/// Each vehicle reports for eight seconds. One in ten is a bus, and the first comes back much later.
fn changing(seconds: i32) -> Vec<String> {
    let second = |now: i32| {
        let reports =
            ((now - 7).max(0)..=now).map(|first| format!("speed(v{first}, {}) @ {now}\n", first % 70));
        let class = if now % 10 == 0 { "Bus" } else { "Car" };
        let others = [
            (now == 1, "hasState(s1, Stop) @ 1\n"),
            (now == 2, "lights(v2, Fog) @ 2\n"),
            (now == 800, "speed(v2, 69) @ 800\n"),
        ];
        format!(
            "{class}(v{now}) @ since {now}\n{}{}",
            reports.collect::<String>(),
            others.iter().filter(|other| other.0).map(|other| other.1).join("")
        )
    };
    (0..seconds).map(second).collect()
}

/// Names are freed and used again all the while.
#[test]
fn push_forgets_as_pull_does_and_without_retention_nothing_that_shows() {
    let queries = [
        ("buses", "buses(v, s) : Bus(v), speed(v, s)[avg, 5s], s > 20, hasState(_, Stop)[0s, hold]"),
        ("count", "count(count(v)) : Bus(v)"),
        (
            "steady",
            "moving(v) : speed(v, s)[last, 1s], s > 65 . steady(v) : moving(v)[always, 4s], v != \"v767\"",
        ),
        ("lit", "lit(v, l) : speed(v, _)[1s], lights(v, l)[0s, hold]"),
    ];
    for (retain, seconds, queries) in [("--retain 20s", 150, &queries[..]), ("", 900, &queries[..])] {
        let folder = queries
            .iter()
            .fold(Folder::new().with("all.facts", changing(seconds).concat()), |folder, (name, text)| {
                folder.with(name, text)
            });
        let command = format!(
            "watch {} --every 2s --format json {retain} --data",
            queries.iter().map(|query| query.0).join(" ")
        );
        let mut live = Running::start(&folder, &format!("{command} - --idle 1h"));
        for piece in changing(seconds).chunks(10) {
            live.write(&piece.concat());
            std::thread::sleep(std::time::Duration::from_millis(15));
        }
        let changes = live.close_input().lines();
        assert_eq!(changes, folder.run(&format!("{command} all.facts")).lines());
        let last_count = &changes.iter().rfind(|change| change["query"] == "count").unwrap()["added"];
        assert_eq!(
            *last_count,
            folder.query(queries[1].1, &format!("--data all.facts {retain} --at {}", seconds - 2)).rows()
        );
        assert_eq!(last_count[0][0], if retain.is_empty() { 90 } else { 2 });
    }
}
