//! Decides what expires under a retention. A road user is forgotten when its last fact expires.

use itertools::Itertools;

use super::knowledge::Knowledge;
use crate::diagnostic::Result;
use crate::model::{Duration, HashMap, HashSet, Interval, Name, Predicate, Side, Time, Validity};
use crate::ontology::{Concept, Usage};
use crate::plan::{Members, Plan};
use crate::snapshot::{Need, Part};
use crate::store::Kept;

/// The longest retention that is applied exactly. Under a longer one, expired facts are looked for once a minute.
const EXACT_UP_TO: Duration = Duration::of_seconds(3600);
const COARSE_STEP: Duration = Duration::of_seconds(60);

/// The time before which facts have expired at `now`.
pub fn cut(now: Time, retention: Duration) -> Time {
    if retention > EXACT_UP_TO { (now - retention).floor(COARSE_STEP) } else { now - retention }
}

/// The retention that applies: the flag overrides the database's, and `Duration::FOREVER` means no retention.
pub fn in_force(flag: Option<Duration>, stored: Option<Duration>) -> Option<Duration> {
    flag.or(stored).filter(|retention| *retention != Duration::FOREVER)
}

impl Knowledge {
    pub fn is_recorded(&self, predicate: Predicate) -> bool {
        self.ontology.vocabulary.notes_on(predicate.name).is_recorded
    }

    /// Drops these subjects' facts from the predicates that `applies` accepts, but keeps recorded answers. Static facts
    /// are dropped only if `wholly` is set.
    pub fn forget(&mut self, subjects: &HashSet<Name>, wholly: bool, applies: impl Fn(Predicate) -> bool) {
        let is_recorded =
            |predicate: Predicate| self.ontology.vocabulary.notes_on(predicate.name).is_recorded;
        if !subjects.is_empty() {
            self.store.forget(subjects, wholly, |predicate| !is_recorded(predicate) && applies(predicate));
        }
    }

    /// What `needs` keep of each table that they read, on top of `others`. Nothing before `cut` is kept for a
    /// need that reads all the past.
    pub fn kept_for(
        &self,
        needs: impl IntoIterator<Item = Need>,
        others: Kept,
        cut: Time,
    ) -> HashMap<Predicate, Kept> {
        let mut kept = HashMap::default();
        for Need { predicate, part } in needs {
            let own = kept.entry(predicate).or_insert(others);
            let start = |span: Interval| {
                if span.start.is_finite() || self.is_recorded(predicate) { span.start } else { cut }
            };
            match part {
                Part::Presence => {}
                Part::Instants(span) => {
                    (own.instants, own.carries) =
                        (own.instants.min(start(span)), own.carries || !span.start.is_finite())
                }
                Part::Intervals(span) => own.intervals = own.intervals.min(start(span)),
                Part::Forecasts(nows) => own.forecasts = own.forecasts.min(start(nows)),
                Part::LastIn(_, span) if !span.start.is_finite() => own.carries = true,
                Part::LastIn(_, span) => own.instants = own.instants.min(span.start),
            }
        }
        kept
    }

    pub fn check_retention(&self, plan: &Plan, retention: Option<Duration>) -> Result<()> {
        retention.map_or(Ok(()), |retention| {
            plan.check_retention(retention, |predicate| self.is_recorded(predicate))
        })
    }

    /// The predicates whose subjects are road users.
    pub fn road_user_predicates(&self) -> HashSet<Predicate> {
        let classes = self.ontology.vocabulary.meanings("RoadUser", Usage::Class, &self.names);
        let by_class =
            Members::of_concepts(&classes.into_iter().map(Concept::Class).collect_vec(), &self.ontology);
        let by_motion = ["pos", "speed"].map(|word| Members::of_word(word, &self.ontology, &self.names));
        let tables = by_motion.iter().chain([&by_class]).flat_map(|members| &*members.tables);
        tables.filter(|(_, side)| *side == Side::Subject).map(|(predicate, _)| *predicate).collect()
    }

    /// The data that `departures` reads, which must be fetched first.
    pub fn presence_needs(&self) -> Vec<Need> {
        let predicates =
            self.store.snapshot().tables.keys().filter(|predicate| !self.is_recorded(**predicate));
        predicates.map(|&predicate| Need { predicate, part: Part::Presence }).collect()
    }

    /// Each road user whose last fact is before `limit`, with the time of that fact, the earliest first. Anything with
    /// a static geometry, such as a detector that reports a speed, is not a road user. On a cluster, only the road
    /// users in this process's partition are returned.
    pub fn departures(&self, limit: Time) -> Vec<(Time, Name)> {
        let mut last = self.store.last_seen(|predicate| !self.is_recorded(predicate));
        let is_own =
            |name| self.store.share.as_ref().is_none_or(|share| share.partition.has(name, &self.names));
        last.retain(|name, time| *time < limit && is_own(*name));
        if last.is_empty() {
            return Vec::new();
        }
        let (moving, mut road_users) = (self.road_user_predicates(), HashSet::default());
        for (predicate, table) in &self.store.snapshot().tables {
            let is_moving = moving.contains(predicate);
            road_users.extend(last.keys().filter(|name| is_moving && table.seen_subjects.contains_key(name)));
            for fact in &table.lasting {
                if fact.validity == Validity::Always && fact.value.is_geometry() {
                    last.remove(&fact.subject);
                } else if (is_moving || matches!(fact.validity, Validity::Since(_)))
                    && last.contains_key(&fact.subject)
                {
                    road_users.insert(fact.subject);
                }
            }
        }
        last.into_iter()
            .filter(|(name, _)| road_users.contains(name))
            .map(|(name, time)| (time, name))
            .sorted_unstable()
            .collect()
    }
}
