//! Writes ontologies and facts in one transaction.

use indicatif::ProgressBar;
use itertools::Itertools;
use postgres::Transaction;

use super::catalog::crs_named;
use super::dictionary::{Dictionary, store_names};
use super::read::Reader;
use super::{Database, write_blocks, write_rows};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, HashMap, Kind, Name, Names, Predicate, Side};
use crate::ontology::{Document, Syntax, Vocabulary};
use crate::snapshot::Snapshot;

/// All that one ingest writes.
pub struct Delivery<'d> {
    pub facts: &'d Snapshot,
    /// `None` if nothing declares or needs one.
    pub crs: Option<Crs>,
    /// Each with its assertions.
    pub ontologies: Vec<(&'d Document, &'d Batch)>,
    /// The ids of the stored ontologies that these replace.
    pub replaced: Vec<i32>,
    pub vocabulary: &'d Vocabulary,
    pub names: &'d mut Names,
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
    pub name_ids: HashMap<Name, i32>,
    pub predicate_ids: HashMap<Predicate, i32>,
    pub progress: &'w ProgressBar,
}

impl Database {
    pub fn ingest(&mut self, delivery: Delivery, progress: &ProgressBar) -> Result<Ingested> {
        self.server.set_up(&mut self.client)?;
        let Delivery { facts, crs, ontologies, replaced, vocabulary, names } = delivery;
        let mut transaction = self.client.transaction()?;
        let state = transaction.query_one("SELECT commit + 1, crs FROM wayside.state FOR UPDATE", &[])?;
        let stored_crs = crs_named(state.get(1));
        let srid = if crs.or(stored_crs) == Some(Crs::Wgs84) { 4326 } else { 0 };
        match (stored_crs, crs) {
            (Some(stored), Some(given)) if stored != given => {
                return Err(Diagnostic::new(format!(
                    "the database now has {stored} coordinates, and these facts have {given} ones"
                )));
            }
            (None, Some(given)) => {
                _ = transaction.execute(
                    "UPDATE wayside.state SET crs = $1 FROM wayside.define_views($2)",
                    &[&given.to_string(), &srid],
                )?
            }
            _ => {}
        }
        let removed = transaction.execute("DELETE FROM wayside.ontology WHERE id = ANY($1)", &[&replaced])?;
        let mut report = Ingested::default();
        for (document, assertions) in ontologies {
            report.new_ontologies += usize::from(store_ontology(&mut transaction, document, assertions)?);
        }
        let total = facts.tables.values().map(|table| table.len()).sum::<usize>();
        progress.set_length(total as u64);
        let writing = Writing {
            commit: state.get(0),
            srid,
            name_ids: store_names(&mut transaction, &individuals(facts), true, names)?,
            predicate_ids: store_predicates(&mut transaction, facts, names)?,
            progress,
        };
        let mut reader = Reader {
            client: &mut transaction,
            dictionary: &mut Dictionary::default(),
            vocabulary,
            names,
            interrupt: &|| Ok(()),
        };
        report.new_facts = write_rows::write(reader.client, facts, &writing)?
            + write_blocks::write(&mut reader, facts, &writing)?;
        report.known_facts = total - report.new_facts;
        if report.new_facts + report.new_ontologies + removed as usize > 0
            || stored_crs.is_none() && crs.is_some()
        {
            let (first, last) = facts.extent.map(|extent| (extent.start.0, extent.end.0)).unzip();
            let advance = "UPDATE wayside.state SET commit = commit + 1, first_us = least(first_us, $1), last_us = greatest(last_us, $2)";
            transaction.execute(advance, &[&first, &last])?;
            transaction.commit()?;
        }
        Ok(report)
    }
}

/// Gives whether it is new.
fn store_ontology(transaction: &mut Transaction, document: &Document, assertions: &Batch) -> Result<bool> {
    const INSERT: &str = "INSERT INTO wayside.ontology (origin, base, syntax, content) SELECT $1, $2, $3, $4
                          WHERE NOT EXISTS (SELECT FROM wayside.ontology WHERE content = $4) RETURNING id";
    const ASSERT: &str = "INSERT INTO wayside.assertion (ontology, predicate, subject, object, number, flag, wkt)
                          SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::float8[], $6::bool[], $7::text[])";
    let syntax = Syntax::NAMED.iter().find(|(_, syntax)| *syntax == document.syntax).map(|(name, _)| *name);
    let Some(row) =
        transaction.query_opt(INSERT, &[&document.origin, &document.base, &syntax, &document.text])?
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
    transaction.execute(
        ASSERT,
        &[&row.get::<_, i32>(0), &predicates, &subjects, &objects, &numbers, &flags, &wkts],
    )?;
    Ok(true)
}

fn individuals(facts: &Snapshot) -> Vec<Name> {
    let in_tables = facts.tables.values().flat_map(|table| {
        let in_rows = table
            .lasting
            .iter()
            .chain(&table.forecasts)
            .flat_map(|fact| [Some(fact.subject), fact.value.name()])
            .flatten();
        in_rows.chain(
            [Side::Subject, Side::Object].into_iter().flat_map(|side| table.seen(side).keys().copied()),
        )
    });
    in_tables.sorted_unstable().dedup().collect()
}

fn store_predicates(
    transaction: &mut Transaction,
    facts: &Snapshot,
    names: &Names,
) -> Result<HashMap<Predicate, i32>> {
    const STORE: &str = "
        INSERT INTO wayside.predicate AS p (name, is_class, is_timed, has_instants) VALUES ($1, $2, $3, $4)
        ON CONFLICT (name, is_class) DO UPDATE SET is_timed = p.is_timed OR $3, has_instants = p.has_instants OR $4 RETURNING id";
    let name_ids = store_names(
        transaction,
        &facts.tables.keys().map(|predicate| predicate.name).unique().collect_vec(),
        false,
        names,
    )?;
    let statement = transaction.prepare(STORE)?;
    let store = |(predicate, table): (&Predicate, &std::sync::Arc<crate::snapshot::Table>)| {
        let row = transaction.query_one(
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
