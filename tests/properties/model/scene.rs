//! Facts, and the case that a property is checked on.

use std::fmt;

use itertools::Itertools;

use super::{Axiom, Name, Query, Row, Time, seconds};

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

impl Scene {
    /// The first and the last start of a recorded fact.
    pub fn extent(&self) -> Option<(Time, Time)> {
        self.facts.iter().filter_map(|fact| fact.when.start()).minmax().into_option()
    }
}

impl Case {
    pub fn shift(&mut self, by: Time) {
        for fact in &mut self.scene.facts {
            fact.when = match fact.when {
                When::Static => When::Static,
                When::At(time) => When::At(time + by),
                When::During(start, end) => When::During(start + by, end + by),
                When::Forecast { at, issued } => When::Forecast { at: at + by, issued: issued + by },
            };
        }
        self.queries.iter_mut().for_each(|query| query.at = query.at.map(|at| at + by));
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
            let at = query.at.map(|at| format!(" --at {}", seconds(at))).unwrap_or_default();
            writeln!(f, "--- query{at}{}\n{query}", if query.as_known { " --as-known" } else { "" })?;
        }
        Ok(())
    }
}
