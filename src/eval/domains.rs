//! Sideways information passing: the names that each variable can still take.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::bindings::Bindings;
use crate::model::{Name, Value};
use crate::plan::{Term, Variable};

#[derive(Clone, Default)]
pub struct Domains {
    /// By variable; `None` for any value.
    allowed: Vec<Option<Domain>>,
    /// Counts each time that a domain shrinks.
    version: usize,
}

#[derive(Clone)]
pub struct Domain {
    names: FixedBitSet,
    pub size: usize,
    /// The one at which it last shrank.
    version: usize,
}

impl Domain {
    #[inline]
    pub fn allows(&self, value: &Value) -> bool {
        value.name().is_some_and(|name| self.names.contains(name.index()))
    }

    /// Sorted.
    pub fn names(&self) -> Vec<Name> {
        let mut names = Vec::with_capacity(self.size);
        self.names.ones().for_each(|index| names.push(Name(index as u32)));
        names
    }
}

impl Domains {
    pub fn version(&self) -> usize {
        self.version
    }

    pub fn of(&self, term: &Term) -> Option<&Domain> {
        self.get(term.variable()?)
    }

    fn get(&self, variable: Variable) -> Option<&Domain> {
        self.allowed.get(variable.0)?.as_ref()
    }

    /// Whether a row of these terms lies in the domains.
    pub fn test<'t>(&self, terms: impl Iterator<Item = &'t Term>) -> impl Fn(&[Value]) -> bool {
        let limited: SmallVec<[_; 4]> =
            terms.enumerate().filter_map(|(column, term)| Some((column, self.of(term)?))).collect();
        move |row| {
            limited.iter().all(|(column, domain)| row.get(*column).is_none_or(|value| domain.allows(value)))
        }
    }

    /// Applies the domains that have shrunk after `version`.
    pub fn filter(&self, bindings: &mut Bindings, version: usize) {
        for (column, variable) in bindings.variables.iter().enumerate() {
            if let Some(domain) = self.get(*variable).filter(|domain| domain.version > version) {
                bindings.rows.retain(|row| domain.allows(&row[column]));
            }
        }
    }

    /// Narrows the domains to what `bindings`, which have been filtered, still hold.
    pub fn learn(&mut self, bindings: &Bindings, name_count: usize) {
        for (column, &variable) in bindings.variables.iter().enumerate() {
            if bindings.rows.iter().next().is_some_and(|row| row[column].name().is_none()) {
                continue;
            }
            let (mut names, mut size) = (FixedBitSet::with_capacity(name_count), 0);
            let mut all_names = true;
            for row in bindings.rows.iter() {
                match row[column] {
                    Value::Name(name) => size += usize::from(!names.put(name.index())),
                    _ => all_names = false,
                }
            }
            if all_names && self.get(variable).is_none_or(|known| size < known.size) {
                self.version += 1;
                self.allowed.resize_with(self.allowed.len().max(variable.0 + 1), || None);
                self.allowed[variable.0] = Some(Domain { names, size, version: self.version });
            }
        }
    }
}
