//! The report on clashes.

use itertools::Itertools;

use super::KnowledgeBase;
use crate::diagnostic::{Result, counted};

/// The most clashes that the report lists for one axiom.
const LISTED: usize = 20;

/// A report that names the facts and the axiom of each clash, and the number of clashes.
pub fn consistency(
    kb: &mut KnowledgeBase,
    interrupt: &dyn Fn() -> Result<()>,
) -> Result<(Vec<String>, usize)> {
    kb.provide(interrupt, |knowledge, _| Ok(((), knowledge.constrained_facts())))?;
    let clashes = kb.knowledge.clashes().into_iter();
    let clashes = clashes.unique_by(|clash| (clash.axiom.clone(), clash.example.clone())).collect_vec();
    let mut lines = vec![format!(
        "Consistency: {}",
        if clashes.is_empty() { "no clashes".into() } else { counted(clashes.len(), "clash") }
    )];
    for same_axiom in clashes.chunk_by(|a, b| a.axiom == b.axiom) {
        lines.push(format!("  against {}", same_axiom[0].axiom));
        for clash in same_axiom.iter().take(LISTED) {
            let more = Some(clash.facts.len() - clash.example.len())
                .filter(|more| *more > 0)
                .map(|more| format!(", and {}", counted(more, "more fact")));
            lines.push(format!(
                "    {}{}",
                clash.example.iter().map(|fact| kb.knowledge.fact_text(fact)).join(" with "),
                more.unwrap_or_default()
            ));
        }
        lines.extend(
            same_axiom
                .get(LISTED..)
                .filter(|rest| !rest.is_empty())
                .map(|rest| format!("    and {} more", rest.len())),
        );
    }
    Ok((lines, clashes.len()))
}
