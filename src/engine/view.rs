//! The facts that an answer sees: all but those that `--repair` and `--retain` leave out.

use itertools::Itertools;

use super::knowledge::Knowledge;
use super::retention;
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::eval::Moment;
use crate::model::{Duration, Fact, HashSet, Name, Time, Validity};
use crate::peers::Peers;
use crate::snapshot::Snapshot;
use crate::store::MemoryStore;

/// It changes as clashes become known and as road users expire, so that a tick never depends on later facts.
pub struct View {
    /// Without the facts at instants that clash, which do so as soon as they are known.
    base: Snapshot,
    /// Static and interval facts that clash, by when that is known.
    clashing: Vec<(Time, Fact)>,
    removed: usize,
    retention: Option<Duration>,
    departures: Vec<(Time, Name)>,
}

/// How many lasting facts are known to clash, and how many road users have expired. It identifies a snapshot.
pub type Stage = (usize, usize);

/// The facts that clash, and the road users that leave, each with its time.
type Findings = (Vec<(Fact, Time)>, Vec<(Time, Name)>);

fn findings(knowledge: &Knowledge, repairs: bool, retention: Option<Duration>) -> Findings {
    let clashes = repairs.then(|| knowledge.clashes()).into_iter().flatten().flat_map(|clash| clash.facts);
    (clashes.collect(), retention.map_or_else(Vec::new, |_| knowledge.departures(Time::MAX)))
}

impl View {
    pub fn new(knowledge: &Knowledge, repairs: bool, retention: Option<Duration>) -> Self {
        Self::of(findings(knowledge, repairs, retention), knowledge, retention)
    }

    /// Each process finds the clashes and departures of its own names.
    pub fn among(
        peers: &Peers,
        knowledge: &mut Knowledge,
        repairs: bool,
        retention: Option<Duration>,
    ) -> Result<Self> {
        let all = peers.pool(findings(knowledge, repairs, retention), &mut knowledge.names)?;
        let (clashes, departures): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        Ok(Self::of(
            (clashes.concat(), departures.into_iter().flatten().sorted_unstable().collect()),
            knowledge,
            retention,
        ))
    }

    fn of((clashes, departures): Findings, knowledge: &Knowledge, retention: Option<Duration>) -> Self {
        let clashing = clashes.into_iter().into_grouping_map().min();
        let removed = clashing.len();
        let (instants, lasting): (Vec<_>, Vec<_>) =
            clashing.into_iter().partition(|(fact, _)| matches!(fact.validity, Validity::At(_)));
        let instants = instants.into_iter().map(|(fact, _)| fact).collect();
        Self {
            base: MemoryStore::without(knowledge.store.snapshot(), &instants, &knowledge.names),
            clashing: lasting
                .into_iter()
                .map(|(fact, known)| (known, fact))
                .sorted_by_key(|(known, _)| *known)
                .collect(),
            removed,
            retention,
            departures,
        }
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        let cause =
            || Diagnostic::new(format!("--repair leaves out {} in clashes", counted(self.removed, "fact")));
        (self.removed > 0).then(|| cause().hint("`wayside check` lists them"))
    }

    pub fn stage(&self, moment: Moment) -> Stage {
        let cut = self.retention.map_or(Time::MIN, |retention| retention::cut(moment.now, retention));
        (
            self.clashing.partition_point(|(from, _)| *from <= moment.known),
            self.departures.partition_point(|(last, _)| *last < cut),
        )
    }

    pub fn snapshot(&self, (clashing, departed): Stage, knowledge: &Knowledge) -> Snapshot {
        let gone: HashSet<Fact> = self.clashing[..clashing].iter().map(|(_, fact)| fact.clone()).collect();
        let mut store = MemoryStore::of(MemoryStore::without(&self.base, &gone, &knowledge.names));
        if departed > 0 {
            let subjects = self.departures[..departed].iter().map(|(_, subject)| *subject).collect();
            store.forget(&subjects, true, |predicate| !knowledge.is_recorded(predicate));
        }
        store.into_snapshot()
    }
}
