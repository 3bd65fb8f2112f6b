//! What a database knows besides its facts.

use super::Database;
use super::connection::schema_version;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Interval, Kind, Time};
use crate::ontology::{Document, Syntax};

#[derive(Default)]
pub struct Catalog {
    pub commit: i64,
    pub crs: Option<Crs>,
    pub extent: Option<Interval>,
    pub ontologies: Vec<StoredOntology>,
    pub predicates: Vec<StoredPredicate>,
    /// The IRIs that facts are about. Plain names are fetched with the facts that hold them.
    pub individuals: Vec<String>,
}

pub struct StoredOntology {
    pub id: i32,
    pub document: Document,
}

pub struct StoredPredicate {
    pub id: i32,
    pub text: String,
    pub is_iri: bool,
    pub kind: Kind,
    pub is_timed: bool,
    pub has_instants: bool,
}

pub(super) fn crs_named(name: Option<&str>) -> Option<Crs> {
    [Crs::Wgs84, Crs::Local].into_iter().find(|crs| Some(crs.to_string().as_str()) == name)
}

impl Database {
    pub fn last_commit(&mut self) -> Result<i64> {
        Ok(self
            .client
            .query_typed("SELECT commit FROM wayside.state", &[])?
            .first()
            .map_or(0, |row| row.get(0)))
    }

    /// `None` where nothing has been ingested.
    pub fn catalog(&mut self) -> Result<Option<Catalog>> {
        if schema_version(&mut self.client)?.is_none() {
            return Ok(None);
        }
        let state = self.client.query_one("SELECT commit, crs, first_us, last_us FROM wayside.state", &[])?;
        let extent = Option::zip(state.get(2), state.get(3))
            .map(|(first, last)| Interval::new(Time(first), Time(last)));
        let ontology = |row: postgres::Row| {
            let syntax = Syntax::NAMED.iter().find(|(name, _)| *name == row.get::<_, &str>(3));
            let (_, syntax) = syntax.ok_or_else(|| {
                Diagnostic::new("a stored ontology has an unknown syntax").hint("upgrade Wayside")
            })?;
            Ok(StoredOntology {
                id: row.get(0),
                document: Document::parse(row.get(1), row.get(2), *syntax, row.get(4))?,
            })
        };
        let ontologies = self
            .client
            .query("SELECT id, origin, base, syntax, content FROM wayside.ontology ORDER BY id", &[])?;
        let predicate = |row: postgres::Row| StoredPredicate {
            id: row.get(0),
            text: row.get(1),
            is_iri: row.get(2),
            kind: if row.get(3) { Kind::Class } else { Kind::Property },
            is_timed: row.get(4),
            has_instants: row.get(5),
        };
        let predicates = "SELECT p.id, n.text, n.is_iri, p.is_class, p.is_timed, p.has_instants
                          FROM wayside.predicate p JOIN wayside.name n ON n.id = p.name";
        let individuals =
            self.client.query("SELECT text FROM wayside.name WHERE is_iri AND is_individual", &[])?;
        Ok(Some(Catalog {
            commit: state.get(0),
            crs: crs_named(state.get(1)),
            extent,
            ontologies: ontologies.into_iter().map(ontology).collect::<Result<_>>()?,
            predicates: self.client.query(predicates, &[])?.into_iter().map(predicate).collect(),
            individuals: individuals.into_iter().map(|row| row.get(0)).collect(),
        }))
    }
}
