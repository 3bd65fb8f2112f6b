//! Facts, and the case that a property is checked on.

use std::fmt;

use itertools::Itertools;

use super::{Axiom, Name, Query, Row, Time, Value, seconds};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Static,
    At(Time),
    During(Time, Time),
    Forecast { at: Time, issued: Time },
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub predicate: Name,
    pub arguments: Row,
    pub when: When,
}

#[derive(Clone, Debug)]
pub struct Scene {
    pub axioms: Vec<Axiom>,
    pub facts: Vec<Fact>,
    /// What the facts were made from and the engine has to find: the lanes driven, and their middles.
    pub truth: Vec<Fact>,
}

/// Loading costs more than asking, so one scene gets many queries.
#[derive(Clone, Debug)]
pub struct Case {
    pub scene: Scene,
    pub queries: Vec<Query>,
}

impl When {
    /// When a recorded fact starts. Static facts and forecasts are not recorded.
    pub fn start(self) -> Option<Time> {
        match self {
            Self::At(start) | Self::During(start, _) => Some(start),
            Self::Static | Self::Forecast { .. } => None,
        }
    }
}

impl Fact {
    pub fn member(individual: Name, class: Name) -> Self {
        Self { predicate: class, arguments: vec![Value::Name(individual)], when: When::Static }
    }

    pub fn about(subject: Name, property: Name, value: Value, when: When) -> Self {
        Self { predicate: property, arguments: vec![Value::Name(subject), value], when }
    }
}

impl Scene {
    pub fn new(axioms: Vec<Axiom>, facts: Vec<Fact>) -> Self {
        Self { axioms, facts, truth: Vec::new() }
    }

    /// The first and the last start of a recorded fact.
    pub fn extent(&self) -> Option<(Time, Time)> {
        self.facts.iter().filter_map(|fact| fact.when.start()).minmax().into_option()
    }
}

impl Case {
    pub fn shift(&mut self, by: Time) {
        self.map_times(|time| time + by);
    }

    pub fn round_times(&mut self, step: Time) {
        self.map_times(|time| (time + step / 2).div_euclid(step) * step);
    }

    pub fn map_times(&mut self, map: impl Fn(Time) -> Time) {
        for fact in &mut self.scene.facts {
            fact.when = match fact.when {
                When::Static => When::Static,
                When::At(time) => When::At(map(time)),
                When::During(start, end) => When::During(map(start), map(end)),
                When::Forecast { at, issued } => When::Forecast { at: map(at), issued: map(issued) },
            };
        }
        self.queries.iter_mut().for_each(|query| query.at = query.at.map(&map));
    }
}

pub fn facts_file(facts: &[Fact]) -> String {
    format!("{}\n", facts.iter().join("\n"))
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}({})", self.predicate, self.arguments.iter().join(", "))?;
        match self.when {
            When::Static => Ok(()),
            When::At(time) => write!(f, " @ {}", seconds(time)),
            When::During(start, end) => write!(f, " @ [{}, {}]", seconds(start), seconds(end)),
            When::Forecast { at, issued } => write!(f, " @ {} issued {}", seconds(at), seconds(issued)),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "--- ontology\n{}", self.scene.axioms.iter().join("\n"))?;
        write!(f, "--- data\n{}", facts_file(&self.scene.facts))?;
        for query in &self.queries {
            writeln!(f, "--- query{}\n{query}", query.flags())?;
        }
        Ok(())
    }
}
