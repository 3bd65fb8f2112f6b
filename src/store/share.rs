//! Which facts a process of a cluster holds: all that its names are the subject or the value of, and on every
//! process the static facts, the forecasts and the map.

use itertools::Either;

use crate::model::{Fact, HashSet, Name, Names, Predicate, Samples, Seat, Validity};

#[derive(Clone)]
pub struct Share {
    pub seat: Seat,
    /// The local names of the classes and properties that built-ins read the map from.
    pub map: HashSet<String>,
}

impl Share {
    fn is_map(&self, predicate: Predicate, names: &Names) -> bool {
        self.map.contains(names.local(predicate.name))
    }

    fn homes(
        &self,
        subject: Name,
        value: Option<Name>,
        names: &Names,
    ) -> impl Iterator<Item = usize> + use<> {
        let first = self.seat.home_of(subject, names);
        let second = value.map(|value| self.seat.home_of(value, names)).filter(|home| *home != first);
        [first].into_iter().chain(second)
    }

    pub fn holders(&self, fact: &Fact, names: &Names) -> impl Iterator<Item = usize> + use<> {
        if matches!(fact.validity, Validity::Always | Validity::Forecast { .. })
            || self.is_map(fact.predicate, names)
        {
            Either::Left(0..self.seat.count)
        } else {
            Either::Right(self.homes(fact.subject, fact.value.name(), names))
        }
    }

    /// By process.
    pub fn deal(&self, predicate: Predicate, samples: &Samples, names: &Names) -> Vec<Samples> {
        if self.is_map(predicate, names) {
            return vec![samples.clone(); self.seat.count];
        }
        let mut parts = vec![Vec::new(); self.seat.count];
        for (index, subject) in (0..).zip(&samples.subjects) {
            self.homes(*subject, samples.values.name(index as usize), names)
                .for_each(|home| parts[home].push(index));
        }
        parts.iter().map(|indices| samples.pick(indices)).collect()
    }

    pub fn holds(&self, fact: &Fact, names: &Names) -> bool {
        self.holders(fact, names).any(|holder| holder == self.seat.index)
    }

    pub fn holds_presence(&self, predicate: Predicate, name: Name, names: &Names) -> bool {
        self.seat.has(name, names) || self.is_map(predicate, names)
    }

    /// Those that this process holds.
    pub fn of(&self, predicate: Predicate, samples: Samples, names: &Names) -> Samples {
        let is_held = |index| {
            self.homes(samples.subjects[index], samples.values.name(index), names)
                .any(|home| home == self.seat.index)
        };
        (!self.is_map(predicate, names)).then(|| samples.filtered(is_held)).flatten().unwrap_or(samples)
    }
}
