//! Asks the program, for the modes that the library's interface lacks.

use itertools::Itertools;
use serde_json::Value as Json;
use wayside::Cell;

use super::{Failure, Rows};
use crate::common::{Folder, Outcome};
use crate::model::{Query, seconds};

const SHARED_FLAGS: &str = "--ontology scene.ttl --data scene.facts --crs local --format json";

/// The lines that `command` prints for the scene in this folder.
pub fn run(folder: &Folder, command: &str, query: &Query) -> Result<Vec<Json>, Failure> {
    folder.write("query.cq", query.to_string());
    lines(folder.run(&format!("{command} query.cq{} {SHARED_FLAGS}", query.flags())))
}

/// Starting the program costs more than asking, so queries with the same flags share a REPL.
pub fn ask_repl(folder: &Folder, queries: &[Query]) -> Result<Vec<Rows>, Failure> {
    let mut answers = vec![Rows::new(); queries.len()];
    let flags = |index: &usize| Query { at: None, ..queries[*index].clone() }.flags();
    for (flags, indices) in &(0..queries.len()).sorted_by_key(flags).chunk_by(flags) {
        let indices = indices.collect_vec();
        let entry = |index: &usize| {
            let at = queries[*index].at.map(|at| seconds(at).to_string()).unwrap_or_default();
            format!(":at {at}\n{}\n", queries[*index].to_string().replace('\n', " . "))
        };
        let command = format!("repl{flags} {SHARED_FLAGS}");
        let outcome = folder.feed(&command.split(' ').collect_vec(), &indices.iter().map(entry).join(""));
        for (index, line) in indices.into_iter().zip_eq(lines(outcome)?) {
            answers[index] = json_rows(line.get("rows").ok_or_else(|| Failure::Refused(line.to_string()))?);
        }
    }
    Ok(answers)
}

fn lines(outcome: Outcome) -> Result<Vec<Json>, Failure> {
    if outcome.status == Some(0) { Ok(outcome.lines()) } else { Err(Failure::Refused(outcome.stderr)) }
}

pub fn json_rows(json: &Json) -> Rows {
    let cell = |json: &Json| match json {
        Json::String(text) if text.contains('(') => Cell::Geometry(text.clone()),
        Json::String(text) => Cell::Name(text.clone()),
        Json::Array(ends) => Cell::Interval(ends[0].as_f64().unwrap(), ends[1].as_f64().unwrap()),
        number => Cell::Number(number.as_f64().unwrap()),
    };
    json.as_array().unwrap().iter().map(|row| row.as_array().unwrap().iter().map(cell).collect()).collect()
}
