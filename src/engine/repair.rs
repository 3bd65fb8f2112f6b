//! The facts that are in no clash.

use std::borrow::Cow;

use itertools::Itertools;

use super::ask::Watchdog;
use super::knowledge::Knowledge;
use super::{Engine, Settings};
use crate::diagnostic::{Result, counted};
use crate::model::{Fact, HashMap, HashSet, Time, Validity};
use crate::snapshot::Snapshot;
use crate::store::MemoryStore;

/// Clashes listed for one axiom.
const LISTED: usize = 20;

/// A snapshot that changes as clashes become known, so that a tick never depends on later facts.
pub struct Repair<'k> {
    /// Without the facts at instants that clash, which do so as soon as they are known.
    base: Cow<'k, Snapshot>,
    /// Static and interval facts that clash, by when that is known.
    lasting: Vec<(Time, Fact)>,
    pub removed: usize,
}

impl<'k> Repair<'k> {
    pub fn new(knowledge: &'k Knowledge, is_wanted: bool) -> Self {
        let mut clashing: HashMap<Fact, Time> = HashMap::default();
        for (fact, known) in
            is_wanted.then(|| knowledge.clashes()).into_iter().flatten().flat_map(|clash| clash.facts)
        {
            clashing.entry(fact).and_modify(|earliest| *earliest = known.min(*earliest)).or_insert(known);
        }
        let removed = clashing.len();
        let (instants, lasting): (Vec<_>, Vec<_>) =
            clashing.into_iter().partition(|(fact, _)| matches!(fact.validity, Validity::At(_)));
        let mut base = Cow::Borrowed(knowledge.store.snapshot());
        if !instants.is_empty() {
            base = Cow::Owned(MemoryStore::without(
                &base,
                &instants.into_iter().map(|(fact, _)| fact).collect(),
                &knowledge.names,
            ));
        }
        Self {
            base,
            lasting: lasting
                .into_iter()
                .map(|(fact, known)| (known, fact))
                .sorted_by_key(|(known, _)| *known)
                .collect(),
            removed,
        }
    }

    /// How many lasting facts are known to clash by then. It identifies the snapshot.
    pub fn stage(&self, known: Time) -> usize {
        self.lasting.partition_point(|(from, _)| *from <= known)
    }

    pub fn snapshot(&self, stage: usize, knowledge: &Knowledge) -> Cow<'_, Snapshot> {
        let gone: HashSet<Fact> = self.lasting[..stage].iter().map(|(_, fact)| fact.clone()).collect();
        if gone.is_empty() {
            Cow::Borrowed(&*self.base)
        } else {
            Cow::Owned(MemoryStore::without(&self.base, &gone, &knowledge.names))
        }
    }
}

impl Engine {
    /// A report that names the facts and the axiom of each clash, and their number.
    pub(crate) fn consistency(&mut self, settings: &Settings) -> Result<(Vec<String>, usize)> {
        let watchdog = Watchdog::new(settings);
        self.provide(&|| watchdog.check(), |knowledge| Ok(((), knowledge.constrained_facts())))?;
        let clashes = self.knowledge.clashes().into_iter();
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
                    clash.example.iter().map(|fact| self.knowledge.fact_text(fact)).join(" with "),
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
}
