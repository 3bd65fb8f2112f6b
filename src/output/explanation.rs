//! Proofs and why-not reports: as an indented tree, as JSON, or as just their facts.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::Format;
use crate::diagnostic::printable;
use crate::explain::{Explanation, Reason};

/// Characters of a fact in the tree. A lane's outline would fill the screen.
const FACT_WIDTH: usize = 100;

/// `shown` limits a step's facts and cases in the tree.
pub fn write(
    explanation: &Explanation,
    format: Format,
    shown: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let Explanation { query, at, crs, reason } = explanation;
    match format {
        Format::Json => {
            let (query, sentences, reason) = (json!(query), json!(reason.sentences()), as_json(reason));
            writeln!(
                out,
                "{{\"query\": {query}, \"at\": {at}, \"sentences\": {sentences}, \"reason\": {reason}}}"
            )
        }
        Format::Facts => {
            writeln!(out, "crs {crs}")?;
            reason
                .all()
                .into_iter()
                .flat_map(|step| &step.facts)
                .unique()
                .try_for_each(|fact| writeln!(out, "{fact}"))
        }
        _ => {
            write_sentences(&reason.sentences(), shown, out).and_then(|()| write_tree(reason, 0, shown, out))
        }
    }?;
    out.flush()
}

fn as_json(Reason { text, axioms, facts, geometries, steps, .. }: &Reason) -> Json {
    let geometries = geometries.iter().filter_map(|geometry| geometry.wkt()).collect_vec();
    let steps = steps.iter().map(as_json).collect_vec();
    json!({"text": text, "axioms": axioms, "facts": facts, "geometries": geometries, "steps": steps})
}

/// The first is the claim, and up to `shown` others support it.
fn write_sentences(sentences: &[&str], shown: usize, out: &mut impl Write) -> io::Result<()> {
    let Some((claim, support)) = sentences.split_first() else { return Ok(()) };
    writeln!(out, "{}", printable(claim))?;
    support.iter().take(shown).try_for_each(|sentence| writeln!(out, "  {}", printable(sentence)))?;
    if support.len() > shown {
        writeln!(out, "  … {} more", support.len() - shown)?;
    }
    writeln!(out)
}

fn write_tree(reason: &Reason, depth: usize, shown: usize, out: &mut impl Write) -> io::Result<()> {
    let indent = "  ".repeat(depth);
    writeln!(out, "{indent}{}", printable(&reason.text))?;
    reason.axioms.iter().try_for_each(|axiom| writeln!(out, "{indent}  axiom: {}", printable(axiom)))?;
    let left_out = reason.facts.len().saturating_sub(shown);
    for (index, fact) in reason.facts.iter().enumerate() {
        let gap = shown.div_ceil(2);
        if !(gap..gap + left_out).contains(&index) {
            writeln!(out, "{indent}  fact: {}", printable(&shortened(fact)))?;
        } else if index == gap {
            writeln!(out, "{indent}  … {left_out} more")?;
        }
    }
    let count = if reason.has_cases { shown.min(reason.steps.len()) } else { reason.steps.len() };
    reason.steps[..count].iter().try_for_each(|step| write_tree(step, depth + 1, shown, out))?;
    match reason.steps.len() - count {
        0 => Ok(()),
        more => writeln!(out, "{indent}  … {more} more"),
    }
}

/// It keeps the end, which has the time.
fn shortened(fact: &str) -> String {
    match fact.char_indices().nth(FACT_WIDTH).zip(fact.rfind(')')).filter(|((cut, _), end)| cut < end) {
        Some(((cut, _), end)) => format!("{}…{}", &fact[..cut], &fact[end..]),
        None => fact.into(),
    }
}
