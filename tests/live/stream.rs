//! Event time, payloads and bad input, on standard input and UDP.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Database, Folder, Outcome};
use crate::running::Running;

pub const FAST: &str = "fast(v) : speed(v, s)[last, 2s], s > 50";

/// Six cars report each second. The one with the second's number is fast.
pub fn traffic(seconds: std::ops::Range<i32>) -> String {
    let report =
        |(second, car)| format!("speed(c{car}, {}) @ {second}\n", if second % 6 == car { 60 } else { 30 });
    seconds.cartesian_product(0..6).map(report).collect()
}

pub fn folder() -> Folder {
    Folder::new().with("fast.cq", FAST)
}

fn watch(folder: &Folder, flags: &str, input: &str) -> Outcome {
    folder.feed(
        &format!("watch --data - --every 1s --format json {flags}").split_whitespace().collect_vec(),
        input,
    )
}

fn recorded(input: &str) -> Vec<Value> {
    folder().with("d.facts", input).run("watch fast.cq --data d.facts --every 1s --format json").lines()
}

#[test]
fn a_tick_waits_for_the_lateness_and_a_later_fact_is_stored_and_counted() {
    let (folder, database) = (folder(), Database::new());
    let mut watch = Running::start(
        &folder,
        &format!("watch fast.cq --data - --every 1s --lateness 2s --idle 1h --db {}", database.url),
    );
    watch.write(&traffic(0..6));
    assert!(!watch.awaits("00:00:02  + fast(v=c2)").stdout().contains("00:00:03"));
    watch.write(&format!("speed(punctual, 70) @ 3\nspeed(tardy, 70) @ 2\n{}", traffic(6..9)));
    let outcome = watch.close_input().succeeded().says(&["1 late fact"]);
    assert!(
        outcome.stdout.contains("00:00:03  + fast(v=punctual)")
            && outcome.stdout.contains("00:00:03  + fast(v=tardy)")
    );
    assert_eq!(
        folder.query(FAST, &format!("--db {} --at 2", database.url)).rows(),
        json!([["c2"], ["tardy"]])
    );
}

/// Tracks are matched before their tick is due, and that must not hide what still comes within the lateness.
#[test]
fn positions_that_come_out_of_order_before_their_tick_are_matched_too() {
    let lane = |(name, y): (&str, i32)| {
        format!("Lane({name})\nhasGeo({name}, POLYGON((0 {y}, 900 {y}, 900 {0}, 0 {0}, 0 {y})))\n", y + 4)
    };
    let tracks = |seconds: std::ops::Range<i32>| {
        let report = |(second, car)| format!("pos(c{car}, POINT({} 2)) @ {second}\n", 10 * second + car);
        seconds.cartesian_product(0..6).map(report).join("")
    };
    let detour = "pos(c0, POINT(133 502)) @ 13.3\npos(c0, POINT(136 502)) @ 13.6\n";
    let folder = Folder::new()
        .with("map.facts", [("near", 0), ("far", 500)].map(lane).concat())
        .with("on.cq", "on(v, lane) : onLane(v, lane)[spans, 10s, hold 5s]")
        .with("d.facts", tracks(0..40) + detour);
    let command = "watch on.cq --data map.facts --crs local --every 10s";
    let mut watch = Running::start(&folder, &format!("{command} --data - --lateness 12s --idle 1h"));
    watch.write(&tracks(0..30));
    watch.awaits("00:00:00  + on(v=c0, lane=near)");
    std::thread::sleep(std::time::Duration::from_millis(500));
    watch.write(&tracks(30..32));
    std::thread::sleep(std::time::Duration::from_millis(500));
    watch.write(&(detour.to_owned() + &tracks(32..40)));
    let printed = watch.close_input().succeeded().stdout;
    assert!(printed.contains("00:00:20  + on(v=c0, lane=far)"), "{printed}");
    assert_eq!(printed, folder.run(&format!("{command} --data d.facts")).succeeded().stdout);
}

#[test]
fn a_quiet_source_does_not_stall_ticks() {
    let folder = folder();
    let mut watch = Running::start(&folder, "watch fast.cq --data - --every 1s --lateness 0s --idle 200ms");
    watch.write("speed(c1, 60) @ 10\n");
    watch.awaits("00:00:10  + fast(v=c1)").awaits("00:00:13  - fast(v=c1)");
}

#[test]
fn a_wrong_clock_moves_neither_ticks_nor_now_and_can_be_inspected() {
    let (folder, database) = (folder(), Database::new());
    let with = |offset: i32| {
        (0..20)
            .map(|second| format!("speed(odd, 1) @ {}\n{}", second + offset, traffic(second..second + 1)))
            .join("")
    };
    let outcome =
        watch(&folder, &format!("fast.cq --db {} --set-aside odd.facts", database.url), &with(86_400));
    assert_eq!(outcome.says(&["20 facts far ahead"]).lines(), recorded(&traffic(0..20)));
    assert_eq!(folder.query(FAST, &format!("--db {}", database.url)).lines()[0]["at"], 19);
    assert_eq!(
        database.column("SELECT content FROM wayside.set_aside ORDER BY id")[19],
        "speed(odd, 1) @ 86419\n"
    );
    assert_eq!(folder.query("q(n) : speed(odd, n)[count, all]", "--data odd.facts").rows(), json!([[20]]));

    let mut slightly = Running::start(&folder, "watch fast.cq --data - --every 1s --format json --idle 1h");
    for second in 0..20 {
        slightly.write(&format!("{}speed(odd, 1) @ {}\n", traffic(second..second + 1), second + 100));
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let outcome = slightly.close_input();
    assert!(!outcome.stderr.contains("late"), "{}", outcome.stderr);
    assert_eq!(outcome.lines()[..20], recorded(&traffic(0..20)));
}

#[test]
fn a_stream_may_jump_as_a_whole() {
    let changes = watch(&folder(), "fast.cq", &(traffic(0..3) + &traffic(600_000_000..600_000_002))).lines();
    assert_eq!(
        changes.iter().map(|change| change["at"].clone()).collect_vec(),
        [0, 1, 2, 5, 600_000_000, 600_000_001]
    );
}

#[test]
fn unreadable_lines_are_named_and_kept_and_stop_nothing() {
    let input = format!(
        "{}speed(c1, 3 @ 2\nLane(\"a\\u0000b\")\npos(c1, POINT(500 0)) @ 2\n{}",
        traffic(0..2),
        traffic(2..5)
    );
    let (folder, database) = (folder(), Database::new());
    let outcome = watch(&folder, &format!("fast.cq --db {}", database.url), &input)
        .says(&["standard input: line 13", "line 15: longitude 500"]);
    assert_eq!(outcome.lines(), recorded(&traffic(0..5)));
    assert_eq!(
        database.column("SELECT content FROM wayside.set_aside"),
        ["speed(c1, 3 @ 2", "pos(c1, POINT(500 0)) @ 2"]
    );
    assert_eq!(watch(&folder, "fast.cq --strict", &input).says(&["line 13"]).status, Some(1));
}

#[test]
fn table_rows_give_the_facts_of_their_file() {
    let rows = (0..8)
        .cartesian_product(0..6)
        .map(|(second, car)| format!("v{car},{second},Bus,{},{car}\r\n", second * (car + 2)));
    let table = format!("\u{feff}id,time,type,x,y\r\n{}", rows.collect::<String>());
    let (folder, database) = (Folder::new().with("t.csv", &table), Database::new());
    let mut ingest = Running::start(&folder, &format!("ingest - --db {}", database.url));
    for lines in &table.split_inclusive('\n').chunks(7) {
        ingest.write(&lines.collect::<String>());
        std::thread::sleep(std::time::Duration::from_millis(30));
    }
    ingest.close_input().succeeded();
    let facts = |source: &str| folder.run(&format!("export {source}")).succeeded().stdout;
    assert_eq!(facts(&format!("--db {}", database.url)), facts("--data t.csv"));
}

#[test]
fn several_queries_go_by_their_names_and_one_may_wait_for_its_property() {
    let folder = folder().with("wet.cq", "q(s) : rain(s, _)[1s]").with("any.cq", "q() : speed(_, _)[1s]");
    let input = format!("{}rain(gauge, 3) @ 2\n", traffic(0..3));
    let changes =
        watch(&folder, "fast.cq wet.cq any.cq", &input).says(&["waits until the data brings"]).lines();
    assert_eq!(
        changes.iter().map(|change| change["query"].as_str().unwrap()).unique().collect_vec(),
        ["fast", "any", "wet"]
    );
    assert_eq!(watch(&folder, "wet.cq", &traffic(0..3)).says(&["`rain` is no class"]).status, Some(1));
}

#[test]
fn a_replay_over_udp_gives_the_patterns_answers() {
    let (folder, flags) = (Folder::new(), "red-light-violation speeding --every 1s --format json");
    let recorded = folder.run(&format!("watch {flags} --data demo --to 40")).lines();
    let watch = Running::start(&folder, &format!("watch {flags} --data udp://127.0.0.1:0 --to 40 --idle 1h"));
    folder.write("scene.facts", folder.run("export --data demo --to 45").stdout);
    folder.run(&format!("replay scene.facts --to udp://{} --speed 15", watch.address("udp"))).succeeded();
    assert!(!recorded.is_empty());
    assert_eq!(watch.end().lines(), recorded);
}

#[test]
fn v2x_comes_as_packets_and_as_json_and_sigterm_writes_it_all() {
    let (folder, database) = (Folder::new(), Database::new());
    let ingest = Running::start(
        &folder,
        &format!("ingest udp://127.0.0.1:0 --db {} --idle 1h --max-ahead 100000d", database.url),
    );
    let (socket, address) = (std::net::UdpSocket::bind("127.0.0.1:0").unwrap(), ingest.address("udp"));
    let records = include_str!("../../docs/examples/cams.jsonl");
    for datagram in records.lines().map(str::as_bytes).chain([&[2, 2, 0, 0][..]]) {
        socket.send_to(datagram, &address).unwrap();
    }
    ingest.awaits("damaged");
    ingest.signal("TERM").succeeded();
    folder.write("cams.jsonl", records);
    let facts = |source: &str| folder.run(&format!("export {source}")).succeeded().stdout;
    assert_eq!(facts(&format!("--db {}", database.url)), facts("--data cams.jsonl"));
    assert_eq!(database.column("SELECT content FROM wayside.set_aside"), ["02020000"]);
}

#[test]
fn no_message_shows_a_password() {
    for arguments in [
        "query fast.cq --data mqtt://ann:s3cret@127.0.0.1:1/t",
        "watch fast.cq --every 1s --data mqqt://ann:s3cret@127.0.0.1:1/t",
        "watch fast.cq --every 1s --data mqtt://ann:s3cret/x@127.0.0.1:1/t",
        "watch fast.cq --every 1s --data mqtt://ann:s3cret@127.0.0.1:1/a#b",
        "watch fast.cq --every mqtt://ann:s3cret@127.0.0.1:1/t",
        "watch fast.cq --every 1s --db postgres://ann:s3cret@127.0.0.1:1/t",
        "check mqtt://ann:s3cret@127.0.0.1:1/t",
        "replay demo --to mqtt://ann:s3cret@127.0.0.1:1/",
    ] {
        let outcome = folder().run(arguments);
        assert!(
            outcome.status != Some(0) && !outcome.stderr.is_empty() && !outcome.stderr.contains("s3cret"),
            "{outcome:?}"
        );
    }
}

#[test]
fn any_line_ending_gives_the_same_ticks() {
    let watch = ["watch", "-e", "q(v, p) : pos(v, p)[0s]", "--every", "1s", "--crs", "local", "--data", "-"];
    let [plain, others @ ..] = ["\n", "\r\n", "\r"].map(|ending| {
        Folder::new()
            .feed(&watch, &["time,id,x,y", "1,c1,0,0", "2,c1,5,0", ""].join(ending))
            .succeeded()
            .stdout
    });
    assert!(plain.contains("POINT(5 0)") && others.iter().all(|other| *other == plain), "{plain} {others:?}");
}
