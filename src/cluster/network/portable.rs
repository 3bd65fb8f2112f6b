//! Values that can be sent to another process. Each process numbers names in its own way, so a
//! message carries their texts.

use serde::{Deserialize, Serialize};

use crate::eval::Rows;
use crate::kb::Resolved;
use crate::model::{Fact, HashMap, Name, Names, Predicate, Segment, Time};

pub trait Portable {
    /// Replaces each name in the value.
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name);
}

/// A value that holds no names, and so is sent unchanged.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plain<T>(pub T);

/// A value on its way, with its names numbered from 0.
#[derive(Serialize, Deserialize)]
pub struct Packed<T> {
    /// The text of each name, and whether it is an IRI. `None` if the value stays in its process.
    texts: Option<Vec<(Box<str>, bool)>>,
    body: T,
}

impl<T: Portable> Packed<T> {
    pub fn new(mut body: T, names: &Names) -> Self {
        let (mut numbers, mut texts) = (HashMap::default(), Vec::new());
        body.rename(&mut |name| {
            *numbers.entry(name).or_insert_with(|| {
                texts.push((names.text(name).into(), names.is_iri(name)));
                Name(texts.len() as u32 - 1)
            })
        });
        Self { texts: Some(texts), body }
    }

    pub fn for_self(body: T) -> Self {
        Self { texts: None, body }
    }

    pub fn open(mut self, names: &mut Names) -> T {
        if let Some(texts) = self.texts {
            let own: Vec<Name> = texts.iter().map(|(text, is_iri)| names.intern(text, *is_iri)).collect();
            self.body.rename(&mut |name| own[name.index()]);
        }
        self.body
    }
}

impl<T> Portable for Plain<T> {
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

impl Portable for Rows {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.values_mut().iter_mut().for_each(|value| value.rename(&mut *new));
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
        self.value.rename(&mut *new);
    }
}

impl Portable for Resolved {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.facts.rename(new);
        self.parts.rename(new);
        self.revisions.iter_mut().for_each(|revision| revision.owner.rename(new));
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
