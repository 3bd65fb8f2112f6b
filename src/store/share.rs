//! Which facts a process of a cluster holds: those whose subject or value is a name in its partition. Every process
//! also holds the static facts, those over intervals, the forecasts, and the replicated classes and properties.

use itertools::Either;

use crate::model::{Fact, HashSet, Name, Names, Partition, Predicate, Samples, Segment, Validity};

#[derive(Clone)]
pub struct Share {
    pub partition: Partition,
    /// The local names of the classes and properties that every process holds whole, such as those of the map.
    pub replicated: HashSet<String>,
}

impl Share {
    pub fn is_everywhere(&self, predicate: Predicate, names: &Names) -> bool {
        self.replicated.contains(names.local(predicate.name))
    }

    fn homes(
        &self,
        subject: Name,
        value: Option<Name>,
        names: &Names,
    ) -> impl Iterator<Item = usize> + use<> {
        let first = self.partition.home_of(subject, names);
        let second = value.map(|value| self.partition.home_of(value, names)).filter(|home| *home != first);
        [first].into_iter().chain(second)
    }

    pub fn holders(&self, fact: &Fact, names: &Names) -> impl Iterator<Item = usize> + use<> {
        if !matches!(fact.validity, Validity::At(_) | Validity::Since(_))
            || self.is_everywhere(fact.predicate, names)
        {
            Either::Left(0..self.partition.count)
        } else {
            Either::Right(self.homes(fact.subject, fact.value.name(), names))
        }
    }

    /// Splits a segment into one part for each process that holds some of it, with that process's rank.
    pub fn shuffle(&self, predicate: Predicate, segment: &Segment, names: &Names) -> Vec<(usize, Segment)> {
        let (start, is_everywhere, mut parts) = (
            segment.span().start,
            self.is_everywhere(predicate, names),
            vec![Vec::new(); self.partition.count],
        );
        for run in segment.runs() {
            if is_everywhere {
                parts.iter_mut().for_each(|part| part.push(run));
            } else if segment.has_objects() {
                for (value, item) in run.singles() {
                    self.homes(run.subject, value.name(), names).for_each(|home| parts[home].push(item));
                }
            } else {
                parts[self.partition.home_of(run.subject, names)].push(run);
            }
        }
        let holders = parts.iter().enumerate().filter(|(_, runs)| !runs.is_empty());
        holders.map(|(holder, runs)| (holder, Segment::of_runs(start, runs))).collect()
    }

    pub fn holds(&self, fact: &Fact, names: &Names) -> bool {
        self.holders(fact, names).any(|holder| holder == self.partition.rank)
    }

    pub fn holds_presence(&self, predicate: Predicate, name: Name, names: &Names) -> bool {
        self.partition.has(name, names) || self.is_everywhere(predicate, names)
    }

    /// Keeps only the samples that this process holds.
    pub fn of(&self, predicate: Predicate, samples: Samples, names: &Names) -> Samples {
        let is_held = |index| {
            self.homes(samples.subjects[index], samples.values.name(index), names)
                .any(|home| home == self.partition.rank)
        };
        (!self.is_everywhere(predicate, names))
            .then(|| samples.filtered(is_held))
            .flatten()
            .unwrap_or(samples)
    }
}
