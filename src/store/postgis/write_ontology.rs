//! An ontology as it was written, and what it says about individuals.

use itertools::Itertools;
use postgres::Client;

use crate::diagnostic::Result;
use crate::model::{Batch, Kind};
use crate::ontology::{Document, Syntax};

/// Gives whether it is new.
pub fn store_ontology(client: &mut Client, document: &Document, assertions: &Batch) -> Result<bool> {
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
