//! Corners of the query language that generated queries do not reach.

use serde_json::json;

use crate::common::{Folder, PREFIXES};

fn scene() -> Folder {
    let facts = "Car(c1)\nBus(b1)\nspeed(c1, 30) @ 0\nspeed(c1, 40) @ 1\nspeed(b1, 10) @ 1\nspeed(b1, broken) @ 0\n\
                 pos(c1, POINT(0 0)) @ 1\nhasGeo(stop1, POINT(3 4))\nspeed(17, 5) @ 1\ncontains(b1, c1)";
    Folder::new().with("d.facts", facts)
}

const LOCAL: &str = "--data d.facts --crs local";

#[test]
fn units_convert_and_the_longest_suffix_wins() {
    let query = "q(a, b, c, d, e, f) : a = 500ms, b = 2min, c = 2km, d = 10m/s, e = 20mph, f = 10m / 2";
    assert_eq!(scene().query(query, LOCAL).rows(), json!([[0.5, 120, 2000, 36, 32.18688, 5]]));
}

#[test]
fn an_expression_without_a_value_drops_the_row() {
    assert_eq!(
        scene().query("q(x) : speed(x, s)[max, 5], d = 1 / (s - 40)", LOCAL).rows(),
        json!([["17"], ["b1"]])
    );
    assert_eq!(scene().query("q(x) : Car(x), not length(x) > 1", LOCAL).rows(), json!([]));
}

#[test]
fn a_number_where_only_a_name_can_stand_is_that_name() {
    assert_eq!(scene().query("q(s) : speed(17, s)[last, 5]", LOCAL).rows(), json!([[5]]));
}

#[test]
fn doubtful_queries_are_answered_with_a_warning() {
    let warns = |query, warning| scene().query(query, LOCAL).says(&[warning]).rows();
    assert_eq!(warns("q(s) : speed(\"b1\", s)[avg, 5]", "skipped values of another kind"), json!([[10]]));
    assert_eq!(warns("q(s) : speed(\"c1\", s)", "add a window"), json!([[30], [40]]));
    assert_eq!(warns("speed(x) : Car(x)", "hides the property `speed`"), json!([["c1"]]));
    assert_eq!(warns("q(x) : Car(x), not speed(x, 0)[-5s]", "past the known data"), json!([["c1"]]));
    assert_eq!(warns("q(x) : Car(x), Bus(y), near(x, y, 5)", "has a hasGeo"), json!([]));
    assert_eq!(warns("q(x) : Car(x), contains(\"stop1\", POINT(3 4))", "not the property"), json!([["c1"]]));
    assert_eq!(
        scene().query("q(x, y) : \"contains\"(x, y), speed(x, _)", LOCAL).rows(),
        json!([["b1", "c1"]])
    );
}

#[test]
fn a_mistake_is_underlined_with_a_way_to_mend_it() {
    let outcome = scene().query("q(x) :\n  Car(x), sped(x, s)[avg, 5s]", LOCAL);
    outcome.fails_with(&["query:2:11", "Car(x), sped(x, s)", "──────────", "did you mean `speed`?"]);
    for (query, message) in [
        ("q(x) : speed(x, s)[avg, max, 5s]", "an aggregate only once"),
        ("q(x) : speed(x, s)[avg 5s]", "a comma is missing after `avg`"),
        ("q(x) : speed(x, s)[linreg, 5s]", "a range ahead of now"),
        ("q(x) : Car(x), avg(x) > 3", "an aggregate stands in a head"),
        ("q(x) : Car(x), relate(x, x, \"TT\")", "nine of"),
        ("q(x) : p:Car(x)", "the prefix `p:` is not declared"),
        ("q(x) : Car(x)\nq(x, y) : Car(x), Car(y)", "has 1 argument in an earlier rule"),
        ("q(x) : Car(x), x = $who", "no parameter `who`"),
        ("q(x) : speed(x, _)[at \"1970-01-01T00:00:03Z\"]", "`at` takes an instant"),
        ("# nothing", "no rule to answer"),
    ] {
        scene().query(query, LOCAL).fails_with(&[message]);
    }
}

#[test]
fn files_share_rules_and_parameters_can_be_set() {
    let folder = scene()
        .with("rules/fast.cq", "use \"main.cq\"\nparam limit = 5\nparam span = 5s\nfast(x) : speed(x, s)[max, $span], s > $limit")
        .with("rules/main.cq", "use \"fast.cq\"\nparam limit = 20km/h\nq(x) : fast(x)");
    let run = |more| folder.run(&format!("query rules/main.cq {LOCAL} --format json {more}"));
    assert_eq!(run("").rows(), json!([["c1"]]));
    assert_eq!(run("--set limit=2m/s").rows(), json!([["b1"], ["c1"]]));
    assert_eq!(run("--name fast --set span=0s --at 0").rows(), json!([["c1"]]));
    run("--set limt=3").fails_with(&["no parameter `limt`", "limit, span"]);
    run("--set limit=fast")
        .succeeded()
        .says(&["--set limit=fast: this is not a number", "default is 20km/h"]);
    run("--set span=5m").fails_with(&["length of time"]);
    run("--set limit=5m").succeeded().says(&["this is not a speed"]);
}

#[test]
fn used_files_that_differ_on_a_parameter_draw_a_warning_until_it_is_chosen() {
    let folder = scene()
        .with("base.cq", "param limit = 5\nfast(x) : speed(x, s)[5s], s > $limit")
        .with("strict.cq", "use \"base.cq\"\nparam limit = 20\nstrict(x) : fast(x)")
        .with("lenient.cq", "use \"base.cq\"\nlenient(x) : fast(x)")
        .with("values.cq", "param limit = 20");
    let run = |uses: [&str; 2], line: &str, flags: &str| {
        let query = format!("use \"{}.cq\"\nuse \"{}.cq\"\n{line}\nq(x) : fast(x)", uses[0], uses[1]);
        folder.query(&query, &format!("{LOCAL} {flags}")).succeeded()
    };
    run(["strict", "lenient"], "", "").says(&["this changes `limit` for lenient.cq too, where it is 5"]);
    assert_eq!(run(["strict", "lenient"], "param limit = 20", "").stderr, "");
    assert_eq!(run(["strict", "lenient"], "", "--set limit=20").stderr, "");
    assert_eq!(run(["lenient", "values"], "", "").stderr, "");
}

#[test]
fn unrelated_files_keep_their_own_values_of_a_parameter() {
    let folder = Folder::new()
        .with("a.cq", "param size = 1\na(x) : x = $size")
        .with("b.cq", "param size = 2\nb(x) : x = $size")
        .with("values.cq", "param size = 3");
    let both = |line: &str, flags: &str| {
        let query = format!("use \"a.cq\"\nuse \"b.cq\"\n{line}\nq(x, y) : a(x), b(y)");
        folder.query(&query, &format!("--data demo {flags}")).rows()
    };
    assert_eq!(both("", ""), json!([[1, 2]]));
    assert_eq!(both("use \"values.cq\"", ""), json!([[3, 3]]));
    assert_eq!(both("param size = 4", ""), json!([[4, 4]]));
    assert_eq!(both("", "--set size=5"), json!([[5, 5]]));
}

#[test]
fn runaway_rules_are_stopped_by_name() {
    let folder = Folder::new()
        .with("d.facts", (0..400).map(|n| format!("Car(c{n})\nspeed(c{n}, 1) @ {n}\n")).collect::<String>());
    let stops = |query, flags: &str, cause| {
        folder
            .query(query, &format!("--data d.facts {flags}"))
            .fails_with(&["the rule `wild` was stopped", cause])
    };
    stops(
        "wild(a, b, c) : Car(a), Car(b), Car(c)\nq(a) : wild(a, _, _)",
        "--max-rows 200000",
        "more than 200000 rows",
    );
    stops("wild(n) : n = 0\nwild(m) : wild(n), m = n + 1", "", "100000 rounds");
    stops("seen(x) : Car(x)\nwild(x) : seen(x)[always, 1000s, every 1ms]", "", "1000001 pulses");
    stops("wild(a) : Car(a), Car(b), Car(c), a < b, b < c, c < a", "--timeout 1ms", "takes more than 0.001s");
}

#[test]
fn a_deep_hierarchy_is_one_union_and_a_long_chain_a_small_program() {
    let classes: String = (1..3000).map(|n| format!(":C{n} rdfs:subClassOf :C{} .\n", n / 2)).collect();
    let endless = ":C0 rdfs:subClassOf [ owl:onProperty :next ; owl:someValuesFrom :C1 ] .";
    let folder =
        Folder::new().with("o.ttl", format!("{PREFIXES}{classes}{endless}")).with("d.facts", "C2999(a)");
    let chain: Vec<String> = (0..7).map(|n| format!("next(x{n}, x{}), C1(x{})", n + 1, n + 1)).collect();
    let query = format!("q(x0) : C0(x0), {}", chain.join(", "));
    assert_eq!(folder.query(&query, "--ontology o.ttl --data d.facts").rows(), json!([["a"]]));
    let plan = folder.feed(&["explain", "-e", &query, "--ontology", "o.ttl"], "").succeeded().stdout;
    let rules = plan.split("Hypertree").next().unwrap().lines().filter(|line| line.contains(" : ")).count();
    assert!((2..50).contains(&rules), "{plan}");
}

#[test]
fn a_cycle_has_width_two_and_a_chain_width_one() {
    let folder = Folder::new().with("d.facts", "connect(a, b)");
    let plan = |query| folder.feed(&["explain", "-e", query, "--data", "d.facts"], "").succeeded().stdout;
    assert!(
        plan("q(a) : connect(a, b), connect(b, c), connect(c, d), connect(d, e), connect(e, a)")
            .contains("width 2")
    );
    assert!(plan("q(a, e) : connect(a, b), connect(b, c), connect(c, d), connect(d, e)").contains("width 1"));
}

#[test]
fn windows_share_the_pulses_of_a_rule() {
    let folder =
        Folder::new().with("d.facts", (0..=10).map(|t| format!("speed(a, 1) @ {t}\n")).collect::<String>());
    let query = "seen(v) : speed(v, _)[0s]\nq(v) : seen(v)[always, 10s], seen(v)[5s]";
    let plan = folder.feed(&["explain", "-e", query, "--data", "d.facts"], "").succeeded().stdout;
    assert!(plan.contains("read speed(v, _)[0s]  (11 rows)"), "{plan}");
}

#[test]
fn every_bounded_distance_is_a_spatial_join_with_the_answer_of_a_product() {
    let (folder, pair) = (
        Folder::new(),
        "Vehicle(v), Vehicle(w), pos(v, p)[last, 1s], pos(w, o)[last, 1s], speed(v, s)[last, 1s]",
    );
    let bounds = [
        ("near(p, o, s)", "distance(p, o) + 0 <= s"),
        ("near(o, p, 20 + s / 2)", "distance(p, o) + 0 <= 20 + s / 2"),
        (
            "gap = distance(footprint(v), footprint(w)), gap < 30m",
            "distance(footprint(v), footprint(w)) + 0 < 30m",
        ),
        ("gap = distance(p, o), s > gap", "s > distance(p, o) + 0"),
        ("intersects(buffer(p, 20), footprint(w))", "holds(intersects(buffer(p, 20), footprint(w))) = true"),
    ];
    for (bound, disguised) in bounds {
        let rule = |bound: &str| format!("q(v, w) : {pair}, {bound}, v != w");
        let plan = |rule: &str| {
            folder.feed(&["explain", "-e", rule, "--data", "demo", "--at", "30"], "").succeeded().stdout
        };
        assert!(
            plan(&rule(bound)).contains("R-tree join") && !plan(&rule(disguised)).contains("R-tree join"),
            "{bound}"
        );
        let timed =
            |bound: &str| format!("q(v, w) @ t : heading(v, _)[every 10s] @ t, {pair}, {bound}, v != w");
        assert!(plan(&timed(bound)).contains("spatial join"), "{bound}");
        for (rule, flags) in
            [(&rule as &dyn Fn(&str) -> String, "--data demo --every 10s"), (&timed, "--data demo")]
        {
            let rows = folder.query(&rule(bound), flags).rows();
            assert!(rows != json!([]) && rows == folder.query(&rule(disguised), flags).rows(), "{bound}");
        }
    }
}
