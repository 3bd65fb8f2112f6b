//! The rules so far, their names, and RDF terms as the rules write them.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::tz::TimeZone;
use spargebra::term::Literal;

use super::Sparql;
use super::branch::{Binding, Branch, MAX_BRANCHES};
use super::text::Window;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{HashMap, Names, Value, number_text};
use crate::ontology::{Ontology, Usage, name_of_iri, value_of};
use crate::syntax::in_quotes;

const MAX_RULES: usize = 5000;
const MAX_DEPTH: usize = 150;
/// A join of unions with more branches than this names each union first.
const INLINED: usize = 8;

pub struct Lowering<'a> {
    pub query: &'a Sparql,
    pub ontology: &'a Ontology,
    pub names: &'a Names,
    zone: Option<&'a TimeZone>,
    /// The window that triple patterns are in.
    pub window: Option<&'a Window>,
    /// Whether an aggregate above will count the solutions, so that equal ones must stay apart.
    pub is_counting: bool,
    /// Whether SPARQL might give a solution twice.
    pub may_repeat: bool,
    rules: Vec<String>,
    warnings: Vec<Diagnostic>,
    /// For SPARQL's variables whose names the rules cannot have.
    renamed: HashMap<String, String>,
    counts: [usize; 2],
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(
        query: &'a Sparql,
        ontology: &'a Ontology,
        names: &'a Names,
        zone: Option<&'a TimeZone>,
    ) -> Self {
        let (window, is_counting, may_repeat, rules, warnings, renamed, counts, depth) = Default::default();
        Self {
            query,
            ontology,
            names,
            zone,
            window,
            is_counting,
            may_repeat,
            rules,
            warnings,
            renamed,
            counts,
            depth,
        }
    }

    pub fn finish(self) -> (String, Vec<Diagnostic>) {
        (self.rules.join("\n"), self.warnings)
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Runs `work` one level deeper.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH || self.rules.len() > MAX_RULES {
            return Err(too_large());
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    pub fn fresh(&mut self) -> String {
        self.counts[0] += 1;
        format!("?_{}", self.counts[0])
    }

    /// A name for a variable that the query cannot see.
    pub fn hidden(&mut self) -> String {
        format!("#{}", self.fresh())
    }

    /// The rules' variable for one of SPARQL's. The parser gives its own ones long, random names.
    pub fn variable(&mut self, name: &str) -> String {
        if name.starts_with(char::is_alphabetic)
            && name.len() < 24
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            return format!("?{name}");
        }
        let fresh = self.renamed.get(name).cloned().unwrap_or_else(|| self.fresh());
        self.renamed.entry(name.into()).or_insert(fresh).clone()
    }

    pub fn helper(&mut self) -> String {
        self.counts[1] += 1;
        format!("{}_{}", self.query.goal, self.counts[1])
    }

    pub fn define(&mut self, head: &str, terms: &[String], body: &[String]) {
        let body = if body.is_empty() { "1 = 1".into() } else { body.join(", ") };
        self.rules.push(format!("{} : {body}", atom(head, terms)));
    }

    /// Defines `head` as the union of the branches, with these variables for its columns.
    pub fn define_union(&mut self, head: &str, variables: &[String], branches: &[Branch]) {
        let nothing = [Branch::default().with("1 = 0".into())];
        for branch in if branches.is_empty() { &nothing } else { branches } {
            self.define(
                head,
                &variables.iter().map(|variable| branch.term_of(variable)).collect_vec(),
                &branch.literals,
            );
        }
    }

    /// The union of the branches as one atom on a new head.
    pub fn named(&mut self, branches: &[Branch]) -> Branch {
        let variables =
            branches.iter().flat_map(|branch| branch.bindings.keys().cloned()).collect::<BTreeSet<_>>();
        let (head, variables) = (self.helper(), Vec::from_iter(variables));
        self.define_union(&head, &variables, branches);
        let mut named = Branch::default();
        for variable in variables {
            let own = || branches.iter().map(|branch| branch.bindings.get(&variable));
            let may_be_unbound = own().any(|binding| binding.is_none_or(|binding| binding.may_be_unbound));
            let kind = own().flatten().map(|binding| binding.kind).all_equal_value().ok().flatten();
            let term = if may_be_unbound { self.fresh() } else { self.variable(&variable) };
            named.bindings.insert(variable, Binding { term, may_be_unbound, kind });
        }
        let literal = atom(&head, &named.terms());
        named.with(literal)
    }

    pub fn join(&mut self, mut left: Vec<Branch>, mut right: Vec<Branch>) -> Result<Vec<Branch>> {
        if left.len().min(right.len()) > 0 && left.len() * right.len() > INLINED {
            for side in [&mut left, &mut right].into_iter().filter(|side| side.len() > 1) {
                *side = vec![self.named(side)];
            }
        }
        let joined = itertools::iproduct!(&left, &right).flat_map(|(a, b)| a.join(b)).collect_vec();
        if joined.len() > MAX_BRANCHES { Err(too_large()) } else { Ok(joined) }
    }

    pub fn iri(&self, iri: &str) -> String {
        match name_of_iri(iri) {
            (iri, true) => format!("<{iri}>"),
            (word, false) => in_quotes(&word),
        }
    }

    pub fn literal(&mut self, literal: &Literal) -> Result<String> {
        let mut names = Names::default();
        if literal.language().is_some() {
            self.warn(Diagnostic::new(format!(
                "language tags are not kept, so {literal} matches that text in any language"
            )));
        }
        let found = value_of(literal.value(), literal.datatype().as_str(), self.zone, &mut names)?;
        Ok(match found.map(|(value, _)| value) {
            Some(Value::Name(name)) => {
                let text = names.text(name);
                if let [iri] = self.ontology.vocabulary.iris(text, Usage::Individual)[..] {
                    let iri = self.names.text(iri);
                    self.warn(Diagnostic::new(format!(
                        "text is a name, so {literal} is the same as <{iri}>"
                    )));
                }
                in_quotes(text)
            }
            Some(Value::Number(number)) => number_text(number),
            Some(Value::Bool(flag)) => flag.to_string(),
            Some(Value::Instant(time)) => format!("start({time})"),
            shape => {
                shape.and_then(|shape| shape.wkt()).ok_or_else(|| super::unsupported("an empty geometry"))?
            }
        })
    }
}

pub fn atom(head: &str, terms: &[String]) -> String {
    format!("{head}({})", terms.join(", "))
}

fn too_large() -> Diagnostic {
    Diagnostic::new(format!(
        "the query is too large: the limits are {MAX_RULES} rules, {MAX_BRANCHES} cases of one join, and {MAX_DEPTH} levels"
    ))
}
