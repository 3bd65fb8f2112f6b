//! Sideways information passing: the names that each variable can still take.

use fixedbitset::FixedBitSet;

use super::bindings::Bindings;
use crate::model::{HashMap, Name};
use crate::plan::Variable;

pub struct Domains {
    name_count: usize,
    allowed: HashMap<Variable, FixedBitSet>,
    /// Counts each time that a domain shrinks.
    version: usize,
}

impl Domains {
    pub fn new(name_count: usize) -> Self {
        Self { name_count, allowed: HashMap::default(), version: 0 }
    }

    pub fn version(&self) -> usize {
        self.version
    }

    /// The names that a variable can take, sorted; `None` for any value.
    pub fn names(&self, variable: Variable) -> Option<Vec<Name>> {
        Some(self.allowed.get(&variable)?.ones().map(|index| Name(index as u32)).collect())
    }

    pub fn filter(&self, bindings: &mut Bindings) {
        let limited: Vec<_> = bindings
            .variables
            .iter()
            .enumerate()
            .filter_map(|(column, variable)| Some((column, self.allowed.get(variable)?)))
            .collect();
        if !limited.is_empty() {
            bindings.rows.retain(|row| {
                limited
                    .iter()
                    .all(|(column, allowed)| row[*column].name().is_some_and(|name| allowed[name.index()]))
            });
        }
    }

    /// Narrows the domains to what `bindings`, which have been filtered, still hold.
    pub fn learn(&mut self, bindings: &Bindings) {
        for (column, variable) in bindings.variables.iter().enumerate() {
            let mut present = FixedBitSet::with_capacity(self.name_count);
            let all_names = bindings
                .rows
                .iter()
                .try_for_each(|row| row[column].name().map(|name| present.insert(name.index())));
            if all_names.is_some() && self.allowed.get(variable) != Some(&present) {
                self.allowed.insert(*variable, present);
                self.version += 1;
            }
        }
    }
}
