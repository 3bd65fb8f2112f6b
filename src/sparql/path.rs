//! Property paths. A repetition is a recursive rule.

use spargebra::algebra::PropertyPathExpression as Path;
use spargebra::term::TermPattern;

use super::branch::{Binding, Branch};
use super::lowering::{Lowering, atom};
use crate::diagnostic::Result;
use crate::ontology::{OWL_THING, RDF_TYPE};

impl Lowering<'_> {
    pub fn path_pattern(
        &mut self,
        subject: &TermPattern,
        path: &Path,
        object: &TermPattern,
    ) -> Result<Vec<Branch>> {
        let mut bound = Branch::default();
        let from = self.end(subject, self.end_kind(path, true), &mut bound)?;
        let to = self.end(object, self.end_kind(path, false), &mut bound)?;
        let branches = self.path(path, &from, &to)?;
        self.join(vec![bound], branches)
    }

    fn end_kind(&self, path: &Path, is_start: bool) -> Option<crate::plan::TermKind> {
        match path {
            Path::NamedNode(_) | Path::NegatedPropertySet(_) if is_start => {
                Some(crate::plan::TermKind::Resource)
            }
            Path::NamedNode(property) => self.value_kind(property.as_str()),
            Path::NegatedPropertySet(_) => None,
            Path::Reverse(inner) => self.end_kind(inner, !is_start),
            Path::Sequence(first, second) => self.end_kind(if is_start { first } else { second }, is_start),
            Path::Alternative(a, b) => {
                self.end_kind(a, is_start).filter(|kind| self.end_kind(b, is_start) == Some(*kind))
            }
            Path::OneOrMore(inner) => self.end_kind(inner, is_start),
            // A path of no steps ends where it starts.
            Path::ZeroOrMore(inner) | Path::ZeroOrOne(inner) => {
                self.end_kind(inner, true).filter(|kind| self.end_kind(inner, false) == Some(*kind))
            }
        }
    }

    fn path(&mut self, path: &Path, from: &str, to: &str) -> Result<Vec<Branch>> {
        self.nested(|own| match path {
            Path::NamedNode(property) => Ok(own
                .edges(property.as_str(), from, to)?
                .into_iter()
                .map(|literals| Branch { literals, ..Branch::default() })
                .collect()),
            Path::Reverse(inner) => own.path(inner, to, from),
            Path::Sequence(first, second) => {
                let (middle, branch) = own.intermediate();
                let (first, second) = (own.path(first, from, &middle)?, own.path(second, &middle, to)?);
                let both = own.join(first, second)?;
                own.join(vec![branch], both)
            }
            Path::Alternative(a, b) => {
                let sides = vec![own.path(a, from, to)?, own.path(b, from, to)?];
                Ok(own.alternatives(sides))
            }
            Path::NegatedPropertySet(excluded) => {
                let (property, branch) = own.intermediate();
                let branch = branch.with(own.any_triple(from, &property, to));
                let spelt = |iri: &str| if iri == RDF_TYPE { format!("<{iri}>") } else { own.iri(iri) };
                Ok(vec![excluded.iter().fold(branch, |branch, iri| {
                    branch.with(format!("{property} != {}", spelt(iri.as_str())))
                })])
            }
            Path::OneOrMore(inner) => own.repeated(inner, [from, to], false, true),
            Path::ZeroOrMore(inner) => own.repeated(inner, [from, to], true, true),
            Path::ZeroOrOne(inner) => own.repeated(inner, [from, to], true, false),
        })
    }

    /// A variable for a node on the way, and a branch that keeps it if solutions are counted.
    fn intermediate(&mut self) -> (String, Branch) {
        let (term, mut branch) = (self.fresh(), Branch::default());
        self.may_repeat = true;
        if self.is_counting {
            branch.bindings.insert(self.hidden(), Binding::certain(term.clone(), None));
        }
        (term, branch)
    }

    fn repeated(
        &mut self,
        inner: &Path,
        ends: [&str; 2],
        may_stay: bool,
        may_go_on: bool,
    ) -> Result<Vec<Branch>> {
        let (before, [a, b, c]) = (self.may_repeat, ["?a", "?b", "?c"].map(String::from));
        let (steps, step, reach) = (self.path(inner, &a, &b)?, self.helper(), self.helper());
        self.may_repeat = before;
        // The search starts from an end that is a constant, if there is one.
        let is_constant = |term: &str| !term.starts_with('?');
        let is_backward = is_constant(ends[1]) && !is_constant(ends[0]);
        let ([origin, target], pair) = if is_backward {
            ([ends[1], ends[0]], [b.clone(), a.clone()])
        } else {
            (ends, [a.clone(), b.clone()])
        };
        steps.iter().for_each(|branch| self.define(&step, &pair, &branch.literals));
        if steps.is_empty() {
            self.define(&step, &["0".into(), "0".into()], &["1 = 0".into()]);
        }
        let start = if is_constant(origin) { origin.into() } else { a.clone() };
        self.define(&reach, &[start.clone(), b.clone()], &[atom(&step, &[start.clone(), b.clone()])]);
        if may_go_on {
            self.define(
                &reach,
                &[a.clone(), c.clone()],
                &[atom(&reach, &[a.clone(), b.clone()]), atom(&step, &[b, c])],
            );
        }
        if may_stay {
            let node = Vec::from_iter((!is_constant(origin)).then(|| format!("<{OWL_THING}>({a})")));
            self.define(&reach, &[start.clone(), start], &node);
        }
        Ok(vec![Branch::default().with(atom(&reach, &[origin.into(), target.into()]))])
    }
}
