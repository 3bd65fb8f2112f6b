//! A cluster on loopback prints what one machine does.

use std::fmt::Write;

use itertools::Itertools;

use crate::city::City;
use crate::common::{Database, Folder};
use crate::running::Running;
use crate::servers::Mosquitto;
use crate::stream::{folder, traffic};

const NINE: &str =
    "papers/q1 papers/q2 papers/q3 papers/q4 papers/q5 papers/q6 papers/q7 papers/q8 papers/q9";

fn city(vehicles: usize, seconds: u32, parts: usize) -> Folder {
    let folder = Folder::new();
    City::new(vehicles, 7).record(seconds, &folder.path().join("whole"));
    let folders = (0..parts).map(|part| folder.path().join(format!("part{part}"))).collect_vec();
    City::new(vehicles, 7).record_parts(seconds, &folders);
    folder
}

#[test]
fn the_nine_queries_give_the_same_from_one_file_and_from_a_file_each() {
    let (folder, command) =
        (city(150, 40, 4), format!("watch {NINE} --every 1s --crs local --format json --set junction=I5"));
    let expected = folder.agrees_on_clusters(&format!("{command} --data whole"), &[1, 2, 4]);
    assert!((1..=9).all(|number| expected.contains(&format!("\"q{number}\""))));
    assert_eq!(folder.on_cluster(&format!("{command} --data part{{}}"), 4), expected);
}

#[test]
fn every_pattern_gives_the_same() {
    let folder = city(40, 24, 1);
    let listing = folder.run("patterns").succeeded().stdout;
    let names = listing.lines().filter_map(|line| line.split(' ').next()).filter(|name| !name.contains('/'));
    let command = format!("watch {} --every 4s --crs local --format json --data whole", names.format(" "));
    let printed = folder.agrees_on_clusters(&command, &[1, 2, 4]);
    assert!(
        printed
            .lines()
            .filter_map(|line| line.split("\"query\": ").nth(1)?.split(',').next())
            .unique()
            .count()
            >= 12
    );
}

/// Tiles are cut through the middle of a box. Here every box's middle lies on the lattice where pairs meet.
#[test]
fn pairs_that_meet_exactly_on_a_tiles_edge_count_once() {
    let mut facts = String::new();
    for (x, y) in (0..800).step_by(100).cartesian_product((0..800).step_by(100)) {
        let moves =
            [("east", -50, 0, 0, 0), ("west", 50, 0, 0, 0), ("north", 0, -50, 0, 50), ("waits", 0, 0, 0, 0)];
        for (name, x0, y0, x1, y1) in moves {
            let at =
                |east: i32, north: i32| format!("pos({name}_{x}_{y}, POINT({} {}))", x + east, y + north);
            writeln!(facts, "{} @ 0\n{} @ 1", at(x0, y0), at(x1, y1)).unwrap();
        }
    }
    let count = |name: &str, body: &str| {
        format!("pair(v, w) : {body}, v != w\n{name}(count(v), sum(n)) : pair(v, w), n = 1")
    };
    let folder = Folder::new()
        .with("d.facts", facts)
        .with("paths.cq", "paths(v, w) : pos(v, a)[line, 1s], pos(w, b)[line, 1s], intersects(a, b), v != w")
        .with("points.cq", "points(v, w) : pos(v, a)[last, 1s], pos(w, b)[last, 1s], equals(a, b), v != w")
        .with(
            "margin.cq",
            "margin(v, w) : pos(v, a)[last, 1s], pos(w, b)[last, 1s], near(a, b, 100m), v != w",
        )
        .with(
            "own.cq",
            "own(v, w) : pos(v, a)[last, 1s], pos(w, b)[last, 1s], d = distance(a, b), d <= x(b) / 4, v != w",
        )
        .with("counted.cq", count("counted", "pos(v, a)[line, 1s], pos(w, b)[last, 1s], touches(a, b)"));
    let command =
        "watch paths.cq points.cq margin.cq own.cq counted.cq --data d.facts --crs local --every 1s --from 1";
    let printed = folder.agrees_on_clusters(command, &[2, 3, 4]);
    // At each point: four that meet, and both ends of a path with the next point's.
    assert_eq!(printed.matches("+ paths(").count(), 64 * 12 + 2 * 56 * 2);
    assert_eq!(printed.matches("+ points(").count(), 64 * 6);
    assert!(printed.contains("margin(v=waits_300_300, w=waits_400_300)"));
    assert!(
        printed.contains("own(v=waits_300_300, w=waits_400_300)")
            && !printed.contains("own(v=waits_400_300, w=waits_300_300)")
    );
}

#[test]
fn a_database_a_limit_and_a_retention_give_the_same() {
    let (folder, database) = (city(60, 20, 1), Database::new());
    folder.run(&format!("ingest whole --crs local --db {}", database.url)).succeeded();
    let stored = format!("watch {NINE} --every 2s --from 0 --to 19 --db {}", database.url);
    assert!(folder.agrees_on_clusters(&stored, &[3]).contains("+ q4("));
    assert!(
        folder
            .agrees_on_clusters("watch papers/q1 --every 1s --data demo --sort -kmh --limit 2", &[3])
            .contains("+ q1(")
    );
    let leaving = "tows(truck, van) @ 0\nspeed(van, 5) @ 1\nspeed(truck, 5) @ 4\nspeed(truck, 5) @ 8\nspeed(other, 5) @ 20\n";
    let folder = folder
        .with("d.facts", leaving)
        .with("q.cq", "q(a, b) : tows(a, b)\nq(a, a) : Vehicle(a)\nq(a, a) : speed(a, _)");
    assert!(
        folder
            .agrees_on_clusters("watch q.cq --every 1s --data d.facts --retain 5s", &[4])
            .contains("- q(a=truck")
    );
}

#[test]
fn rows_of_every_kind_are_in_one_machines_order_in_each_format() {
    let values =
        "zebra Ant <urn:x#b> <urn:y#b> 7 -1.5 true POINT(3|4) LINESTRING(0|0,|1|1) \"=1\" \"\"".split(' ');
    let facts =
        values.enumerate().map(|(n, value)| format!("has(s{n}, {}) @ {}\n", value.replace('|', " "), n % 2));
    let folder = Folder::new()
        .with("d.facts", facts.collect::<String>())
        .with("q.cq", "q(value, s) : has(s, value)[1s]\nq(t, s) : has(s, 7)[1s] @ t");
    let command = "watch q.cq --data d.facts --crs local --every 1s --to 3";
    for format in ["table", "csv", "json", "geojson"] {
        assert!(folder.agrees_on_clusters(&format!("{command} --format {format}"), &[3]).contains("zebra"));
    }
    let mut commands = folder.commands(command, 2);
    commands[0] += " --format csv";
    assert_eq!(folder.run_all(&commands)[0].stdout, folder.run(&format!("{command} --format csv")).stdout);
}

#[test]
fn a_word_means_the_iri_that_another_process_has_read() {
    let folder = folder()
        .with("part0.facts", "speed(<http://example.org/c1>, 60) @ 1")
        .with("part1.facts", "speed(c1, 20) @ 2\nspeed(c2, 60) @ 2")
        .with("q.cq", "q(v, s) : speed(v, s)[avg, 5s]");
    let expected =
        folder.run("watch q.cq --every 1s --data part0.facts --data part1.facts").succeeded().stdout;
    assert!(expected.contains("+ q(v=c1, s=40)"));
    assert_eq!(folder.on_cluster("watch q.cq --every 1s --data part{}.facts", 2), expected);
}

#[test]
fn a_forecast_read_through_an_inverse_gives_way_to_what_another_process_has_recorded() {
    let of_signal = |signal| {
        format!("shows(s{signal}, Early{signal}) @ 3 issued 0\nshows(s{signal}, Seen{signal}) @ 4\n")
            + &format!("shows(s{signal}, Late{signal}) @ 6 issued 0\n")
    };
    let folder = Folder::new()
        .with("d.facts", (0..12).map(of_signal).join(""))
        .with("o.ttl", "<urn:x#shownBy> <http://www.w3.org/2002/07/owl#inverseOf> <urn:x#shows> .")
        .with("q.cq", "q(state) : shownBy(state, _)[-9s]");
    let command = "watch q.cq --ontology o.ttl --data d.facts --every 1s --from 1 --to 1 --delay 4s";
    let printed = folder.agrees_on_clusters(command, &[4]);
    assert!(
        printed.contains("Seen0") && printed.contains("Late0") && !printed.contains("Early"),
        "{printed}"
    );
}

#[test]
fn live_feeds_of_their_own_give_the_same_and_a_failed_tick_is_left_out_on_all() {
    let all = traffic(0..12) + &(0..40).map(|car| format!("speed(bus{car}, 70) @ 5\n")).join("");
    let folder =
        folder().with("all.facts", &all).with("pairs.cq", "pairs(v, w) : speed(v, 70)[0s], speed(w, 70)[0s]");
    let flags = "--every 1s --max-rows 100 --lateness 20s --format json";
    let commands = folder.commands(&format!("watch pairs.cq fast.cq {flags} --data -"), 3);
    let mut processes = commands.iter().map(|command| Running::start(&folder, command)).collect_vec();
    all.split_inclusive('\n').enumerate().for_each(|(number, line)| processes[number % 2 + 1].write(line));
    processes.iter_mut().for_each(Running::end_input);
    let outcomes = processes
        .into_iter()
        .map(|process| process.end().succeeded().says(&["the tick at 5 is left out", "100 rows"]));
    let expected = folder.run("watch fast.cq --every 1s --format json --data all.facts").succeeded().stdout;
    assert_eq!(outcomes.map(|outcome| outcome.stdout).join(""), expected);
}

#[test]
fn one_topic_is_read_once_and_a_signal_to_one_process_ends_all() {
    for (topic, said) in [("city", "process 0 reads"), ("$share/wayside/city", "listening")] {
        let (broker, folder) = (Mosquitto::start(), folder().with("d.facts", traffic(0..120)));
        let command = format!("watch fast.cq --every 1s --idle 1h --data {}?client_id=me", broker.url(topic));
        let [first, second] = [0, 1].map({
            let (commands, folder) = (folder.commands(&command, 2), &folder);
            move |process: usize| Running::start(folder, &commands[process])
        });
        first.awaits("listening");
        second.awaits(said);
        folder.run(&format!("replay d.facts --to {} --speed max", broker.url("city"))).succeeded();
        first.awaits("00:00:26");
        second.signal("TERM").succeeded();
        let expected = folder.run("watch fast.cq --every 1s --data d.facts --to 26").stdout;
        assert!(first.end().succeeded().stdout.starts_with(&expected), "{topic}");
    }
}

#[test]
fn processes_that_differ_refuse_to_join() {
    let folder =
        folder().with("d.facts", traffic(0..3)).with("slow.cq", "fast(v) : speed(v, s)[last, 2s], s > 5");
    folder.write("own.ttl", format!("{}:Van a owl:Class .", crate::common::PREFIXES));
    let differences = [
        ("fast.cq", "slow.cq", "different queries"),
        ("--data", "--ontology own.ttl --ontology builtin --data", "different ontologies"),
        ("1s", "2s", "different --every"),
        ("1s", "1s --limit 1", "different --limit"),
        ("1s", "1s --columns speed=v", "different --origin, --crs, --columns, --position"),
        ("d.facts", "missing.facts", "missing.facts: there is no such file"),
    ];
    for (usual, other, message) in differences {
        let mut commands = folder.commands("watch fast.cq --every 1s --data d.facts", 3);
        commands[2] = commands[2].replace(usual, other);
        folder.run_all(&commands).into_iter().for_each(|outcome| outcome.fails_with(&[message]));
    }
}

#[test]
fn a_hosts_file_is_read_as_people_write_it_or_refused_with_its_line() {
    let folder = folder().with("d.facts", traffic(0..3));
    let command = folder.commands("watch fast.cq --every 1s --data d.facts", 1).remove(0);
    let address = std::fs::read_to_string(folder.path().join("hosts")).unwrap();
    folder.write("hosts", format!("\u{feff}# the cluster\r\n\r\n  {}\t# first\r\n", address.trim()));
    assert!(folder.run(&command).succeeded().stdout.contains("fast(v=c1)"));
    folder.run(&command.replace("--process 0", "--process 1")).fails_with(&["no process 1", "from 0 to 0"]);
    let faults = [
        ("a:1\nb\n", "hosts:2"),
        ("a:1\nb:70000", "hosts:2"),
        ("a:1\n\nA:1", "hosts:3: process 0 has"),
        ("", "no process"),
    ];
    for (text, message) in faults {
        folder.write("hosts", text);
        folder.run(&command).fails_with(&[message]);
    }
}

#[test]
fn a_caller_that_is_no_process_is_ignored() {
    let folder = folder().with("d.facts", traffic(0..3));
    let commands = folder.commands("watch fast.cq --every 1s --data d.facts", 2);
    let first = Running::start(&folder, &commands[0]);
    first.awaits("waiting for process 1");
    let hosts = std::fs::read_to_string(folder.path().join("hosts")).unwrap();
    let mut stray = std::net::TcpStream::connect(hosts.lines().next().unwrap()).unwrap();
    std::io::Write::write_all(&mut stray, b"GET / HTTP/1.1\r\n\r\n").unwrap();
    folder.run(&commands[1]).succeeded();
    assert!(first.end().succeeded().stdout.contains("fast(v=c1)"));
}

/// Who runs a red light: the vehicle is the key, and the signal's states are needed wherever it is.
const ON_RED: &str = "onRed(v, s) @ t : enters(v, s) @ t, shows(s, Red)[0s, hold 5s]";

fn crossings(seconds: std::ops::Range<u32>) -> String {
    let of_second = |second: u32| {
        let states = (0..4).filter(|_| second >= 3).map(|signal| {
            format!(
                "shows(s{signal}, {}) @ {second}\n",
                if (second / 3 + signal).is_multiple_of(2) { "Red" } else { "Green" }
            )
        });
        states.chain((0..6).map(|car| format!("enters(c{second}_{car}, s{}) @ {second}\n", car % 4))).join("")
    };
    seconds.map(of_second).join("")
}

#[test]
fn what_a_timed_rule_reads_of_other_subjects_is_replicated_once_a_feed_brings_it() {
    let folder = Folder::new().with("q.cq", ON_RED).with("all.facts", crossings(0..20));
    let expected = folder.run("watch q.cq --every 1s --data all.facts").succeeded().stdout;
    let commands = folder.commands("watch q.cq --every 1s --lateness 1h --data -", 3);
    let mut processes = commands.iter().map(|command| Running::start(&folder, command)).collect_vec();
    processes[1].write(&crossings(0..3));
    processes[1].awaits("this query waits");
    processes[2].write(&crossings(3..20));
    processes.iter_mut().for_each(Running::end_input);
    assert_eq!(processes.into_iter().map(|process| process.end().succeeded().stdout).join(""), expected);
    assert!(expected.lines().count() > 40);
    let explained = folder.run("explain q.cq --data all.facts --hosts hosts").succeeded().stdout;
    assert!(explained.contains("replicated on every process: shows\n"), "{explained}");

    let database = Database::new();
    folder.run(&format!("ingest all.facts --db {}", database.url)).succeeded();
    let stored = format!("watch q.cq --every 1s --from 0 --to 19 --db {}", database.url);
    assert_eq!(folder.agrees_on_clusters(&stored, &[3]), expected);
}

#[test]
fn a_recursion_across_subjects_loops_until_no_process_finds_more() {
    let links = |second: u32| {
        (0..30)
            .filter(move |car| car % 11 != second)
            .map(move |car| format!("behind(c{car}, c{}) @ {second}\n", car + 1))
    };
    let folder = Folder::new().with("d.facts", (0..8).flat_map(links).join("")).with(
        "q.cq",
        "next(a, b) : behind(a, b)[0s]\nahead(a, b) : next(a, b)\nahead(a, c) : ahead(a, b), ahead(b, c)\n\
         queue(front, count(a)) : ahead(a, front), not next(front, _)",
    );
    let command = "watch q.cq --every 1s --data d.facts";
    assert!(folder.agrees_on_clusters(command, &[2, 4]).contains("+ queue(front=c11, count(a)=10)"));
    let explained = folder.run("explain q.cq --data d.facts --hosts hosts").succeeded().stdout;
    assert!(
        explained.contains("ahead(a, c), in each round of its recursion\n    exchange by b: {a, b}"),
        "{explained}"
    );
    let outcomes = folder.run_all(&folder.commands(&format!("{command} --max-rows 40"), 2));
    outcomes.into_iter().for_each(|outcome| outcome.fails_with(&["more than 40 rows"]));
}
