//! Writes ontologies and facts in one transaction.

use indicatif::ProgressBar;
use itertools::Itertools;
use postgres::Client;

use super::catalog::crs_named;
use super::dictionary::{Dictionary, store_names};
use super::presence::Presence;
use super::read::Reader;
use super::{Database, write_blocks, write_rows};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Fact, HashMap, Interval, Kind, Name, Names, Predicate, Side};
use crate::ontology::{Document, Syntax, Vocabulary};
use crate::snapshot::Snapshot;

/// The junction or event that each revisable fact belongs to, and the rank of its revision.
pub type Owners = HashMap<Fact, (Name, i64)>;

/// What an ingest writes besides facts.
pub struct Delivery<'d> {
    /// `None` if nothing declares or needs one.
    pub crs: Option<Crs>,
    /// Each with its assertions.
    pub ontologies: Vec<(&'d Document, &'d Batch)>,
    /// The ids of the stored ontologies that these replace.
    pub replaced: Vec<i32>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Ingested {
    pub new_facts: usize,
    pub known_facts: usize,
    pub new_ontologies: usize,
}

/// What the writers of rows and of blocks share.
pub(super) struct Writing<'w> {
    pub commit: i64,
    pub srid: i32,
    pub owners: &'w Owners,
    pub name_ids: HashMap<Name, i32>,
    pub predicate_ids: HashMap<Predicate, i32>,
    pub progress: &'w ProgressBar,
}

/// One transaction, which begins with the first write. Unless it is finished, it is rolled back.
pub struct Ingestion<'d> {
    database: &'d mut Database,
    /// The number of this commit and the stored coordinate system, while it holds the lock.
    state: Option<(i64, Option<Crs>)>,
    report: Ingested,
    extent: Option<Interval>,
    has_changed: bool,
    presence: Presence,
}

impl<'d> Ingestion<'d> {
    pub fn new(database: &'d mut Database) -> Self {
        Self {
            presence: Presence::default(),
            database,
            state: None,
            report: Ingested::default(),
            extent: None,
            has_changed: false,
        }
    }

    pub fn write(
        &mut self,
        facts: &Snapshot,
        owners: &Owners,
        (vocabulary, names): (&Vocabulary, &mut Names),
        progress: &ProgressBar,
    ) -> Result<()> {
        let ((commit, crs), client) = (self.begin()?, &mut self.database.client);
        let total = facts.tables.values().map(|table| table.len()).sum::<usize>();
        progress.set_length(total as u64);
        let individuals = individuals(facts)
            .chain(owners.values().map(|(owner, _)| *owner))
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let name_ids = store_names(client, &individuals, true, names)?;
        let writing = Writing {
            commit,
            srid: srid_of(crs),
            owners,
            name_ids,
            predicate_ids: store_predicates(client, facts, names)?,
            progress,
        };
        let (new_rows, has_changed) = write_rows::write(client, facts, &writing)?;
        let mut reader = Reader {
            client,
            dictionary: &mut Dictionary::default(),
            vocabulary,
            names,
            interrupt: &|| Ok(()),
        };
        let new = new_rows + write_blocks::write(&mut reader, facts, &writing, &mut self.presence)?;
        self.report.new_facts += new;
        self.report.known_facts += total - new;
        self.has_changed |= has_changed || new > 0;
        self.extent = self.extent.into_iter().chain(facts.extent).reduce(Interval::hull);
        Ok(())
    }

    pub fn finish(mut self, Delivery { crs, ontologies, replaced }: Delivery) -> Result<Ingested> {
        let ((commit, stored_crs), client) = (self.begin()?, &mut self.database.client);
        self.presence.write(client)?;
        match (stored_crs, crs) {
            (Some(stored), Some(given)) if stored != given => {
                return Err(Diagnostic::new(format!(
                    "the database now has {stored} coordinates, and these facts have {given} ones"
                )));
            }
            (None, Some(given)) => {
                client.execute(
                    "UPDATE wayside.state SET crs = $1 FROM wayside.define_views($2)",
                    &[&given.to_string(), &srid_of(crs)],
                )?;
                // Geometries were written before the last file had its say on the coordinate system.
                client.execute("UPDATE wayside.fact SET geom = ST_SetSRID(geom, $1) WHERE commit = $2 AND ST_SRID(geom) <> $1", &[&srid_of(crs), &commit])?;
                self.has_changed = true;
            }
            _ => {}
        }
        self.has_changed |=
            client.execute("DELETE FROM wayside.ontology WHERE id = ANY($1)", &[&replaced])? > 0;
        for (document, assertions) in ontologies {
            self.report.new_ontologies += usize::from(store_ontology(client, document, assertions)?);
        }
        if self.has_changed || self.report.new_ontologies > 0 {
            let (first, last) = self.extent.map(|extent| (extent.start.0, extent.end.0)).unzip();
            let advance = "UPDATE wayside.state SET commit = commit + 1, first_us = least(first_us, $1), last_us = greatest(last_us, $2)";
            client.execute(advance, &[&first, &last])?;
            client.batch_execute("COMMIT")?;
            self.state = None;
        }
        Ok(std::mem::take(&mut self.report))
    }

    fn begin(&mut self) -> Result<(i64, Option<Crs>)> {
        if let Some(state) = self.state {
            return Ok(state);
        }
        let Database { server, client, .. } = self.database;
        server.set_up(client)?;
        client.batch_execute("BEGIN")?;
        let state = client.query_one("SELECT commit + 1, crs FROM wayside.state FOR UPDATE", &[])?;
        Ok(*self.state.insert((state.get(0), crs_named(state.get(1)))))
    }
}

impl Drop for Ingestion<'_> {
    fn drop(&mut self) {
        if self.state.is_some() {
            // If this fails the connection is gone, and the transaction with it.
            let _ = self.database.client.batch_execute("ROLLBACK");
        }
    }
}

fn srid_of(crs: Option<Crs>) -> i32 {
    if crs == Some(Crs::Wgs84) { 4326 } else { 0 }
}

/// Gives whether it is new.
fn store_ontology(client: &mut Client, document: &Document, assertions: &Batch) -> Result<bool> {
    const INSERT: &str = "INSERT INTO wayside.ontology (origin, base, syntax, content) SELECT $1, $2, $3, $4
                          WHERE NOT EXISTS (SELECT FROM wayside.ontology WHERE content = $4) RETURNING id";
    const ASSERT: &str = "INSERT INTO wayside.assertion (ontology, predicate, subject, object, number, flag, wkt)
                          SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::float8[], $6::bool[], $7::text[])";
    let syntax = Syntax::NAMED.iter().find(|(_, syntax)| *syntax == document.syntax).map(|(name, _)| *name);
    let Some(row) = client.query_opt(INSERT, &[&document.origin, &document.base, &syntax, &document.text])?
    else {
        return Ok(false);
    };
    let local = |name| assertions.names.local(name);
    let (predicates, subjects, objects, numbers, flags, wkts): (
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
    ) = assertions
        .facts
        .iter()
        .map(|fact| {
            let flag = fact.value.flag().filter(|_| fact.predicate.kind == Kind::Property);
            (
                local(fact.predicate.name),
                local(fact.subject),
                fact.value.name().map(local),
                fact.value.number(),
                flag,
                fact.value.wkt(),
            )
        })
        .multiunzip();
    client.execute(
        ASSERT,
        &[&row.get::<_, i32>(0), &predicates, &subjects, &objects, &numbers, &flags, &wkts],
    )?;
    Ok(true)
}

/// With repeats.
fn individuals(facts: &Snapshot) -> impl Iterator<Item = Name> {
    facts.tables.values().flat_map(|table| {
        let in_rows = table
            .lasting
            .iter()
            .chain(&table.forecasts)
            .flat_map(|fact| [Some(fact.subject), fact.value.name()])
            .flatten();
        in_rows.chain(
            [Side::Subject, Side::Object].into_iter().flat_map(|side| table.seen(side).keys().copied()),
        )
    })
}

fn store_predicates(client: &mut Client, facts: &Snapshot, names: &Names) -> Result<HashMap<Predicate, i32>> {
    const STORE: &str = "
        INSERT INTO wayside.predicate AS p (name, is_class, is_timed, has_instants) VALUES ($1, $2, $3, $4)
        ON CONFLICT (name, is_class) DO UPDATE SET is_timed = p.is_timed OR $3, has_instants = p.has_instants OR $4 RETURNING id";
    let name_ids = store_names(
        client,
        &facts.tables.keys().map(|predicate| predicate.name).unique().collect_vec(),
        false,
        names,
    )?;
    let statement = client.prepare(STORE)?;
    let store = |(predicate, table): (&Predicate, &std::sync::Arc<crate::snapshot::Table>)| {
        let row = client.query_one(
            &statement,
            &[
                &name_ids[&predicate.name],
                &(predicate.kind == Kind::Class),
                &table.is_timed,
                &table.has_instants,
            ],
        )?;
        Ok((*predicate, row.get(0)))
    };
    facts.tables.iter().map(store).collect()
}
