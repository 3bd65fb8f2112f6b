//! Names as text. No function makes a new name, since evaluation cannot add any.

use std::borrow::Cow;
use std::cell::RefCell;

use regex::Regex;

use crate::model::{HashMap, Names, Value, number_text};

/// The regular expressions that a thread keeps compiled.
const KEPT: usize = 64;

thread_local! {
    static COMPILED: RefCell<HashMap<String, Regex>> = RefCell::default();
}

/// False for `false`, zero and empty text. An IRI, a time and a geometry have no truth value.
pub fn truth(value: &Value, names: &Names) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Number(number) => Some(*number != 0.0),
        Value::Name(name) if !names.is_iri(*name) => Some(!names.text(*name).is_empty()),
        _ => None,
    }
}

pub fn number(value: &Value, names: &Names) -> Option<Value> {
    Value::finite(match value {
        Value::Bool(flag) => f64::from(*flag),
        Value::Name(name) => names.text(*name).trim().parse().ok()?,
        other => other.number()?,
    })
}

pub fn matches(value: &Value, pattern: &str, is_whole: bool, names: &Names) -> Option<bool> {
    let text: Cow<str> = match value {
        Value::Name(name) if is_whole => names.text(*name).into(),
        Value::Name(name) => names.local(*name).into(),
        _ if !is_whole => return None,
        Value::Number(number) => number_text(*number).into(),
        Value::Bool(flag) => flag.to_string().into(),
        Value::Instant(time) => jiff::Timestamp::from_microsecond(time.0).ok()?.to_string().into(),
        other => other.wkt()?.into(),
    };
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            if compiled.len() == KEPT {
                compiled.clear();
            }
            compiled.insert(pattern.into(), Regex::new(pattern).ok()?);
        }
        Some(compiled[pattern].is_match(&text))
    })
}
