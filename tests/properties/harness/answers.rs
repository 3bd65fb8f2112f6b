//! Asks the engine through its public interface, and compares answers.

use itertools::Itertools;
use wayside::{Cell, Crs, Engine, Question, Sources};

use super::{Failure, Tolerance};
use crate::common::Folder;
use crate::model::{Query, Row, Scene, Value, facts_file, seconds, turtle};

pub type Rows = Vec<Vec<Cell>>;

/// Holds `scene.ttl` and `scene.facts`.
pub fn files(scene: &Scene) -> Folder {
    Folder::new().with("scene.ttl", turtle(&scene.axioms)).with("scene.facts", facts_file(&scene.facts))
}

pub fn open_files(folder: &Folder) -> Result<Engine, Failure> {
    open_files_in(folder, Crs::Local)
}

pub fn open_files_in(folder: &Folder, crs: Crs) -> Result<Engine, Failure> {
    let path = |name| folder.path().join(name);
    Ok(Engine::open(&Sources::new().ontology(path("scene.ttl")).data(path("scene.facts")).crs(crs))?)
}

pub fn ask(engine: &mut Engine, query: &Query) -> Result<Rows, Failure> {
    ask_text(engine, query, &query.to_string())
}

/// With `text` in place of the query's rules.
pub fn ask_text(engine: &mut Engine, query: &Query, text: &str) -> Result<Rows, Failure> {
    let mut question = Question::new(text);
    if let Some(at) = query.at {
        question = question.at(seconds(at));
    }
    if query.as_known {
        question = question.as_known();
    }
    let rows = engine.ask(&question)?.rows().collect_vec();
    match rows.iter().tuple_windows().find(|(row, next)| row == next) {
        Some((row, _)) => Err(Failure::Differs(format!("answers are sets, but {row:?} comes twice"))),
        None => Ok(rows),
    }
}

pub fn cells(row: &Row) -> Vec<Cell> {
    let cell = |value: &Value| match value {
        Value::Number(number) => Cell::Number(number.0),
        Value::Interval(start, end) => Cell::Interval(seconds(*start), seconds(*end)),
        Value::Shape(shape) => Cell::Geometry(shape.to_string()),
        Value::Name(_) | Value::Implied(_) => Cell::Name(value.to_string()),
    };
    row.iter().map(cell).collect()
}

/// Says whether there were rows.
pub fn expect_same(got: &Rows, expected: &Rows) -> Result<bool, Failure> {
    expect_close(got, expected, Tolerance::Exact)
}

pub fn expect_close(got: &Rows, expected: &Rows, tolerance: Tolerance) -> Result<bool, Failure> {
    let lacking = |rows: &Rows, others: &Rows| {
        let is_among_others = |row: &Vec<Cell>| {
            others.iter().any(|other| {
                row.len() == other.len() && row.iter().zip(other).all(|(a, b)| tolerance.admits(a, b))
            })
        };
        rows.iter().filter(|row| !is_among_others(row)).cloned().collect_vec()
    };
    let (missing, extra) = (lacking(expected, got), lacking(got, expected));
    if missing.is_empty() && extra.is_empty() {
        Ok(!expected.is_empty())
    } else {
        Err(Failure::Differs(format!(
            "missing: {missing:?}\nextra: {extra:?}\nof {} expected",
            expected.len()
        )))
    }
}

impl From<wayside::Diagnostic> for Failure {
    fn from(diagnostic: wayside::Diagnostic) -> Self {
        Self::Refused(format!("refused: {diagnostic}"))
    }
}
