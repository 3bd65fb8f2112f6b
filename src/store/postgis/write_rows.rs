//! Static facts, interval facts and forecasts, one row each.

use itertools::Itertools;
use postgres::Client;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::types::Type;

use super::WriterCache;
use super::ingest::Writing;
use super::revisions::supersede;
use crate::diagnostic::Result;
use crate::model::{Validity, Value};
use crate::snapshot::Snapshot;

const COLUMNS: &str = "predicate, subject, validity, start_us, end_us, issued_us, object, number, flag, instant_us, wkt, owner, revision";
const TYPES: [Type; 13] = [
    Type::INT4,
    Type::INT4,
    Type::TEXT,
    Type::INT8,
    Type::INT8,
    Type::INT8,
    Type::INT4,
    Type::FLOAT8,
    Type::BOOL,
    Type::INT8,
    Type::TEXT,
    Type::INT4,
    Type::INT8,
];
/// Part of the stored format: a change would let every stored fact in once more.
const DIGEST: &str =
    "sha256(convert_to(ROW(predicate, subject, validity, CASE WHEN validity <> 'since' THEN start_us END,
    end_us, issued_us, object, encode(float8send(number + 0), 'hex'), flag, instant_us, wkt)::text, 'UTF8'))";

/// Gives how many facts were new, and whether a stored one changed.
pub fn write(
    client: &mut Client,
    facts: &Snapshot,
    writing: &Writing,
    known: &mut WriterCache,
) -> Result<(usize, bool)> {
    let rows = facts.tables.values().flat_map(|table| table.rows());
    let rows = rows.filter(|fact| writing.owners.contains_key(fact) || known.is_news(fact)).collect_vec();
    if rows.is_empty() {
        return Ok((0, false));
    }
    // It lasts as long as the connection, since making one for each commit would bloat the system's catalogs.
    client.batch_execute(&format!(
        "CREATE TEMPORARY TABLE IF NOT EXISTS arriving AS SELECT {COLUMNS} FROM wayside.fact LIMIT 0; TRUNCATE arriving"
    ))?;
    let mut copy =
        BinaryCopyInWriter::new(client.copy_in("COPY arriving FROM STDIN (FORMAT binary)")?, &TYPES);
    for fact in rows {
        let (validity, start, end) = match fact.validity {
            Validity::Always => ("always", None, None),
            Validity::Since(start) => ("since", Some(start.0), None),
            Validity::Forecast { at, .. } => ("forecast", Some(at.0), Some(at.0)),
            Validity::During(_) | Validity::At(_) => {
                ("during", Some(fact.validity.span().start.0), Some(fact.validity.span().end.0))
            }
        };
        let (number, instant) = match fact.value {
            Value::Instant(instant) => (None, Some(instant.0)),
            _ => (fact.value.number(), None),
        };
        let (predicate, subject) = (known.predicate_ids[&fact.predicate].0, known.name_ids[&fact.subject]);
        let (issued, object) = (
            fact.validity.issued().map(|issued| issued.0),
            fact.value.name().map(|name| known.name_ids[&name]),
        );
        let (owner, revision) =
            writing.owners.get(fact).map(|(owner, rank)| (known.name_ids[owner], *rank)).unzip();
        copy.write(&[
            &predicate,
            &subject,
            &validity,
            &start,
            &end,
            &issued,
            &object,
            &number,
            &fact.value.flag(),
            &instant,
            &fact.value.wkt(),
            &owner,
            &revision,
        ])?;
    }
    writing.progress.inc(copy.finish()?);
    // A fact that also comes without an owner is never superseded.
    let insert = format!(
        "WITH written AS (
             INSERT INTO wayside.fact AS known (commit, digest, geom, {COLUMNS})
             SELECT DISTINCT ON (2) $1::bigint, {DIGEST}, ST_GeomFromText(wkt, $2), {COLUMNS} FROM arriving ORDER BY 2, start_us
             ON CONFLICT (digest) DO UPDATE SET
                 start_us = least(known.start_us, excluded.start_us),
                 commit = CASE WHEN excluded.start_us < known.start_us THEN excluded.commit ELSE known.commit END,
                 owner = CASE WHEN excluded.owner IS NOT NULL THEN known.owner END,
                 revision = greatest(known.revision, excluded.revision)
             WHERE excluded.start_us < known.start_us
                OR known.owner IS NOT NULL AND (excluded.owner IS NULL OR excluded.revision > known.revision)
             RETURNING commit)
         SELECT count(*) FILTER (WHERE commit = $1), bool_or(commit <> $1) FROM written"
    );
    let written = client.query_one(&insert, &[&writing.commit, &writing.srid])?;
    let owners = writing.owners.values().map(|(owner, _)| known.name_ids[owner]).unique().collect_vec();
    let (outdated, has_superseded) = supersede(client, &owners, writing.commit)?;
    Ok((
        (written.get::<_, i64>(0) as usize).saturating_sub(outdated),
        has_superseded || written.get::<_, Option<bool>>(1) == Some(true),
    ))
}
