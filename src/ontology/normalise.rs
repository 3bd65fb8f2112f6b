//! Keeps of one axiom all that DL-Lite can say. Whatever is added follows from the axiom.

use itertools::Itertools;

use super::assertions::{add_member, add_triple, value};
use super::axioms::Axiom;
use super::expression::{Expression, Property, Quantifier};
use super::graph::Graph;
use super::rdf::{Document, Term};
use super::tbox::{Concept, Constraint, Role, TBox};
use super::{Ontology, Trait, Usage, ValueRule, Vocabulary};
use crate::model::{Batch, Names, Side, Validity};

pub struct Normaliser<'n, 'a> {
    document: &'a Document,
    graph: &'n Graph<'a>,
    tbox: &'n mut TBox,
    value_rules: &'n mut Vec<ValueRule>,
    vocabulary: &'n mut Vocabulary,
    names: &'n mut Names,
    batch: &'n mut Batch,
    text: &'n str,
    kept: bool,
    lost: bool,
}

impl<'n, 'a> Normaliser<'n, 'a> {
    pub fn new(
        document: &'a Document,
        graph: &'n Graph<'a>,
        Ontology { tbox, value_rules, vocabulary, .. }: &'n mut Ontology,
        names: &'n mut Names,
        batch: &'n mut Batch,
        text: &'n str,
    ) -> Self {
        Self { document, graph, tbox, value_rules, vocabulary, names, batch, text, kept: false, lost: false }
    }

    /// Whether anything was kept, and whether anything was lost.
    pub fn outcome(&self) -> (bool, bool) {
        (self.kept, self.lost)
    }

    pub fn add(&mut self, axiom: &Axiom<'a>) {
        self.lost |= self.try_add(axiom).is_none();
    }

    fn try_add(&mut self, axiom: &Axiom<'a>) -> Option<()> {
        match axiom {
            Axiom::SubClass(sub, sup) => self.include(sub, sup),
            Axiom::Equivalent(a, b) => {
                self.include(a, b);
                self.include(b, a);
            }
            Axiom::Disjoint(classes) => self.separate(classes),
            Axiom::Domain(property, class) => {
                let domain = Concept::Some(self.role(*property)?);
                self.imply(domain, class);
            }
            Axiom::SubProperty(sub, sup) | Axiom::SameProperty(sub, sup) => {
                let (sub, sup) = (self.role(*sub)?, self.role(*sup)?);
                self.tbox.include_role(sub, sup);
                if matches!(axiom, Axiom::SameProperty(..)) {
                    self.tbox.include_role(sup, sub);
                }
            }
            Axiom::DisjointProperties(properties) => {
                let roles: Vec<Role> =
                    properties.iter().map(|property| self.role(*property)).collect::<Option<_>>()?;
                roles
                    .into_iter()
                    .array_combinations()
                    .for_each(|[a, b]| self.forbid(Constraint::DisjointRoles(a, b)));
            }
            Axiom::Functional(property) => {
                let role = self.role(*property)?;
                self.forbid(Constraint::Functional(role));
            }
            Axiom::Irreflexive(property) => {
                let role = self.role(*property)?;
                self.forbid(Constraint::Irreflexive(role));
            }
            Axiom::Reflexive(property) => {
                let role = self.role(*property)?;
                self.tbox.make_reflexive(role);
            }
            Axiom::Member(member, class) => self.assert(member, class),
            Axiom::Unsupported => return None,
        }
        Some(())
    }

    fn role(&mut self, property: Property) -> Option<Role> {
        Some(Role { property: self.names.iri(property.term.iri()?), side: property.side })
    }

    fn include(&mut self, sub: &Expression<'a>, sup: &Expression<'a>) {
        match (sub, sup) {
            (_, Expression::Thing | Expression::Datatype(_)) => {}
            (Expression::Or(parts), _) => parts.iter().for_each(|part| self.include(part, sup)),
            (Expression::OneOf(members), _) => members.iter().for_each(|member| self.assert(member, sup)),
            (Expression::And(parts), Expression::Nothing) if parts.len() == 2 => self.separate(parts),
            _ if let Some(conditions) = self.with_values(sub) => {
                // A class of its own stands for the conditions.
                let own = Concept::Class(self.names.word(&sub.to_string()));
                self.value_rules.push(ValueRule { conditions, consequence: Trait::Member(own) });
                self.imply(own, sup);
            }
            _ => self.basic_parts(sub).into_iter().for_each(|concept| self.imply(concept, sup)),
        }
    }

    /// The conditions of a `value` restriction, or of an intersection of such restrictions and named classes.
    fn with_values(&mut self, class: &Expression<'a>) -> Option<Vec<Trait>> {
        let parts = if let Expression::And(parts) = class { &parts[..] } else { std::slice::from_ref(class) };
        parts.iter().find(|part| matches!(part, Expression::HasValue(..)))?;
        let condition = |part: &Expression<'a>| match part {
            Expression::Class(iri) => Some(Trait::Member(Concept::Class(self.names.iri(iri)))),
            Expression::HasValue(property, wanted) => self.value_trait(*property, wanted),
            _ => None,
        };
        parts.iter().map(condition).collect()
    }

    fn value_trait(&mut self, property: Property, wanted: &Term) -> Option<Trait> {
        let mut wanted = value(self.document, self.batch, wanted).ok()??;
        wanted.rename(|name| self.names.intern(self.batch.names.text(name), self.batch.names.is_iri(name)));
        wanted
            .name()
            .into_iter()
            .for_each(|name| self.vocabulary.declare(name, Usage::Individual, self.names));
        Some(Trait::Value(self.role(property)?, wanted))
    }

    /// The basic concepts that are certainly within `class`.
    fn basic_parts(&mut self, class: &Expression<'a>) -> Vec<Concept> {
        let concept = match class {
            Expression::Nothing => return Vec::new(),
            Expression::Or(parts) => return parts.iter().flat_map(|part| self.basic_parts(part)).collect(),
            Expression::And(parts) if parts.len() == 1 => return self.basic_parts(&parts[0]),
            Expression::Class(iri) => Some(Concept::Class(self.names.iri(iri))),
            Expression::Thing => Some(Concept::Thing),
            Expression::Restriction(property, Quantifier::Some | Quantifier::Min(1), filler)
                if self.fills_always(*property, filler) =>
            {
                self.role(*property).map(Concept::Some)
            }
            _ => None,
        };
        self.lost |= concept.is_none();
        Vec::from_iter(concept)
    }

    /// Whether every value of the property is declared to be a `filler` anyway.
    fn fills_always(&self, property: Property<'a>, filler: &Expression<'a>) -> bool {
        let keyword = if property.side == Side::Subject { "rdfs:range" } else { "rdfs:domain" };
        *filler == Expression::Thing
            || *filler != Expression::Unknown
                && self
                    .graph
                    .objects(property.term, keyword)
                    .any(|range| Expression::read(self.graph, range) == *filler)
    }

    fn imply(&mut self, concept: Concept, class: &Expression<'a>) {
        self.lost |= self.try_imply(concept, class).is_none();
    }

    /// `None` if some of `class` could not be kept.
    fn try_imply(&mut self, concept: Concept, class: &Expression<'a>) -> Option<()> {
        match class {
            Expression::Thing
            | Expression::Datatype(_)
            | Expression::Restriction(_, Quantifier::Min(0), _) => {}
            Expression::Nothing => self.forbid(Constraint::Disjoint(concept, concept)),
            Expression::Class(iri) => {
                self.tbox.include(concept, Concept::Class(self.names.iri(iri)));
                self.kept = true;
            }
            Expression::And(parts) => parts.iter().for_each(|part| self.imply(concept, part)),
            Expression::Or(parts) if parts.len() == 1 => self.imply(concept, &parts[0]),
            Expression::Not(other) => {
                self.basic_parts(other)
                    .into_iter()
                    .for_each(|other| self.forbid(Constraint::Disjoint(concept, other)));
            }
            Expression::Restriction(property, quantifier, filler) => {
                self.restrict(concept, *property, *quantifier, filler)?
            }
            // An implied individual has no name to give the value to.
            Expression::HasValue(property, wanted) if !matches!(concept, Concept::Filler(_)) => {
                self.generate(concept, *property, &Expression::Thing);
                let consequence = self.value_trait(*property, wanted)?;
                self.value_rules.push(ValueRule { conditions: vec![Trait::Member(concept)], consequence });
            }
            Expression::HasValue(property, _) | Expression::HasSelf(property) => {
                self.generate(concept, *property, &Expression::Thing);
                return None;
            }
            Expression::Or(_) | Expression::OneOf(_) | Expression::Unknown => return None,
        }
        Some(())
    }

    fn restrict(
        &mut self,
        concept: Concept,
        property: Property<'a>,
        quantifier: Quantifier,
        filler: &Expression<'a>,
    ) -> Option<()> {
        let role = self.role(property)?;
        let is_unqualified = self.fills_always(property, filler);
        match quantifier {
            Quantifier::Max(0) | Quantifier::Exactly(0) if is_unqualified => {
                self.forbid(Constraint::Disjoint(concept, Concept::Some(role)))
            }
            Quantifier::Some | Quantifier::Min(1) => self.generate(concept, property, filler)?,
            Quantifier::Min(2..) | Quantifier::Exactly(1..) => {
                self.generate(concept, property, filler);
                return None;
            }
            Quantifier::Only if is_unqualified => {}
            Quantifier::Only if concept == Concept::Thing => {
                self.imply(Concept::Some(role.inverse()), filler)
            }
            Quantifier::Max(1) if concept == Concept::Thing && is_unqualified => {
                self.forbid(Constraint::Functional(role))
            }
            _ => return None,
        }
        Some(())
    }

    fn generate(&mut self, concept: Concept, property: Property<'a>, filler: &Expression<'a>) -> Option<()> {
        let role = self.role(property)?;
        let generator = self.tbox.generate(concept, role, self.graph.is_data_property(property.term));
        self.kept = true;
        self.try_imply(Concept::Filler(generator), filler)
    }

    fn separate(&mut self, classes: &[Expression<'a>]) {
        let parts = classes.iter().map(|class| self.basic_parts(class)).collect_vec();
        for [left, right] in parts.iter().array_combinations() {
            left.iter().cartesian_product(right).for_each(|(a, b)| self.forbid(Constraint::Disjoint(*a, *b)));
        }
    }

    fn forbid(&mut self, constraint: Constraint) {
        self.tbox.constrain(constraint, self.text);
        self.kept = true;
    }

    fn assert(&mut self, member: &'a Term, class: &Expression<'a>) {
        match class {
            Expression::And(parts) => return parts.iter().for_each(|part| self.assert(member, part)),
            Expression::Class(iri) => {
                let class = self.batch.names.iri(iri);
                add_member(self.batch, class, member);
            }
            Expression::HasValue(Property { term: property @ Term::Iri(_), side }, value) => {
                let (subject, object) =
                    if *side == Side::Subject { (member, *value) } else { (*value, member) };
                self.lost |=
                    add_triple(self.document, self.batch, [subject, property, object], Validity::Always)
                        .is_err();
            }
            _ => {
                // A class of its own for this one member carries the expression.
                let label = format!("{class} of {member}");
                let (in_batch, in_tbox) = (self.batch.names.word(&label), self.names.word(&label));
                add_member(self.batch, in_batch, member);
                return self.imply(Concept::Class(in_tbox), class);
            }
        }
        self.kept = true;
    }
}
