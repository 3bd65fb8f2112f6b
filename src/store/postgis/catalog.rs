//! What a database knows besides its facts.

use super::Database;
use super::connection::schema_version;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Crs, Duration, Interval, Kind, Time};
use crate::ontology::{Document, Syntax};

/// The row of `wayside.state`, which says what each field is.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub commit: i64,
    pub crs: Option<Crs>,
    pub extent: Option<Interval>,
    pub redefined: i64,
    pub pruned: i64,
    pub reached: Option<Time>,
    pub retention: Option<Duration>,
}

#[derive(Default)]
pub struct Catalog {
    pub state: State,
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
    pub revised: i64,
    pub is_recorded: bool,
}

impl Database {
    /// A reader may not migrate, so it takes the row as JSON, in which newer columns can be missing.
    pub fn state(&mut self) -> Result<State> {
        let rows = self.client.query_typed("SELECT to_jsonb(state)::text FROM wayside.state", &[])?;
        let row: serde_json::Value =
            rows.first().and_then(|row| serde_json::from_str(row.get(0)).ok()).unwrap_or_default();
        let (commit, time) =
            (row["commit"].as_i64().unwrap_or(0), |column: &str| row[column].as_i64().map(Time));
        Ok(State {
            commit,
            crs: [Crs::Wgs84, Crs::Local].into_iter().find(|crs| row["crs"] == crs.to_string()),
            extent: time("first_us").zip(time("last_us")).map(|(first, last)| Interval::new(first, last)),
            redefined: row["redefined"].as_i64().unwrap_or(commit),
            pruned: row["pruned"].as_i64().unwrap_or(0),
            reached: time("reached_us").or(time("last_us")),
            retention: row["retention_us"].as_i64().map(Duration),
        })
    }

    pub fn predicates(&mut self) -> Result<Vec<StoredPredicate>> {
        const SELECT: &str = "
            SELECT p.id, n.text, n.is_iri, p.is_class, p.is_timed, p.has_instants,
                   coalesce((to_jsonb(p)->>'revised')::bigint, 0), coalesce((to_jsonb(p)->>'is_recorded')::bool, false)
            FROM wayside.predicate p JOIN wayside.name n ON n.id = p.name";
        let predicate = |row: postgres::Row| StoredPredicate {
            id: row.get(0),
            text: row.get(1),
            is_iri: row.get(2),
            kind: if row.get(3) { Kind::Class } else { Kind::Property },
            is_timed: row.get(4),
            has_instants: row.get(5),
            revised: row.get(6),
            is_recorded: row.get(7),
        };
        Ok(self.client.query_typed(SELECT, &[])?.into_iter().map(predicate).collect())
    }

    /// `None` where nothing has been ingested.
    pub fn catalog(&mut self) -> Result<Option<Catalog>> {
        if schema_version(&mut self.client)?.is_none() {
            return Ok(None);
        }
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
        let individuals =
            self.client.query("SELECT text FROM wayside.name WHERE is_iri AND is_individual", &[])?;
        Ok(Some(Catalog {
            state: self.state()?,
            ontologies: ontologies.into_iter().map(ontology).collect::<Result<_>>()?,
            predicates: self.predicates()?,
            individuals: individuals.into_iter().map(|row| row.get(0)).collect(),
        }))
    }
}
