//! The facts that an answer sees: all but those that `--repair` and `--retain` leave out.

use itertools::Itertools;

use super::knowledge::Knowledge;
use super::retention;
use crate::diagnostic::{Diagnostic, counted};
use crate::model::{Duration, Fact, HashSet, HoldsNames, Name, Time, Validity};
use crate::snapshot::Snapshot;
use crate::store::MemoryStore;

/// The visible facts over time. The view changes as clashes become known and as road users expire, so that a tick never
/// depends on later facts.
pub struct View {
    /// The snapshot without the clashing facts at instants, whose clash is known as soon as they are.
    base: Snapshot,
    /// Static and interval facts that clash, sorted by the time at which the clash becomes known.
    clashing: Vec<(Time, Fact)>,
    removed: usize,
    retention: Option<Duration>,
    departures: Vec<(Time, Name)>,
}

/// How many lasting facts are known to clash, and how many road users have expired. The pair identifies a snapshot.
pub type Stage = (usize, usize);

/// The facts that clash, and the road users that leave, each with its time.
pub type Findings = (Vec<(Fact, Time)>, Vec<(Time, Name)>);

impl View {
    pub fn findings(knowledge: &Knowledge, repairs: bool, retention: Option<Duration>) -> Findings {
        let clashes =
            repairs.then(|| knowledge.clashes()).into_iter().flatten().flat_map(|clash| clash.facts);
        (clashes.collect(), retention.map_or_else(Vec::new, |_| knowledge.departures(Time::MAX)))
    }

    pub fn new(knowledge: &Knowledge, repairs: bool, retention: Option<Duration>) -> Self {
        Self::of(Self::findings(knowledge, repairs, retention), knowledge, retention)
    }

    pub fn of((clashes, departures): Findings, knowledge: &Knowledge, retention: Option<Duration>) -> Self {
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

    /// The stage at `now`, where facts are known up to `known`.
    pub fn stage(&self, now: Time, known: Time) -> Stage {
        let cut = self.retention.map_or(Time::MIN, |retention| retention::cut(now, retention));
        (
            self.clashing.partition_point(|(from, _)| *from <= known),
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

impl HoldsNames for View {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        let Self { base, clashing, departures, removed: _, retention: _ } = self;
        MemoryStore::of(base.clone()).each_name(&mut *visit);
        let clashing =
            clashing.iter().flat_map(|(_, fact)| fact.value.name().into_iter().chain([fact.subject]));
        clashing.chain(departures.iter().map(|(_, name)| *name)).for_each(visit);
    }
}
