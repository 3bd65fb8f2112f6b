//! The REPL, from a pipe and on a terminal.

use serde_json::{Value, json};

use crate::common::Folder;

fn scene() -> Folder {
    Folder::new().with("d.facts", "Car(c1)\nBus(b1)\nspeed(c1, 30) @ 0\nspeed(c1, 50) @ 5")
}

/// The rows, or the error, of each entry.
fn replies(folder: &Folder, input: &str) -> Vec<Value> {
    let lines = folder.feed(&["repl", "--format", "json", "--data", "d.facts"], input).lines();
    lines.into_iter().map(|line| line.get("rows").unwrap_or(&line["error"]).clone()).collect()
}

#[test]
fn rules_are_kept_and_replaced_by_head() {
    let input = "a(x) : Car(x)\nb(x) : a(x)\na(x) : Bus(x). a(x) : Truck(x)\nq(x) : b(x)\na(x) : Nothing(x)\nq(x) : b(x)\n";
    let replies = replies(&scene(), input);
    assert_eq!(replies[..4], [json!([["c1"]]), json!([["c1"]]), json!([["b1"]]), json!([["b1"]])]);
    assert!(replies[4].as_str().unwrap().contains("`Nothing` is no class"));
    assert_eq!(replies[5], json!([["b1"]]));
}

#[test]
fn an_entry_goes_on_while_it_is_incomplete_and_commands_print_no_answer() {
    let input = "# a comment\n\n:at 1\n:help\nq(s) :\n  Car(x), # why\n  speed(x, s)[last,\n 9s]\n:at\n:explain\n:describe Car\nq(s) : speed(_, s)[0s]\nq(x) : Car(";
    let replies = replies(&scene(), input);
    assert_eq!(replies[..2], [json!([[30]]), json!([[50]])]);
    assert!(replies[2].as_str().unwrap().contains("the text ends"));
    assert_eq!(replies.len(), 3);
}

#[test]
fn files_can_be_loaded_and_run() {
    let folder = scene().with("more data.facts", "Truck(t1)").with("all.cq", "param kind = Car\nall(x, $kind) : Vehicle(x)");
    let replies = replies(&folder, ":load missing\n:load \"more data.facts\"\n:set kind=Any\n:run all.cq\n:quit\nq(x) : Car(x)\n");
    assert_eq!(replies[1..], [json!([["b1", "Any"], ["c1", "Any"], ["t1", "Any"]])]);
}

#[test]
fn describe_tells_of_classes_properties_individuals_and_rules() {
    let input = ":describe Car\n:describe speed\n:describe c1\nfast(x) : Car(x)\n:describe fast\n";
    let text = scene().feed(&["repl", "--data", "d.facts"], input).succeeded().stdout;
    for part in ["is within: Vehicle, RoadUser", "includes: Taxi", "speed: stream property", "speed: recorded from 0 to 5", "fast(x) : Car(x)"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_terminal_completes_names_remembers_entries_and_cancels_only_the_query() {
    let folder = scene();
    let start = || {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_wayside"));
        command.args(["repl", "--data", "demo"]).env_remove("WAYSIDE_DB").env("TERM", "xterm").env("WAYSIDE_HISTORY", folder.path().join("history"));
        rexpect::session::spawn_command(command, Some(60_000)).unwrap()
    };
    let type_in = |terminal: &mut rexpect::session::PtySession, keys: &str, awaited: &str| {
        terminal.exp_string("wayside> ").unwrap();
        terminal.send(keys).unwrap();
        terminal.flush().unwrap();
        terminal.exp_string(awaited).unwrap();
    };
    let mut terminal = start();
    // Far more tests than any machine makes before the key is pressed.
    let endless = "q(a) : speed(_, a)[all], speed(_, b)[all], speed(_, c)[all], a + b + c < 0\r";
    type_in(&mut terminal, endless, "< 0");
    terminal.exp_string("\u{1b}[?2004l").unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    terminal.send_control('c').unwrap();
    terminal.exp_string("the query was cancelled").unwrap();
    type_in(&mut terminal, "q(x) : Vehicle(x),\rTruc\t(x)\r", "truck1");
    terminal.exp_regex(r"1 row at 120, in [0-9.]+ ms").unwrap();
    type_in(&mut terminal, "\u{4}", "");
    terminal.exp_eof().unwrap();
    type_in(&mut start(), "\u{1b}[A\r", "truck1");
}
