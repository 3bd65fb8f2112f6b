//! A graph pattern as a union of rule bodies, and the join of two such unions.

use std::collections::BTreeMap;

use crate::ontology::UNBOUND;
use crate::plan::TermKind;

/// The body of one rule, with the term that each SPARQL variable has in it. A variable without one is unbound.
#[derive(Clone, Default)]
pub struct Branch {
    pub literals: Vec<String>,
    pub bindings: BTreeMap<String, Binding>,
}

#[derive(Clone)]
pub struct Binding {
    /// A variable or a constant. One that may be unbound has a variable that nothing else joins by its name.
    pub term: String,
    pub may_be_unbound: bool,
    pub kind: Option<TermKind>,
}

/// The value that stands for an unbound variable.
pub fn unbound() -> String {
    format!("<{UNBOUND}>")
}

/// Whether the query cannot name it: it is a blank node, or only keeps equal solutions apart for an aggregate.
pub fn is_hidden(variable: &str) -> bool {
    variable.starts_with('#')
}

impl Binding {
    pub fn certain(term: String, kind: Option<TermKind>) -> Self {
        Self { term, may_be_unbound: false, kind }
    }
}

impl Branch {
    pub fn with(mut self, literal: String) -> Self {
        if !self.literals.contains(&literal) {
            self.literals.push(literal);
        }
        self
    }

    pub fn terms(&self) -> Vec<String> {
        self.bindings.values().map(|binding| binding.term.clone()).collect()
    }

    pub fn term_of(&self, variable: &str) -> String {
        self.bindings.get(variable).map_or_else(unbound, |binding| binding.term.clone())
    }

    /// The compatible solutions of both. An unbound variable is compatible with anything, which takes a branch of its own.
    pub fn join(&self, other: &Self) -> Vec<Self> {
        let mut joined = vec![other.literals.iter().cloned().fold(self.clone(), Self::with)];
        for (variable, b) in &other.bindings {
            // Each case is some conditions, and the binding that results.
            let cases = match self.bindings.get(variable) {
                None => vec![(Vec::new(), b.clone())],
                Some(a) if a.term == b.term => {
                    vec![(Vec::new(), Binding { kind: a.kind.or(b.kind), ..a.clone() })]
                }
                Some(a) => {
                    let both = Binding {
                        term: a.term.clone(),
                        may_be_unbound: a.may_be_unbound && b.may_be_unbound,
                        kind: a.kind.or(b.kind),
                    };
                    let only = |absent: &Binding, present: &Binding| {
                        let tests = vec![
                            format!("{} = {}", absent.term, unbound()),
                            format!("{} != {}", present.term, unbound()),
                        ];
                        absent
                            .may_be_unbound
                            .then(|| (tests, Binding { may_be_unbound: false, ..present.clone() }))
                    };
                    [Some((vec![format!("{} = {}", a.term, b.term)], both)), only(a, b), only(b, a)]
                        .into_iter()
                        .flatten()
                        .collect()
                }
            };
            let refine = |(branch, (tests, binding)): (&Self, &(Vec<String>, Binding))| {
                let mut branch = tests.iter().cloned().fold(branch.clone(), Self::with);
                branch.bindings.insert(variable.clone(), binding.clone());
                branch
            };
            joined = itertools::iproduct!(&joined, &cases).map(refine).take(MAX_BRANCHES + 1).collect();
        }
        joined
    }
}

/// Of one join.
pub const MAX_BRANCHES: usize = 256;
