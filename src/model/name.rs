//! Interned names.

use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::partition::shard_of;

/// An IRI or a plain word, as an index into [`Names`]. Text is a plain word too, which is why
/// `"I1"` and `I1` agree.
///
/// `Ord` follows the order of loading. It serves look-ups, and must never show in an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name(pub u32);

#[derive(Clone, Default)]
pub struct Names {
    entries: Vec<Entry>,
    index: HashTable<Name>,
    /// The entries that are to be used again.
    free: Vec<Name>,
}

#[derive(Clone)]
struct Entry {
    text: Arc<str>,
    local_start: u32,
    shard: u16,
    is_iri: bool,
}

/// Whatever keeps names from one tick to the next. A live process frees the names that nothing holds and gives
/// their numbers to new ones, so a holder that is missed would take one road user for another.
///
/// Each implementation takes its struct apart without `..`. A new field then does not compile until its names are
/// visited, or it is marked as having none.
pub trait HoldsNames {
    fn each_name(&self, visit: &mut dyn FnMut(Name));
}

impl<T: HoldsNames> HoldsNames for Option<T> {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        self.iter().for_each(|held| held.each_name(visit));
    }
}

impl Name {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Names {
    pub fn word(&mut self, text: &str) -> Name {
        self.intern(text, false)
    }

    pub fn iri(&mut self, text: &str) -> Name {
        self.intern(text, true)
    }

    pub fn intern(&mut self, text: &str, is_iri: bool) -> Name {
        if let Some(name) = self.find(text, is_iri) {
            return name;
        }
        let name = self.free.pop().unwrap_or(Name(self.entries.len() as u32));
        let local_start = if is_iri { (text.len() - local_name(text).len()) as u32 } else { 0 };
        let shard = shard_of(&text[local_start as usize..]);
        let entry = Entry { text: text.into(), local_start, shard, is_iri };
        match self.entries.get_mut(name.index()) {
            Some(freed) => *freed = entry,
            None => self.entries.push(entry),
        }
        self.index.insert_unique(hash(text), name, |known| hash(&self.entries[known.index()].text));
        name
    }

    pub fn find(&self, text: &str, is_iri: bool) -> Option<Name> {
        let same = |name: &Name| self.is_iri(*name) == is_iri && self.text(*name) == text;
        self.index.find(hash(text), same).copied()
    }

    #[inline]
    pub fn text(&self, name: Name) -> &str {
        &self.entries[name.index()].text
    }

    /// The last part of an IRI, or the whole of a word.
    #[inline]
    pub fn local(&self, name: Name) -> &str {
        let entry = &self.entries[name.index()];
        &entry.text[entry.local_start as usize..]
    }

    #[inline]
    pub(super) fn shard(&self, name: Name) -> u16 {
        self.entries[name.index()].shard
    }

    pub fn is_iri(&self, name: Name) -> bool {
        self.entries[name.index()].is_iri
    }

    /// Frees the other names, which nothing may hold any more.
    pub fn retain(&mut self, is_held: impl Fn(Name) -> bool) {
        let nothing: Arc<str> = "".into();
        for name in self.index.extract_if(|name| !is_held(*name)) {
            self.entries[name.index()] =
                Entry { text: nothing.clone(), local_start: 0, shard: 0, is_iri: false };
            self.free.push(name);
        }
        self.free.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// How many are in use.
    pub fn count(&self) -> usize {
        self.index.len()
    }

    /// Every index is below it.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Sorts as `compare` orders, mostly without following a pointer to a text.
    pub fn sort(&self, names: &mut [Name]) {
        let key = |name: Name| {
            let (text, mut start) = (self.local(name).as_bytes(), [0; 12]);
            start.iter_mut().zip(text).for_each(|(place, byte)| *place = *byte);
            start.iter().fold(0, |key, byte| key << 8 | u128::from(*byte)) << 32 | u128::from(name.0)
        };
        let mut keys: Vec<u128> = names.iter().copied().map(key).collect();
        keys.sort_unstable();
        for ties in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1) {
            ties.sort_unstable_by(|a, b| self.compare(Name(*a as u32), Name(*b as u32)));
        }
        names.iter_mut().zip(keys).for_each(|(name, key)| *name = Name(key as u32));
    }

    /// Alphabetical order, which does not depend on the order of loading.
    pub fn compare(&self, a: Name, b: Name) -> Ordering {
        let key = |name| (self.local(name), self.text(name), self.is_iri(name));
        if a == b { Ordering::Equal } else { key(a).cmp(&key(b)) }
    }
}

fn hash(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

/// What follows an IRI's `#`, else its last `/` or `:`; all of it if that is empty.
pub fn local_name(iri: &str) -> &str {
    let parts = iri.rsplit_once('#').or_else(|| iri.rsplit_once('/')).or_else(|| iri.rsplit_once(':'));
    parts.map(|(_, local)| local).filter(|local| !local.is_empty()).unwrap_or(iri)
}
