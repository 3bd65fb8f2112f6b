//! Rewriting and planning under a large ontology.

use std::fmt::Write;
use std::path::Path;

use crate::program::{Program, median, timed};

const CLASSES: usize = 10_000;
const PROPERTIES: usize = 200;
/// A chain and a star whose inner variables may all stand for implied individuals.
const QUERY: &str = "q(x) : C0(x), p0(x, a), C1(a), p1(a, b), C2(b), p2(b, c), C3(c), p0(c, d), C0(d), \
                     p3(x, e), C4(e), p0(e, f), C1(f), p1(x, g), C2(g)";

/// Trees of classes and of properties, with domains and ranges. Every fifth class implies a successor.
fn turtle() -> String {
    let mut text = String::from(
        "@prefix : <http://example.org/large#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .\n\
         @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n:Intersection a owl:Class .\n:one a :C0, :C1, :C2, :C3, :C4 ; :p0 :one ; :p1 :one ; :p2 :one ; :p3 :one .\n",
    );
    for property in 0..PROPERTIES {
        let (parent, domain, range) =
            (property.saturating_sub(1) / 4, property * 31 % CLASSES, property * 47 % CLASSES);
        writeln!(text, ":p{property} a owl:ObjectProperty ; rdfs:subPropertyOf :p{parent} ;").unwrap();
        writeln!(text, "  rdfs:domain :C{domain} ; rdfs:range :C{range} .").unwrap();
    }
    for class in 0..CLASSES {
        writeln!(text, ":C{class} a owl:Class ; rdfs:subClassOf :C{} .", class.saturating_sub(1) / 4)
            .unwrap();
        if class % 5 == 0 {
            let (property, filler) = (class / 5 % PROPERTIES, class * 7919 % CLASSES);
            let restriction =
                format!("a owl:Restriction ; owl:onProperty :p{property} ; owl:someValuesFrom :C{filler}");
            writeln!(text, ":C{class} rdfs:subClassOf [ {restriction} ] .").unwrap();
        }
    }
    text
}

pub fn run() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("large.ttl");
    std::fs::write(&path, turtle()).unwrap();
    let (mut repl, loading) = timed(|| Program::repl(&["--ontology".into(), path.to_str().unwrap().into()]));
    let times: Vec<f64> = (0..9).map(|_| timed(|| repl.ask(QUERY)).1).collect();
    println!(
        "{CLASSES} classes load in {loading:.0} ms. A query of 15 atoms is rewritten, planned and run on one individual"
    );
    println!("in {:.1} ms the first time, and {:.1} ms in the median.", times[0], median(times.clone()));
}
