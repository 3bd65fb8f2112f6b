//! Which of a cluster's processes a name or a value belongs to.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::{Name, Names, Value};

/// One process among `count`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partition {
    pub rank: usize,
    pub count: usize,
}

/// The shard of a name. Only the local part is hashed, so that a word and the IRI that it stands
/// for go to the same process.
pub fn shard_of(local: &str) -> u16 {
    FixedState::with_seed(1).hash_one(local) as u16
}

impl Partition {
    /// A fingerprint that is equal on builds that hash names and values alike and have the same byte order.
    pub fn hash_probe() -> [u64; 3] {
        let state = FixedState::with_seed(1);
        [
            state.hash_one("a name that is longer than one word"),
            state.hash_one(Value::Number(0.1)),
            1u64.to_be(),
        ]
    }

    pub fn is_first(self) -> bool {
        self.rank == 0
    }

    #[inline]
    fn of_shard(self, shard: u16) -> usize {
        (usize::from(shard) * self.count) >> u16::BITS
    }

    #[inline]
    pub fn home_of(self, name: Name, names: &Names) -> usize {
        self.of_shard(names.shard(name))
    }

    #[inline]
    pub fn home_of_value(self, value: &Value, names: &Names) -> usize {
        match value {
            Value::Name(name) => self.home_of(*name, names),
            _ => self.of_shard(FixedState::with_seed(1).hash_one(value) as u16),
        }
    }

    #[inline]
    pub fn has(self, name: Name, names: &Names) -> bool {
        self.home_of(name, names) == self.rank
    }

    #[inline]
    pub fn has_value(self, value: &Value, names: &Names) -> bool {
        self.home_of_value(value, names) == self.rank
    }

    pub fn has_word(self, word: &str) -> bool {
        self.of_shard(shard_of(word)) == self.rank
    }
}
