//! A newer revision of a map or an event takes the place of the older ones, in whichever order they come.

use postgres::Client;

use crate::diagnostic::Result;

/// Static facts of older revisions go. Interval facts end where a newer revision starts.
const SUPERSEDE: &str = "
    WITH revision AS (
        SELECT owner, revision, min(start_us) AS start_us, bool_or(validity = 'always') AS has_static
        FROM wayside.fact WHERE owner = ANY($1) GROUP BY owner, revision),
    older AS (
        SELECT f.id, min(r.start_us) AS until, bool_or(r.has_static) AS is_restated
        FROM wayside.fact f JOIN revision r ON r.owner = f.owner AND r.revision > f.revision GROUP BY f.id),
    gone AS (
        DELETE FROM wayside.fact f USING older o
        WHERE f.id = o.id AND (f.validity = 'always' AND o.is_restated OR f.start_us >= o.until) RETURNING f.commit, f.predicate),
    cut AS (
        UPDATE wayside.fact f SET end_us = o.until FROM older o
        WHERE f.id = o.id AND f.start_us < o.until AND f.end_us > o.until RETURNING f.predicate),
    revised AS (
        UPDATE wayside.predicate SET revised = $2 WHERE id IN (SELECT predicate FROM gone WHERE commit <> $2 UNION SELECT predicate FROM cut))
    SELECT (SELECT count(*) FROM gone WHERE commit = $2), (SELECT count(*) FROM gone WHERE commit <> $2) + (SELECT count(*) FROM cut)";

/// Gives how many facts of this commit were out of date already, and whether anything else changed.
pub fn supersede(client: &mut Client, owners: &[i32], commit: i64) -> Result<(usize, bool)> {
    if owners.is_empty() {
        return Ok((0, false));
    }
    let counts = client.query_one(SUPERSEDE, &[&owners, &commit])?;
    Ok((counts.get::<_, i64>(0) as usize, counts.get::<_, i64>(1) > 0))
}
