//! Values that can be sent to another process. Each process numbers names in its own way, so a
//! message carries their texts.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Fact, HashMap, Name, Names, Predicate, Revision, Segment, Time, Value};

pub trait Portable: Serialize + DeserializeOwned {
    /// Replaces each name in the value.
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name);
}

/// A value that holds no names, and so is sent unchanged.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plain<T>(pub T);

/// Numbers the names in `body` from 0, and gives the text of each, with whether it is an IRI.
pub fn detach<'n>(body: &mut impl Portable, names: &'n Names) -> Vec<(&'n str, bool)> {
    let (mut numbers, mut texts) = (HashMap::default(), Vec::new());
    body.rename(&mut |name| {
        *numbers.entry(name).or_insert_with(|| {
            texts.push((names.text(name), names.is_iri(name)));
            Name(texts.len() as u32 - 1)
        })
    });
    texts
}

/// The reverse of `detach`.
pub fn attach(body: &mut impl Portable, texts: &[(&str, bool)], names: &mut Names) {
    let own: Vec<Name> = texts.iter().map(|(text, is_iri)| names.intern(text, *is_iri)).collect();
    body.rename(&mut |name| own[name.index()]);
}

impl<T: Serialize + DeserializeOwned> Portable for Plain<T> {
    fn rename(&mut self, _: &mut impl FnMut(Name) -> Name) {}
}

impl Portable for Time {
    fn rename(&mut self, _: &mut impl FnMut(Name) -> Name) {}
}

impl Portable for Name {
    #[inline]
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        *self = new(*self);
    }
}

impl Portable for Value {
    #[inline]
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        Value::rename(self, new);
    }
}

impl Portable for Predicate {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.name.rename(new);
    }
}

impl Portable for Fact {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.predicate.rename(new);
        self.subject.rename(new);
        self.value.rename(new);
    }
}

impl Portable for Revision {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.owner.rename(new);
    }
}

impl Portable for Segment {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        Segment::rename(self, new);
    }
}

impl<T: Portable> Portable for Vec<T> {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.iter_mut().for_each(|element| element.rename(new));
    }
}

impl<A: Portable, B: Portable> Portable for (A, B) {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.0.rename(new);
        self.1.rename(new);
    }
}
