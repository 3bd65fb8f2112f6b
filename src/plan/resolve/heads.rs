//! Which rules a name means.
//!
//! Most heads are shared by all the files of a query, and rules with one such head are a union. The others are a
//! bundled file's own. A user's rule, class or property of the same name hides those from the user and leaves them
//! as they are for the bundled rules, so that adding one to the library changes no query.

use crate::model::HashMap;
use crate::syntax::Rule;

/// The bundled file whose own the head is, or nothing for a shared head; and the head's name.
pub type HeadKey<'a> = (&'a str, &'a str);

pub struct Heads<'a> {
    all: &'a [Rule],
    by_key: HashMap<HeadKey<'a>, Vec<&'a Rule>>,
}

impl<'a> Heads<'a> {
    pub fn new(all: &'a [Rule]) -> Self {
        let mut by_key: HashMap<HeadKey, Vec<&Rule>> = HashMap::default();
        all.iter().for_each(|rule| by_key.entry(rule.key()).or_default().push(rule));
        Self { all, by_key }
    }

    pub fn rules(&self, key: HeadKey<'a>) -> &[&'a Rule] {
        &self.by_key[&key]
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.all.iter().map(|rule| rule.name.as_str())
    }

    /// The shared head of that name, or else the last one that is a file's own.
    pub fn named(&self, word: &str) -> Option<HeadKey<'a>> {
        self.last(word, |rule| !rule.is_scoped).or_else(|| self.last(word, |_| true))
    }

    /// The head that `word` means in the body of `user`. `is_known` says whether it names something else too.
    pub fn meant_by(&self, user: &Rule, word: &str, is_known: bool) -> Option<HeadKey<'a>> {
        let shared = || self.last(word, |rule| !rule.is_scoped);
        if user.bundled_in.is_none() {
            return shared().or_else(|| self.named(word).filter(|_| !is_known));
        }
        let is_in_lib = |rule: &Rule| rule.bundled_in.as_ref().is_some_and(|file| file.starts_with("lib/"));
        self.last(word, |rule| rule.bundled_in == user.bundled_in)
            .or_else(|| self.last(word, is_in_lib))
            .or_else(shared)
            .or_else(|| self.named(word).filter(|_| !is_known))
    }

    fn last(&self, word: &str, fits: impl Fn(&Rule) -> bool) -> Option<HeadKey<'a>> {
        self.all.iter().rfind(|rule| rule.name == word && fits(rule)).map(Rule::key)
    }
}
