//! `why`, `why-not`, and the line that comes with an empty answer.

use crate::common::{Folder, Outcome};

const FACTS: &str = "crs local
Car(slow)
Bus(\"bus, 7\")
speed(slow, 27) @ 9
speed(slow, 27.8) @ 10
speed(\"bus, 7\", 40.12345) @ 10
pos(slow, POINT(0 0)) @ 10
hasGeo(near, POINT(30 40))
hasGeo(far, POINT(300000 400000))
hasState(s1, Stop) @ 10
hasState(s2, Go) @ 10
connect(a, b)
connect(b, a)
connect(b, c)
";
const FAST: &str = "fast(v, kmh) : Vehicle(v), speed(v, kmh)[avg, 4s], kmh > 30";

fn run(command: &str, query: &str, more: &[&str]) -> Outcome {
    let arguments = [&[command, "-e", query, "--data", "scene.facts"], more].concat();
    Folder::new().with("scene.facts", FACTS).feed(&arguments, "")
}

#[track_caller]
fn prints(outcome: Outcome, parts: &[&str]) {
    let text = outcome.succeeded().stdout;
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[test]
fn a_row_is_named_as_it_was_printed() {
    for row in
        ["\"bus, 7\", 40.123", "_,40.1", "kmh=40.12345", "v = \"bus, 7\"", "[\"bus, 7\", 40.12345]", ""]
    {
        prints(run("why", FAST, &["--row", row]), &["Bus ⊑ Vehicle", "speed(\"bus, 7\", 40.12345) @ 10"]);
    }
    run("why", FAST, &["--row", "_,40.2"]).fails_with(&["no such row", "why-not"]);
    run("why", FAST, &["--row", "a,b,c"]).fails_with(&["3 values", "v, kmh"]);
    run("why", FAST, &["--row", "speed=3"]).fails_with(&["no column `speed`"]);
    run("why", FAST, &["--row", "\"bus"]).fails_with(&["no partner"]);
}

#[test]
fn a_recursive_proof_does_not_go_in_a_circle() {
    let reach = "reach(x, z) : reach(x, y), reach(y, z)\nreach(x, y) : connect(x, y)";
    let facts = run("why", reach, &["--row", "a,c", "--format", "facts"]).succeeded().stdout;
    assert_eq!(facts, "crs local\nconnect(a, b)\nconnect(b, c)\n");
}

#[test]
fn a_proof_in_json_has_every_fact_and_its_geometries() {
    let query = "q(v) : pos(v, p)[last, 1s], near(p, \"near\", 60m)";
    let proof = run("why", query, &["--format", "json"]).lines().remove(0);
    let test = &proof["reason"]["steps"][1];
    assert_eq!(
        (&test["facts"][0], &test["geometries"][0]),
        (&"hasGeo(near, POINT(30 40))".into(), &"POINT(0 0)".into())
    );
}

#[test]
fn why_not_names_the_condition_and_the_value() {
    let why_not = |query: &str, row: &str| run("why-not", query, &["--row", row]);
    prints(why_not(FAST, "slow"), &["`kmh > 30` fails", "is 27.4, not > 30"]);
    prints(why_not(FAST, "slwo"), &["`slwo` is in none of the facts", "did you mean `slow`?"]);
    prints(why_not(FAST, "\"bus, 7\""), &["is in the answer"]);
    prints(why_not("q(s) : hasState(s, c)[1s], c = Go", "s1"), &["`c = \"Go\"` fails: it is Stop, not Go"]);
    prints(why_not("q(v) : Bus(v)", "slow"), &["slow is known only as Car"]);
    prints(why_not("q(v) : Vehicle(v), not Car(v)", "slow"), &["since that holds", "fact: Car(slow)"]);
    prints(why_not(&format!("{FAST}\nq(v) : fast(v, _)"), "slow"), &["there is no fast(slow, _)", "27.4"]);
    prints(why_not("q(s) : hasState(s, Go)[last, 1s]", "s1"), &["the value is Stop, not Go"]);
    prints(why_not("q(v, count(t)) : speed(v, _)[5s] @ t", "slow, 3"), &["gives q(slow, 2)"]);
}

#[test]
fn an_empty_answer_comes_with_its_likely_cause() {
    for (query, at, cause) in [
        (FAST, "500", "its window, 496 to 500, is outside the data, which runs from 9 to 10"),
        (
            "q(s) : hasState(s, Stopp)[1s]",
            "10",
            "Stopp does not occur there, only Go, Stop; perhaps Stop is meant",
        ),
        ("q(v) : Tram(v)", "10", "the class Tram has no members"),
        ("q(v) : pos(v, p)[last, 1s], near(p, \"near\", 5m)", "10", "they are 50 m apart"),
        ("q(v) : pos(v, p)[last, 1s], intersects(p, \"far\")", "10", "500 km apart; check --crs"),
        ("q(v) : speed(v, kmh)[max, 5s], kmh > 90", "10", "is at best 40.123, not > 90"),
    ] {
        let outcome =
            run("query", query, &["--at", at, "--format", "csv"]).succeeded().says(&["No rows at", cause]);
        assert_eq!((outcome.stdout.lines().count(), outcome.stderr.lines().count()), (1, 1), "{outcome:?}");
    }
    assert_eq!(run("query", FAST, &["--format", "csv"]).stderr, "");
    run("query", "q(v) : Tram(v)", &["--every", "4s", "--to", "10"])
        .says(&["No tick has a row. No rows at 8:"]);
    let tickless = run("query", FAST, &["--every", "1h", "--from", "1"]).says(&["no multiple of"]);
    assert!(!tickless.stderr.contains("No rows"), "{tickless:?}");
}

#[test]
fn the_repl_explains_its_last_answer() {
    let entries = ":why 1\nq(v, kmh) : speed(v, kmh)[max, 4s]\n:at 500\n:why 2\n:why 3\n:why-not s1\n";
    let outcome = Folder::new().with("scene.facts", FACTS).feed(&["repl", "--data", "scene.facts"], entries);
    let outcome = outcome.says(&["no query has been answered yet", "the last answer has 2 rows"]);
    prints(outcome, &["At 10, q(slow, 27.8)", "q(s1, _) is not in the answer at 10"]);
}

#[test]
fn a_proof_leads_with_the_sentences_of_its_rules() {
    let folder = Folder::new().with("d.facts", "speed(c1, 59.44) @ 1\nspeed(c1, 61) @ 2\n");
    let rule = |sentence: &str| {
        format!("q(v, n) : speed(v, n)[count, 5s], speed(v, s)[first, 5s] says \"{sentence}\"")
    };
    let why = |sentence: &str| {
        folder.feed(&["why", "-e", &rule(sentence), "--data", "d.facts", "--format", "json"], "")
    };
    let said = why("{v} sent {n} report(s), the first at {s} km/h").lines();
    assert_eq!(said[0]["sentences"][0], "c1 sent 2 reports, the first at 59 km/h");
    why("{w} is fast").fails_with(&["`{w}` has no value"]);
}
