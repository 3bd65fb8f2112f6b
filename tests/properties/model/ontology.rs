//! DL-Lite axioms over a small fixed vocabulary, and their Turtle.

use std::fmt;

use itertools::Itertools;

use super::Name;
use crate::common::PREFIXES;

pub const CLASSES: [Name; 4] = ["A", "B", "C", "D"];
pub const ROLES: [Name; 3] = ["p", "r", "s"];
pub const MEASURES: [Name; 2] = ["speed", "gpsSpeed"];
pub const INDIVIDUALS: [Name; 5] = ["I1", "I2", "I3", "I4", "I5"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Role {
    pub name: Name,
    pub is_inverse: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concept {
    Thing,
    Class(Name),
    Exists(Role, Box<Concept>),
    Both(Box<Concept>, Box<Concept>),
}

#[derive(Clone, Debug)]
pub enum Axiom {
    SubClass(Name, Concept),
    EquivalentClasses(Name, Name),
    /// Whatever has this role is of that concept, written with a restriction on the left.
    Having(Role, Concept),
    Domain(Name, Concept),
    Range(Name, Concept),
    SubProperty(Role, Role),
    Inverses(Name, Name),
    Symmetric(Name),
    Reflexive(Name),
    Disjoint(Name, Name),
    Functional(Role),
    Irreflexive(Name),
    Asymmetric(Name),
}

impl Role {
    pub fn named(name: Name) -> Self {
        Self { name, is_inverse: false }
    }

    pub fn inverse(self) -> Self {
        Self { is_inverse: !self.is_inverse, ..self }
    }
}

pub fn turtle(axioms: &[Axiom]) -> String {
    let declare = |names: &[Name], kind| names.iter().map(|name| format!(":{name} a owl:{kind} .")).join(" ");
    let declarations = [
        declare(&CLASSES, "Class"),
        declare(&ROLES, "ObjectProperty"),
        declare(&MEASURES, "DatatypeProperty"),
        declare(&["pos", "hasGeo", "heading", "centreLine"], "DatatypeProperty"),
        declare(&["Lane"], "Class"),
        declare(&["connect"], "ObjectProperty"),
    ];
    format!("{PREFIXES}{}\n{}\n", declarations.join("\n"), axioms.iter().join("\n"))
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.name;
        if self.is_inverse { write!(f, "[ owl:inverseOf :{name} ]") } else { write!(f, ":{name}") }
    }
}

impl fmt::Display for Concept {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Thing => write!(f, "owl:Thing"),
            Self::Class(name) => write!(f, ":{name}"),
            Self::Exists(role, filler) => {
                write!(f, "[ a owl:Restriction ; owl:onProperty {role} ; owl:someValuesFrom {filler} ]")
            }
            Self::Both(left, right) => write!(f, "[ a owl:Class ; owl:intersectionOf ( {left} {right} ) ]"),
        }
    }
}

impl fmt::Display for Axiom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SubClass(class, concept) => write!(f, ":{class} rdfs:subClassOf {concept} ."),
            Self::EquivalentClasses(left, right) => write!(f, ":{left} owl:equivalentClass :{right} ."),
            Self::Having(role, concept) => {
                write!(f, "{} rdfs:subClassOf {concept} .", Concept::Exists(*role, Concept::Thing.into()))
            }
            Self::Domain(property, concept) => write!(f, ":{property} rdfs:domain {concept} ."),
            Self::Range(property, concept) => write!(f, ":{property} rdfs:range {concept} ."),
            Self::SubProperty(narrow, wide) => write!(f, "{narrow} rdfs:subPropertyOf {wide} ."),
            Self::Inverses(left, right) => write!(f, ":{left} owl:inverseOf :{right} ."),
            Self::Symmetric(role) => write!(f, ":{role} a owl:SymmetricProperty ."),
            Self::Reflexive(role) => write!(f, ":{role} a owl:ReflexiveProperty ."),
            Self::Disjoint(left, right) => write!(f, ":{left} owl:disjointWith :{right} ."),
            Self::Functional(Role { name, is_inverse }) => {
                write!(f, ":{name} a owl:{}FunctionalProperty .", if *is_inverse { "Inverse" } else { "" })
            }
            Self::Irreflexive(role) => write!(f, ":{role} a owl:IrreflexiveProperty ."),
            Self::Asymmetric(role) => write!(f, ":{role} a owl:AsymmetricProperty ."),
        }
    }
}
