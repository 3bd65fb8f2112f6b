//! Timed rules: `events`, its messages, and their part in the other commands.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Database, Folder, Outcome};

const FACTS: &str = "crs local
Car(a)
Bus(b)
speed(a, 40) @ 0
speed(a, 60) @ 1
speed(a, 62) @ 2
speed(a, 30) @ 3
speed(b, 55) @ 4.5
speed(a, 70) @ 7
speed(b, 20) @ 9
speed(a, 10) @ 12.5
";
const FAST: &str = "fast(v) @ t : speed(v, kmh) @ t, kmh > 50";
const SPELL: &str = "spell(v) @ i : fast(v)[spans, gap 2s] @ i";
const LATELY: &str = "lately(v) : fast(v)[2s]";

fn run_in(folder: &Folder, command: &str, rules: &[&str]) -> Outcome {
    let query = rules.join("\n");
    folder.feed(&command.split_whitespace().chain(["-e", &query]).collect_vec(), "")
}

fn run(command: &str, rules: &[&str]) -> Outcome {
    run_in(&Folder::new().with("scene.facts", FACTS), &format!("{command} --data scene.facts"), rules)
}

#[track_caller]
fn events(flags: &str, rules: &[&str]) -> Value {
    run(&format!("events --format json {flags}"), rules).rows()
}

/// Each tick with the items that it adds.
#[track_caller]
fn watched(flags: &str, rules: &[&str]) -> Value {
    let changes = run(&format!("watch --format json {flags}"), rules).lines();
    changes.iter().map(|change| json!([change["at"], change["added"]])).collect()
}

#[track_caller]
fn prints(outcome: Outcome, parts: &[&str]) {
    let text = outcome.succeeded().stdout;
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[test]
fn events_lists_the_items_that_start_in_its_range() {
    let all = "start,end,v\n1,1,a\n2,2,a\n4.5,4.5,b\n7,7,a\n";
    assert_eq!(run("events --format csv", &[FAST]).stdout, all);
    assert_eq!(run("query --format csv", &[FAST]).stdout, all);
    assert_eq!(events("--from 2 --to 4.5", &[FAST]), json!([[2, 2, "a"], [4.5, 4.5, "b"]]));
    assert_eq!(events("--from 1.5 --to 4.5", &[FAST, SPELL]), json!([[4.5, 4.5, "b"]]));
    assert_eq!(events("--to 1", &[FAST, SPELL]), json!([[1, 2, "a"]]));
    assert_eq!(events("--at 1", &[FAST, SPELL]), json!([[1, 2, "a"]]));
    assert_eq!(events("--at 1 --as-known", &[FAST, SPELL]), json!([[1, 1, "a"]]));
}

#[test]
fn events_takes_the_last_timed_head_whatever_follows_it() {
    assert_eq!(events("", &[FAST, SPELL, LATELY]), json!([[1, 2, "a"], [4.5, 4.5, "b"], [7, 7, "a"]]));
    assert_eq!(events("--name fast", &[FAST, SPELL, LATELY]), events("", &[FAST]));
    run("events --name lately", &[FAST, LATELY]).fails_with(&["`lately` is no timed head", "wayside query"]);
    run("events", &["q(v) : Car(v)"]).fails_with(&["no timed head", "@ t"]);
}

#[test]
fn periods_follow_the_clock_of_the_zone_through_its_changes() {
    // Vienna's clocks go forward at 1711846800, and back at 1729990800.
    let times = [1711839599, 1711839600, 1711922399, 1729989000, 1729992600];
    let folder = Folder::new().with("d.facts", times.map(|time| format!("speed(a, 1) @ {time}\n")).concat());
    let counts = |length: &str, flags: &str| {
        let rule = format!("n(count(*)) @ period(t, {length}) : speed(_, _) @ t");
        run_in(&folder, &format!("events --data d.facts --format json {flags}"), &[&rule]).rows()
    };
    let days = [(1711753200, 24, 1), (1711839600, 23, 2), (1729980000, 25, 2)];
    assert_eq!(
        counts("1d", "--tz Europe/Vienna"),
        json!(days.map(|(start, hours, n)| [start, start + hours * 3600, n]))
    );
    assert_eq!(
        counts("1h", "--tz Europe/Vienna --from 1729980000"),
        json!([[1729987200, 1729990800, 1], [1729990800, 1729994400, 1]])
    );
    assert_eq!(counts("1h", "--tz Asia/Kathmandu --to 1711840000"), json!([[1711836900, 1711840500, 2]]));
    assert_eq!(counts("1d", "--tz UTC --to 1711840000"), json!([[1711756800, 1711843200, 2]]));
}

#[test]
fn a_mistake_in_a_timed_rule_is_named() {
    for (rule, part) in [
        ("q(v) @ t : speed(v, _)[5s] @ t", "needs an atom with `@` and no range"),
        ("q(v) @ t : Car(v), not speed(v, _) @ t", "needs an atom with `@` and no range"),
        ("q(v) @ t : speed(v, _) @ t, speed(v, _) @ u", "must bind one time, here `t`"),
        ("q(v) @ u : speed(v, _) @ t, speed(v, _)[2s] @ u", "not the time of the rule's open atoms, `t`"),
        ("q(v) @ t : speed(v, _) @ t . q(v) : Car(v)", "`@` in only some of its rules"),
        ("q(v) @ t : speed(v, _) @ t, r(v) . r(v) : q(v)", "depends on itself through a timed head"),
        ("q(v, s) @ t : speed(v, s)[max] @ t", "takes only `every`, `hold`, `spans` and `gap`"),
        ("q(v) @ period(t, 0s) : speed(v, _) @ t", "a period must be above zero"),
        ("q(v) @ interval(a, t) : speed(v, _) @ t", "nothing gives the variable `a` a value"),
        ("q(v) @ t : speed(v, _) @ t, speed(v, _)[in i]", "nothing gives the variable `i` a value"),
        ("q(v) @ t : speed(v, _) @ t, speed(v, _)[in t, 5s]", "more than one range"),
        ("q(v) @ i : pos(w, g)[2s], passes(v, g) @ i", "a geometry that is the same at every instant"),
        ("q(v) : speed(v, _)[5s, gap 1s]", "`gap` goes with `spans`"),
        ("q(sum(*)) : Car(v)", "only in `count(*)`"),
    ] {
        run("query", &[rule]).fails_with(&[part]);
    }
    run("query --every 2s", &[FAST]).fails_with(&["not answered at ticks", "leave out --every"]);
}

#[test]
fn only_a_window_tells_apart_the_items_with_the_same_arguments() {
    let count = |atom: &str| run("query --format json", &[FAST, &format!("q(count(*)) : {atom}")]).rows();
    assert_eq!(count("fast(v)"), json!([[2]]));
    assert_eq!(count("fast(v)[all]"), json!([[4]]));
    assert_eq!(count("fast(v) @ t"), json!([[4]]));
}

#[test]
fn hold_carries_no_answer_of_a_rule_into_the_range_that_is_listed() {
    let rules = ["seen(v) : speed(v, _)[0s]", "q(v) @ t : seen(v)[hold 5s] @ t"];
    assert_eq!(events("--from 5", &rules), json!([[7, 7, "a"], [9, 9, "b"]]));
}

#[test]
fn a_gap_joins_the_answers_of_a_rule_at_its_pulses() {
    let rules = ["seen(v) : speed(v, _)[2s]", "q(v) @ i : seen(v)[spans, gap 2s] @ i"];
    assert_eq!(events("", &rules), json!([[0, 9, "a"], [5, 6, "b"], [9, 11, "b"]]));
}

#[test]
fn runs_that_end_together_are_counted_one_by_one() {
    let rule = "q(count(*)) @ end(i) : seen(_)[spans, hold] @ i";
    assert_eq!(events("", &["seen(v) @ t : speed(v, _) @ t", rule]), json!([[12.5, 12.5, 2]]));
}

#[test]
fn explain_gives_the_reach_and_the_delay_of_each_head() {
    let braked = "braked(v) @ t : fast(v) @ t, speed(v, _)[10s], speed(v, low)[min, -3s], low < 40";
    prints(
        run("explain", &[FAST, braked]),
        &[
            "braked: reads back 10s; an item settles 3s after its end",
            "fast: reads back 0s; an item settles 0s",
        ],
    );
    prints(
        run("explain", &[FAST, SPELL, "again(v) @ t : fast(v) @ t, spell(v)[10s]"]),
        &[
            "spell: reads back 2s; an item waits for its run to end",
            "again: reads back 12s; an item waits for a run",
        ],
    );
    prints(
        run("explain", &["q(v) @ t : speed(v, _) @ t, speed(v, _)[all]"]),
        &["reads back to the first fact"],
    );
}

#[test]
fn why_follows_an_item_down_to_its_facts() {
    let facts = run("why --row 1,2,a --format facts", &[FAST, SPELL]).succeeded().stdout;
    let speeds = facts.lines().filter(|line| line.starts_with("speed")).sorted().collect_vec();
    assert_eq!(speeds, ["speed(a, 60) @ 1", "speed(a, 62) @ 2"]);
    prints(run("why --row 1,2,a", &[FAST, SPELL]), &["spell(a) @ [1, 2], by", "fast(a) @ 2, by"]);
    prints(run("why --at 8 --row a", &[FAST, LATELY]), &["fast(a) @ 7, by", "with kmh = 70"]);
    run("why --row 3,3,a", &[FAST]).fails_with(&["no such row", "why-not"]);
}

#[test]
fn why_not_explains_the_instant_that_is_asked_about() {
    for row in ["9,9,b", "start=9,v=b", "end=9,v=b"] {
        prints(run(&format!("why-not --row {row}"), &[FAST]), &["at 9, `kmh > 50` fails", "is 20"]);
    }
    prints(run("why-not --row 7,7,a", &[FAST]), &["fast(a) @ 7 is in the answer"]);
    prints(run("why-not --row v=a", &[&format!("{FAST}, Bus(v)")]), &["at 7, `Bus(a)` fails"]);
    prints(run("why-not --row a", &[FAST, LATELY]), &["no item from 10.5 to 12.5", "is 10, not > 50"]);
}

#[test]
fn the_repl_lists_and_watches_items() {
    let folder = Folder::new().with("scene.facts", FACTS);
    let entries = format!("{FAST} . {LATELY}\n:events\n:events {SPELL}\n:watch 5s {SPELL}\n");
    let lines = folder.feed(&["repl", "--data", "scene.facts", "--format", "json"], &entries).lines();
    assert_eq!(lines[0]["query"], "lately");
    assert_eq!(lines[1]["rows"], events("", &[FAST]));
    assert_eq!(lines[2]["rows"], events("", &[FAST, SPELL]));
    let changes: Value = lines[3..].iter().map(|change| json!([change["at"], change["added"]])).collect();
    assert_eq!(changes, json!([[5, [[1, 2, "a"]]], [10, [[4.5, 4.5, "b"], [7, 7, "a"]]]]));
}

#[test]
fn watch_prints_an_item_when_it_has_settled_and_the_rest_at_the_end() {
    let braked = "braked(v) @ t : fast(v) @ t, speed(v, low)[min, -3s], low < 40";
    assert_eq!(watched("--every 1s", &[FAST, braked]), json!([[4, [[1, 1, "a"]]], [5, [[2, 2, "a"]]]]));
    let counts = "n(count(*)) @ period(t, 10s) : speed(v, _) @ t";
    assert_eq!(watched("--every 1s", &[counts]), json!([[10, [[0, 10, 7]]], [12.5, [[10, 20, 1]]]]));
}

#[test]
fn the_first_tick_has_all_items_that_have_settled_by_then() {
    assert_eq!(
        watched("--every 1s --delay 5s", &[FAST]),
        json!([[0, [[1, 1, "a"], [2, 2, "a"], [4.5, 4.5, "b"]]], [2, [[7, 7, "a"]]]])
    );
    assert_eq!(
        watched("--every 1s --delay 5s --from 2", &[FAST]),
        json!([[2, [[2, 2, "a"], [4.5, 4.5, "b"], [7, 7, "a"]]]])
    );
}

#[test]
fn an_item_that_starts_after_the_recording_is_neither_listed_nor_watched() {
    let rules = ["n(count(*)) @ period(t, 10s) : speed(v, _) @ t", "total(c) @ end(p) : n(c) @ p"];
    assert_eq!(events("", &rules), json!([[10, 10, 7]]));
    assert_eq!(watched("--every 1s", &rules), json!([[10, [[10, 10, 7]]]]));
}

#[test]
fn an_item_before_the_first_fact_is_listed_watched_and_read() {
    let rules = ["n(v) @ interval(t - 5s, t) : speed(v, 60) @ t", "early(v) @ start(i) : n(v) @ i"];
    assert_eq!(events("", &rules), json!([[-4, -4, "a"]]));
    assert_eq!(watched("--every 1s", &rules), json!([[1, [[-4, -4, "a"]]]]));
    assert_eq!(run("query --format json", &[rules[0], rules[1], "q(v) : early(v)"]).rows(), json!([["a"]]));
}

#[test]
fn recorded_items_are_facts_at_their_own_times() {
    let (folder, database) = (Folder::new().with("scene.facts", FACTS), Database::new());
    let db = format!("--db {}", database.url);
    folder.run(&format!("ingest scene.facts {db}")).succeeded();
    let counts = "counts(v, count(*)) @ period(t, 10s) : speed(v, _) @ t";
    for rules in [&[FAST][..], &[FAST, SPELL], &[counts]] {
        run_in(&folder, &format!("watch --every 5s --record --from 0 --to 12.5 {db}"), rules).succeeded();
    }
    let stored = |rule| run_in(&folder, &format!("events --format json {db}"), &[rule]).rows();
    assert_eq!(stored("q(v) @ t : fast(v) @ t"), events("", &[FAST]));
    assert_eq!(stored("q(v) @ i : spell(v) @ i"), events("", &[FAST, SPELL]));
    assert_eq!(stored("q(v, n) @ p : counts(v, n) @ p"), events("", &[counts]));
}

#[test]
fn watch_warns_only_where_nothing_limits_its_state() {
    let running = "q(v, n) @ t : speed(v, _) @ t, speed(v, n)[count, all]";
    run("watch --every 5s", &[running]).succeeded().says(&["nothing limits how far `q`", "--retain"]);
    run("watch --every 5s", &[FAST, "q(v, t) : fast(v) @ t"])
        .succeeded()
        .says(&["nothing limits how far `fast`"]);
    for (flags, rules) in
        [("", [FAST, SPELL]), ("", [FAST, LATELY]), ("--retain 5s", [FAST, "q(v, t) : fast(v) @ t"])]
    {
        assert_eq!(run(&format!("watch --every 5s {flags}"), &rules).succeeded().stderr, "");
    }
}

#[test]
fn an_empty_answer_points_to_the_events_at_other_instants() {
    run("query", &[FAST, LATELY]).succeeded().says(&["No rows at 12.5", "4 events", "wayside events"]);
    let never = format!("{FAST}, kmh > 100");
    for (flags, timed) in [("--at 8", FAST), ("", never.as_str())] {
        let said = run(&format!("query {flags}"), &[timed, LATELY]).succeeded().stderr;
        assert!(!said.contains("wayside events"), "{said}");
    }
}

#[test]
fn ticks_warn_of_the_tail_that_they_leave_out() {
    run("query --every 5s", &[FAST, LATELY]).succeeded().says(&["last tick is at 10", "the 2.5s after it"]);
    for flags in ["--every 2.5s", "--every 5s --to 10"] {
        let said = run(&format!("query {flags}"), &[FAST, LATELY]).succeeded().stderr;
        assert!(!said.contains("last tick"), "{said}");
    }
}

#[test]
fn under_retention_an_open_atom_without_a_timed_head_reads_what_is_retained() {
    let rows = |flags: &str, rule| run(&format!("query --format json {flags}"), &[FAST, rule]).rows();
    assert_eq!(rows("--retain 6s", "q(v, t) : speed(v, _) @ t"), json!([["a", 7], ["a", 12.5], ["b", 9]]));
    assert_eq!(rows("--retain 6s", "q(v, t) : fast(v) @ t"), json!([["a", 7]]));
    assert_eq!(rows("", "q(v, t) : fast(v) @ t"), json!([["a", 1], ["a", 2], ["a", 7], ["b", 4.5]]));
    run("query --retain 6s", &[FAST, "q(v) : fast(v)[all]"]).fails_with(&["retention of 6s"]);
}

#[test]
fn a_users_own_name_hides_a_bundled_event_but_not_from_the_bundled_rules() {
    let map = "crs local\nCar(c)\nLane(l1)\nLane(l2)\nconnect(l1, l2)\n\
               hasGeo(l1, LINESTRING(0 0, 50 0))\nhasGeo(l2, LINESTRING(50 0, 100 0))\n";
    let track = (0..10).map(|second| format!("pos(c, POINT({} 0)) @ {second}\n", second * 10 + 5)).join("");
    let folder = Folder::new()
        .with("road.facts", map.to_owned() + &track)
        .with("own.facts", "enteredLane(c, Home) @ 2");
    let rows = |flags: &str, rules: &[&str]| {
        let rules = [&["use \"lib/events.cq\""], rules].concat();
        run_in(&folder, &format!("events --data road.facts --format json {flags}"), &rules).rows()
    };
    let (entered, switched) =
        ("q(v, l) @ t : enteredLane(v, l) @ t", "q(v, a, b) @ t : switchedLane(v, a, b) @ t");
    assert_eq!(rows("", &[entered]), json!([[0, 0, "c", "l1"], [4.5, 4.5, "c", "l2"]]));
    let own = "enteredLane(v, Home) @ t : pos(v, _) @ t, t = 2";
    for (flags, rules) in [("", &[own][..]), ("--data own.facts", &[])] {
        assert_eq!(rows(flags, &[rules, &[entered]].concat()), json!([[2, 2, "c", "Home"]]));
        assert_eq!(rows(flags, &[rules, &[switched]].concat()), json!([[4.5, 4.5, "c", "l1", "l2"]]));
    }
}

#[test]
fn road_users_with_instants_of_their_own_meet_as_in_a_product() {
    let folder = Folder::new();
    crate::city::City::new(150, 1).record(4, &folder.path().join("city"));
    let met = |bound: &str| {
        let rule = format!(
            "q(v, w) @ t : speed(v, s) @ t, s > 55, pos(v, p)[last, 250ms], pos(w, o)[last, 1s], {bound}, v != w"
        );
        folder.query(&rule, "--data city --crs local").rows()
    };
    let rows = met("near(p, o, s)");
    assert!(rows.as_array().unwrap().len() > 100);
    assert_eq!(rows, met("distance(p, o) + 0 <= s"));
}
