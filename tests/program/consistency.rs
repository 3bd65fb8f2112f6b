//! Clashes, and answers without them.

use serde_json::json;

use crate::common::{Database, Folder, PREFIXES};

const FACTS: &str = "Car(both)\nPedestrian(both) @ [5, 9]\nCar(fine)\nspeed(fine, 10) @ 1\nspeed(fine, 20) @ 2\nspeed(fine, 99) @ 2
    Bus(later) @ [0, 3]\nTruck(later) @ [4, 9]\nspeed(fine, 30) @ 6";

#[test]
fn check_names_the_facts_and_the_axiom_of_each_clash_in_both_stores() {
    let (folder, database) = (Folder::new().with("d.facts", FACTS), Database::new());
    folder.run(&format!("ingest --db {} d.facts", database.url)).succeeded();
    for source in ["--data d.facts".into(), format!("--db {}", database.url)] {
        let outcome = folder.run(&format!("check {source}"));
        let expected = "Consistency: 2 clashes
  against DisjointClasses: Vehicle, Bicycle, Pedestrian
    Car(both) with Pedestrian(both) @ [5, 9]
  against speed Characteristics: Functional
    speed(fine, 20) @ 2 with speed(fine, 99) @ 2
";
        assert!(outcome.stdout.ends_with(expected), "{}", outcome.stdout);
        assert_eq!(outcome.status, Some(1));
        let repaired = folder.query(
            "q(v, s) : Car(v), speed(v, s)[sum, all]\nq(v, 0) : Pedestrian(v)",
            &format!("{source} --repair"),
        );
        assert_eq!(repaired.says(&["leaves out 4 facts"]).rows(), json!([["fine", 40]]));
    }
}

#[test]
fn a_repair_waits_until_the_clash_is_known() {
    let lines = Folder::new()
        .with("d.facts", FACTS)
        .with("q.cq", "q(v) : Car(v)")
        .run("watch q.cq --data d.facts --every 1s --repair --format json")
        .lines();
    let changes: Vec<_> =
        lines.iter().map(|line| json!([line["at"], line["added"], line["removed"]])).collect();
    assert_eq!(changes, [json!([0, [["both"], ["fine"]], []]), json!([5, [], [["both"]]])]);
}

#[test]
fn clashes_through_ranges_roles_and_implied_individuals_are_found() {
    let axioms = ":Lane owl:disjointWith :Signal . :manages rdfs:range :Lane . :next a owl:IrreflexiveProperty, owl:AsymmetricProperty .
        :Odd rdfs:subClassOf [ owl:onProperty :manages ; owl:someValuesFrom :Signal ] . :plate a owl:InverseFunctionalProperty .";
    let facts = "Signal(s)\nmanages(c, s)\nOdd(o)\nnext(a, b)\nnext(b, a)\nnext(z, z)\nplate(v, P1)\nplate(w, P1)\nnext(x, y)\nLane(ok)";
    let folder = Folder::new().with("o.ttl", format!("{PREFIXES}{axioms}")).with("d.facts", facts);
    let report = folder.run("check --ontology o.ttl --data d.facts").stdout;
    for part in [
        "Signal(s) with manages(c, s)",
        "implies\n    Odd(o)",
        "Irreflexive\n    next(z, z)",
        "next(a, b) with next(b, a)",
        "plate(v, P1) with plate(w, P1)",
    ] {
        assert!(report.contains(part), "{part}: {report}");
    }
    assert_eq!(
        folder.query("q(x) : next(x, _)\nq(x) : Lane(x)", "--ontology o.ttl --data d.facts --repair").rows(),
        json!([["ok"], ["x"]])
    );
}

#[test]
fn a_clash_that_two_individuals_share_hides_none_of_their_others() {
    let folder = Folder::new()
        .with("o.ttl", format!("{PREFIXES}:next a owl:SymmetricProperty, owl:AsymmetricProperty ."))
        .with("d.facts", "next(a, b) @ 1\nnext(b, b) @ 2\nCar(c)");
    let repaired =
        folder.query("q(x) : next(x, _)\nq(x) : Car(x)", "--ontology o.ttl --data d.facts --repair");
    assert_eq!(repaired.rows(), json!([["c"]]));
}
