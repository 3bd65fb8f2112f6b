//! Static facts, interval facts and forecasts, one row each.

use postgres::Transaction;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::types::Type;

use super::ingest::Writing;
use crate::diagnostic::Result;
use crate::model::{Validity, Value};
use crate::snapshot::Snapshot;

const COLUMNS: &str =
    "predicate, subject, validity, start_us, end_us, issued_us, object, number, flag, instant_us, wkt";
const TYPES: [Type; 11] = [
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
];
/// Part of the stored format: a change would let every stored fact in once more.
const DIGEST: &str =
    "sha256(convert_to(ROW(predicate, subject, validity, CASE WHEN validity <> 'since' THEN start_us END,
    end_us, issued_us, object, encode(float8send(number + 0), 'hex'), flag, instant_us, wkt)::text, 'UTF8'))";

/// Gives how many facts were new.
pub fn write(transaction: &mut Transaction, facts: &Snapshot, writing: &Writing) -> Result<usize> {
    transaction.batch_execute(&format!(
        "CREATE TEMPORARY TABLE arriving ON COMMIT DROP AS SELECT {COLUMNS} FROM wayside.fact LIMIT 0"
    ))?;
    let mut copy =
        BinaryCopyInWriter::new(transaction.copy_in("COPY arriving FROM STDIN (FORMAT binary)")?, &TYPES);
    for fact in facts.tables.values().flat_map(|table| table.lasting.iter().chain(&table.forecasts)) {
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
        let (predicate, subject) = (writing.predicate_ids[&fact.predicate], writing.name_ids[&fact.subject]);
        let (issued, object) = (
            fact.validity.issued().map(|issued| issued.0),
            fact.value.name().map(|name| writing.name_ids[&name]),
        );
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
        ])?;
    }
    writing.progress.inc(copy.finish()?);
    let insert = format!(
        "INSERT INTO wayside.fact AS known (commit, digest, geom, {COLUMNS})
         SELECT DISTINCT ON (2) $1::bigint, {DIGEST}, ST_GeomFromText(wkt, $2), {COLUMNS} FROM arriving
         ON CONFLICT (digest) DO UPDATE SET start_us = excluded.start_us, commit = excluded.commit
         WHERE excluded.start_us < known.start_us"
    );
    Ok(transaction.execute(&insert, &[&writing.commit, &writing.srid])? as usize)
}
