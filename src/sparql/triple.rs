//! Triple patterns as atoms, with their windows.

use itertools::Itertools;
use spargebra::term::{Literal, NamedNodePattern, TermPattern, TriplePattern};

use super::branch::{Binding, Branch};
use super::lowering::{Lowering, atom};
use super::unsupported;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Kind, Name, Predicate};
use crate::ontology::{
    Concept, LABEL, OWL_THING, RDF_TYPE, RDF_VALUE, Role, Usage, is_reserved, name_of_iri,
};
use crate::plan::{Members, TermKind};
use crate::syntax::in_quotes;

impl Lowering<'_> {
    pub fn resource(&self, iri: &str) -> Binding {
        Binding::certain(self.iri(iri), Some(TermKind::Resource))
    }

    pub fn constant(&mut self, literal: &Literal) -> Result<Binding> {
        Ok(Binding::certain(self.literal(literal)?, Some(TermKind::Literal)))
    }

    /// The term for one end of a pattern. A variable goes into the bindings of `branch`.
    pub fn end(
        &mut self,
        written: &TermPattern,
        kind: Option<TermKind>,
        branch: &mut Branch,
    ) -> Result<String> {
        let name = match written {
            TermPattern::NamedNode(node) => return Ok(self.iri(node.as_str())),
            TermPattern::Literal(literal) => return self.literal(literal),
            TermPattern::Variable(variable) => variable.as_str().to_owned(),
            TermPattern::BlankNode(node) => format!("#{node}"),
            TermPattern::Triple(_) => return Err(unsupported("a triple as a term")),
        };
        let term = self.variable(&name);
        let is_blank = matches!(written, TermPattern::BlankNode(_));
        self.may_repeat |= is_blank;
        if !is_blank || self.is_counting {
            branch.bindings.entry(name).or_insert(Binding::certain(term.clone(), kind));
        }
        Ok(term)
    }

    pub fn triple_pattern(
        &mut self,
        TriplePattern { subject, predicate, object }: &TriplePattern,
    ) -> Result<Vec<Branch>> {
        let mut bound = Branch::default();
        let from = self.end(subject, Some(TermKind::Resource), &mut bound)?;
        let bodies = match (predicate, object) {
            (NamedNodePattern::NamedNode(property), TermPattern::NamedNode(class))
                if property.as_str() == RDF_TYPE =>
            {
                Vec::from_iter(self.member(class.as_str(), &from)?)
            }
            (NamedNodePattern::NamedNode(property), _) => {
                let to = self.end(object, self.value_kind(property.as_str()), &mut bound)?;
                self.edges(property.as_str(), &from, &to)?
            }
            (NamedNodePattern::Variable(variable), _) => {
                let property = self.end(&variable.clone().into(), Some(TermKind::Resource), &mut bound)?;
                let to = self.end(object, None, &mut bound)?;
                vec![vec![self.any_triple(&from, &property, &to)]]
            }
        };
        Ok(bodies.into_iter().map(|literals| Branch { literals, ..bound.clone() }).collect())
    }

    /// The class or property of this IRI, if the ontology or the data has it.
    pub fn known(&self, iri: &str, usage: Usage) -> Option<Name> {
        let vocabulary = &self.ontology.vocabulary;
        match name_of_iri(iri) {
            (iri, true) => self.names.find(&iri, true).filter(|name| vocabulary.is(*name, usage)),
            (word, false) => vocabulary.meanings(&word, usage, self.names).into_iter().exactly_one().ok(),
        }
    }

    /// A bare name is text or an individual, and only its property can tell which.
    pub fn value_kind(&self, property: &str) -> Option<TermKind> {
        let notes = self.known(property, Usage::Property).map(|name| self.ontology.vocabulary.notes_on(name));
        match notes {
            _ if property == RDF_TYPE => Some(TermKind::Resource),
            Some(notes) if notes.takes_names => Some(TermKind::Resource),
            Some(notes) if notes.takes_literals || notes.has_text && !notes.has_individuals => {
                Some(TermKind::Literal)
            }
            _ => None,
        }
    }

    fn warn_of_unknown(&mut self, iri: &str) {
        self.warn(Diagnostic::new(format!(
            "neither the ontology nor the data has <{iri}>, so it matches nothing"
        )));
    }

    fn member(&mut self, class: &str, member: &str) -> Result<Option<Vec<String>>> {
        if class == OWL_THING {
            return Ok(Some(vec![format!("<{OWL_THING}>({member})")]));
        } else if is_reserved(class) {
            return Err(schema(class));
        }
        let found =
            self.known(class, Usage::Class).map(|name| self.fact(Predicate::class(name), &[member.into()]));
        found.is_none().then(|| self.warn_of_unknown(class));
        Ok(found)
    }

    /// The bodies under which a property leads from one term to another.
    pub fn edges(&mut self, property: &str, from: &str, to: &str) -> Result<Vec<Vec<String>>> {
        if property == RDF_TYPE {
            let head = self.helper();
            self.define_all(&head, &[Kind::Class], false);
            return Ok(vec![vec![atom(&head, &[from.into(), to.into()])]]);
        } else if is_reserved(property) && ![LABEL, RDF_VALUE].contains(&property) {
            return Err(schema(property));
        }
        let stated = self
            .known(property, Usage::Property)
            .map(|name| self.fact(Predicate::property(name), &[from.into(), to.into()]));
        let bodies = stated.into_iter().chain(self.spatial_edge(property, from, to)).collect_vec();
        if bodies.is_empty() {
            self.warn_of_unknown(property);
        }
        Ok(bodies)
    }

    pub fn any_triple(&mut self, from: &str, property: &str, to: &str) -> String {
        let head = self.helper();
        self.define_all(&head, &[Kind::Class, Kind::Property], true);
        atom(&head, &[from.into(), property.into(), to.into()])
    }

    /// One rule for each class or property that can have facts.
    fn define_all(&mut self, head: &str, kinds: &[Kind], has_predicate: bool) {
        let (vocabulary, names) = (&self.ontology.vocabulary, self.names);
        let has_facts = |predicate: &Predicate| {
            self.members(*predicate).tables.iter().any(|(own, _)| vocabulary.notes_on(own.name).has_facts)
        };
        let all = vocabulary
            .predicates()
            .filter(|predicate| kinds.contains(&predicate.kind) && names.text(predicate.name) != OWL_THING);
        let all = all
            .filter(has_facts)
            .sorted_by_key(|predicate| (names.text(predicate.name), predicate.kind == Kind::Class))
            .collect_vec();
        let [subject, object] = ["?s", "?o"].map(String::from);
        for predicate in &all {
            let (property, value, arguments) = match predicate.kind {
                Kind::Class => {
                    (format!("<{RDF_TYPE}>"), self.spelling(predicate.name), vec![subject.clone()])
                }
                Kind::Property => {
                    (self.spelling(predicate.name), object.clone(), vec![subject.clone(), object.clone()])
                }
            };
            let terms = [Some(subject.clone()), has_predicate.then_some(property), Some(value)]
                .into_iter()
                .flatten()
                .collect_vec();
            let body = self.fact(*predicate, &arguments);
            self.define(head, &terms, &body);
        }
        if all.is_empty() {
            self.define(head, &vec!["0".into(); 2 + usize::from(has_predicate)], &["1 = 0".into()]);
        }
    }

    fn members(&self, predicate: Predicate) -> Members {
        match predicate.kind {
            Kind::Class => Members::of_concepts(&[Concept::Class(predicate.name)], self.ontology),
            Kind::Property => Members::of_role(Role::forward(predicate.name), self.ontology),
        }
    }

    fn spelling(&self, name: Name) -> String {
        let text = self.names.text(name);
        if self.names.is_iri(name) { format!("<{text}>") } else { in_quotes(text) }
    }

    /// The atom on a class or a property, in the current window.
    pub fn fact(&mut self, predicate: Predicate, arguments: &[String]) -> Vec<String> {
        let plain = atom(&self.spelling(predicate.name), arguments);
        let Some(window) = self.window else { return vec![plain] };
        let end = window
            .step
            .filter(|step| Some(*step) != self.query.step())
            .map(|step| format!("bucket(now(), {step})"));
        let (range, anchor) =
            (window.range, end.as_ref().map(|end| format!(", at {end}")).unwrap_or_default());
        let notes = self
            .members(predicate)
            .tables
            .iter()
            .map(|(own, _)| self.ontology.vocabulary.notes_on(own.name))
            .collect_vec();
        let (has_instants, is_stream) =
            (notes.iter().any(|own| own.has_instants), notes.iter().any(|own| own.pulse.is_some()));
        if is_stream || !has_instants {
            return vec![format!("{plain}[{range}, half_open{anchor}]")];
        }
        // An observation's triples are static too, and a static fact is an item at a window's start.
        let time = self.fresh();
        vec![
            format!("{plain}[{range}{anchor}] @ {time}"),
            format!("{time} > {} - {range}", end.as_deref().unwrap_or("now()")),
        ]
    }
}

fn schema(iri: &str) -> Diagnostic {
    unsupported(&format!("matching <{iri}>"))
        .hint("axioms, lists and annotations but rdfs:label are no facts; answers follow the axioms anyway")
}
