//! The audit of tracks: what it mends, what it only doubts, and what it leaves alone.

use itertools::Itertools;
use serde_json::json;

use crate::common::{Folder, Outcome};
use crate::facts;

/// A table with one row for each of 0 to `count` - 1.
fn table(header: &str, count: i32, row: impl Fn(f64) -> String) -> String {
    format!("{header}\n{}\n", (0..count).map(|index| row(index.into())).join("\n"))
}

fn ask(table: &str, query: &str, flags: &str) -> Outcome {
    Folder::new().with("t.csv", table).query(query, &format!("--data t.csv {flags}"))
}

const LENGTHS: &str = "q(v, m) : pos(v, p)[line, all], m = round(length(p))";

#[test]
fn a_clean_track_draws_no_finding() {
    let clean = table("time,id,type,x,y,speed,heading", 100, |i| format!("{},a,car,{i},0,36,90", i / 10.0));
    let outcome = Folder::new().with("t.csv", clean).run("inspect t.csv --format json");
    assert_eq!((outcome.stderr.clone(), outcome.lines()[0]["audit"].clone()), (String::new(), json!([])));
}

#[test]
fn findings_are_listed_by_inspect_and_check_and_warned_of_by_a_query() {
    let folder = Folder::new().with(
        "t.csv",
        table("time,id,class,x,y", 20, |i| {
            format!("{i},a,{},{},0", if i == 3.0 { "truck" } else { "CAR" }, 10.0 * i)
        }),
    );
    for command in ["inspect t.csv", "check --data t.csv"] {
        let stdout = folder.run(command).succeeded().stdout;
        assert!(
            stdout.contains("audit: gave 1 track with several classes the class of most rows: `a`"),
            "{stdout}"
        );
    }
    let asked = folder.query("c(Car) : Car(_). c(Truck) : Truck(_)", "--data t.csv");
    assert_eq!(asked.says(&["several classes"]).rows(), json!([["Car"]]));
}

#[test]
fn an_id_that_jumps_or_is_in_two_places_at_once_is_two_road_users() {
    let jumps =
        table("time,id,x,y", 20, |i| format!("{i},7,{},0", 10.0 * i + if i < 10.0 { 0.0 } else { 5000.0 }));
    let at_once = table("time,id,x,y", 20, |i| {
        format!("{},7,{},{}", (i / 2.0).floor(), 10.0 * (i / 2.0).floor(), 300.0 * (i % 2.0))
    });
    for table in [jumps, at_once] {
        assert_eq!(ask(&table, LENGTHS, "").says(&["same id"]).rows(), json!([["7", 90], ["7~2", 90]]));
    }
}

#[test]
fn cases_whose_clocks_restart_are_laid_one_after_the_other() {
    let cases = table("case_id,time,id,x,y", 6, |i| {
        format!("{},{},1,{},0", (i / 3.0).floor(), i % 3.0, 10.0 * (i % 3.0))
    });
    let first = ask(&cases, "q(v, t) : pos(v, _)[first, all] @ i, t = start(i)", "");
    assert_eq!(first.says(&["moved 1 recording"]).rows(), json!([["1", 0], ["1~2", 120]]));
}

#[test]
fn files_of_one_track_continue_it_and_files_that_restart_their_ids_do_not() {
    let part = |start: f64, y: f64| {
        table("time,id,x,y", 5, |i| format!("{},1,{},{y}", start + i, 10.0 * (start + i)))
    };
    let both = |second: String| {
        Folder::new()
            .with("d/a.csv", part(0.0, 0.0))
            .with("d/b.csv", second)
            .query(LENGTHS, "--data d")
            .rows()
    };
    assert_eq!(both(part(5.0, 0.0)), json!([["1", 90]]));
    assert_eq!(both(part(0.0, 40.0)), json!([["1", 40], ["1~2", 40]]));
}

#[test]
fn placeholders_codes_and_totals_are_no_facts() {
    let rows = "time,id,lon,lat,speed,heading\n0,a,10,50,36,90\n1,a,181,91,-1,511\n1,-1,10,50,0,0\n2,a,10.00028,50,NA,nan\n3,Total,20,100,35,691\n";
    let folder = Folder::new().with("t.csv", rows);
    assert_eq!(
        facts(&folder, "--data t.csv"),
        [
            "heading(a, 90) @ 0",
            "pos(a, POINT(10 50)) @ 0",
            "speed(a, 36) @ 0",
            "pos(a, POINT(10.00028 50)) @ 2"
        ]
    );
    folder.run("check --data t.csv").says(&["no fix", "unavailable", "placeholder", "totals"]);
}

#[test]
fn a_column_that_the_positions_contradict_is_kept_and_its_flag_named() {
    let cases = [
        ("speed", "10", "speed=speed:m/s"),
        ("speed", "22.37", "speed=speed:mph"),
        ("heading", "0", "heading=heading:deg-east"),
        ("heading", "1.5708", "heading=heading:rad-north"),
    ];
    for (title, value, flag) in cases {
        let rows = table(&format!("time,id,x,y,{title}"), 10, |i| format!("{i},a,{},0,{value}", 10.0 * i));
        let query = format!("q(x) : {title}(_, x)[last, all]");
        assert_eq!(ask(&rows, &query, "").says(&[flag]).rows()[0][0].as_f64(), value.parse().ok());
        assert_eq!(ask(&rows, &query, &format!("--columns {flag}")).succeeded().stderr, "");
    }
}

#[test]
fn clock_times_without_colons_are_read_on_request() {
    let rows = "id,date,time,x,y\na,2025-05-06,85959,0,0\na,2025-05-06,90000.5,15,0\n";
    let times = ask(rows, "q(t) : pos(_, _)[all] @ t", "--tz UTC --columns time=time:hhmmss").rows();
    assert_eq!(times, json!([[1_746_521_999], [1_746_522_000.5]]));
}

#[test]
fn a_centre_becomes_the_front_by_title_or_by_flag() {
    let front = |x: &str, flags: &str| {
        let rows = table(&format!("time,id,type,{x},y,length"), 3, |i| format!("{i},a,car,{},0,4", 10.0 * i));
        ask(&rows, "q(p) : pos(_, p)[first, all]", flags).rows()[0][0].to_string()
    };
    assert_eq!(front("x", ""), "\"POINT(0 0)\"");
    assert_eq!(front("x", "--position centre"), "\"POINT(2 0)\"");
    assert_eq!(front("x_center", ""), "\"POINT(2 0)\"");
    assert_eq!(front("x_center", "--position front"), "\"POINT(0 0)\"");
}

#[test]
fn jitter_gives_a_standing_vehicle_no_speed_and_no_turn() {
    let noise = |i: f64, seed: f64| 0.15 * ((i * seed).sin() * 43_758.5).fract();
    let rows = table("time,id,type,x,y", 200, |i| {
        format!("{},a,car,{},{}", i / 10.0, i.min(50.0) + noise(i, 12.9), noise(i, 78.2))
    });
    let query = "q(kmh, off) : speed(v, kmh)[max, 10s], heading(v, h)[last, 1s], off = angleDiff(h, 90)";
    let row = ask(&rows, query, "").rows()[0].clone();
    assert!(row[0].as_f64().unwrap() < 1.0 && row[1].as_f64().unwrap() < 10.0, "{row}");
}

#[test]
fn a_heading_that_flips_at_a_standstill_or_a_tracks_end_is_held() {
    let stands = table("time,id,type,x,y,speed,heading", 60, |i| {
        format!(
            "{},a,car,{},0,{},{}",
            i / 10.0,
            i.min(30.0),
            if i < 30.0 { 36 } else { 0 },
            if i < 40.0 { 90 } else { 180 }
        )
    });
    let ends = table("time,id,type,x,y,speed,heading", 60, |i| {
        format!("{},a,car,{i},0,36,{}", i / 10.0, if i < 50.0 { 90 } else { 270 })
    });
    for rows in [stands, ends] {
        assert_eq!(ask(&rows, "q(h) : heading(_, h)[all]", "").rows(), json!([[90]]));
    }
}

#[test]
fn dlr_has_class_probabilities_centres_and_a_place_on_the_globe() {
    let header = "timestamp,id,center_easting,center_northing,velocity_magnitude,yaw,dimension_length,classifications_car,classifications_van";
    let rows = table(header, 3, |i| {
        format!("2023-09-24 12:00:0{i}+00:00,5,{},5792800,10,0,6,0.3,0.7", 500_000.0 + 10.0 * i)
    });
    let query = "q(m, kmh, h) : Van(v), Truck(v), pos(v, p)[first, all], m = round(distance(p, POINT(9 52.2854))), speed(v, kmh)[last, all], heading(v, h)[last, all]";
    let row = ask(&rows, query, "").rows()[0].clone();
    assert!(row[0].as_f64().unwrap() < 20.0 && row[1] == 36 && row[2] == 90, "{row}");
}

#[test]
fn an_open_quote_is_refused_and_a_quoted_line_break_is_not() {
    let count = "q(count(t)) : pos(_, _)[all] @ t";
    let rows = |second: &str, last: &str| {
        format!("time,id,x,y,note\n0,a,0,0,ok\n1,a,1,0,{second}\n2,a,2,0,ok\n3,a,3,0,{last}\n")
    };
    for (second, last) in [("\"open", "ok"), ("\"open", "\"fine\""), ("\"open", "5\"")] {
        ask(&rows(second, last), count, "").fails_with(&["t.csv:3", "quote"]);
    }
    assert_eq!(ask(&rows("\"two\nlines\"", "5\" wide"), count, "").rows(), json!([[4]]));
}

#[test]
fn a_table_without_positions_says_so() {
    ask("time,id,Ost,Nord\n0,a,1,2\n", "q(v) : \"Ost\"(v, _)", "")
        .succeeded()
        .says(&["no position", "--columns"]);
}

#[test]
fn a_feed_is_audited_too() {
    let rows =
        table("time,id,x,y", 4, |i| format!("{i},{},{},0", if i == 2.0 { "-1" } else { "a" }, 10.0 * i));
    let outcome = Folder::new().feed(
        &["watch", "-e", "q(v) : pos(v, _)[1s]", "--data", "-", "--every", "1s", "--format", "csv"],
        &rows,
    );
    assert!(!outcome.says(&["placeholder"]).succeeded().stdout.contains("-1"));
}

#[test]
fn a_row_without_a_time_is_not_put_at_zero() {
    let folder = Folder::new().with("t.csv", "id,time,x,y\na,100,1,2\na,,3,4\n");
    folder.run("export --data t.csv").fails_with(&["t.csv:3", "no time"]);
}

#[test]
fn ids_that_never_repeat_are_doubted_only_once_they_should_have() {
    for (step, is_doubted) in [(0.01, false), (0.5, true)] {
        let rows: Vec<String> = (0..50).map(|n| format!("{n},{},{n},0\n", f64::from(n) * step)).collect();
        let folder = Folder::new().with("t.csv", format!("id,time,x,y\n{}", rows.concat()));
        assert_eq!(
            folder.run("export --data t.csv").succeeded().stderr.contains("number the rows"),
            is_doubted
        );
    }
}
