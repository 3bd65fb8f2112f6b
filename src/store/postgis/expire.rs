//! Retention: a road user is forgotten with its last fact, and a subject that remains keeps the item in force.

use postgres::Client;

use super::read::second_of;
use crate::diagnostic::Result;
use crate::model::Time;

const SECONDS_A_DAY: i64 = 86_400;
const UNRECORDED: &str = "predicate NOT IN (SELECT id FROM wayside.predicate WHERE is_recorded)";

/// Removes what lies before `cut`, in the transaction that holds the commit lock.
pub fn expire(client: &mut Client, cut: Time, road_user_predicates: &[i32]) -> Result<()> {
    let forget = format!(
        "WITH seen (name, predicate, last_us, is_since, is_placed) AS (
             SELECT name, predicate, last_us, false, false FROM wayside.presence WHERE NOT is_object
             UNION ALL
             SELECT subject, predicate, coalesce(end_us, start_us), validity = 'since', validity = 'always' AND wkt IS NOT NULL
             FROM wayside.fact WHERE {UNRECORDED}),
         gone AS (
             SELECT name FROM seen GROUP BY name
             HAVING max(last_us) < $1 AND bool_or(is_since OR predicate = ANY($2)) AND NOT bool_or(is_placed)),
         absent AS (DELETE FROM wayside.presence WHERE name IN (SELECT name FROM gone))
         DELETE FROM wayside.fact WHERE subject IN (SELECT name FROM gone) AND {UNRECORDED}"
    );
    client.execute(&forget, &[&cut.0, &road_user_predicates])?;
    let outdated = format!(
        "DELETE FROM wayside.fact old WHERE {UNRECORDED} AND (validity = 'during' AND end_us < $1 OR validity = 'forecast' AND EXISTS (
             SELECT FROM wayside.fact new WHERE new.validity = 'forecast' AND new.predicate = old.predicate
             AND new.subject = old.subject AND new.issued_us > old.issued_us AND new.issued_us <= $1))"
    );
    client.execute(&outdated, &[&cut.0])?;
    expire_blocks(client, second_of(cut))?;
    client.batch_execute(
        "DELETE FROM wayside.name WHERE id IN (
             SELECT id FROM wayside.name WHERE NOT is_iri
             EXCEPT SELECT name FROM wayside.presence EXCEPT SELECT name FROM wayside.predicate
             EXCEPT SELECT unnest(ARRAY[subject, object, owner]) FROM wayside.fact)",
    )?;
    Ok(())
}

fn expire_blocks(client: &mut Client, first_kept: i64) -> Result<()> {
    find_last_items(client, first_kept)?;
    const PARTITIONS: &str = "SELECT name FROM wayside.partitions() WHERE end_day <= $1";
    for partition in client.query(PARTITIONS, &[&first_kept.div_euclid(SECONDS_A_DAY)])? {
        client.batch_execute(&format!("DROP TABLE {}", partition.get::<_, &str>(0)))?;
    }
    client.execute("DELETE FROM wayside.block WHERE second < $1", &[&first_kept])?;
    // Commit 0 is news to no follower.
    client.batch_execute(
        "SELECT wayside.add_partitions(ARRAY(SELECT floor(second / 86400.0)::bigint FROM carried));
         INSERT INTO wayside.block (commit, predicate, second, subjects, micros, objects, numbers, xs, ys, flags, wkts)
         SELECT 0, predicate, second, array_agg(subject), array_agg(micro),
                array_agg(object) FILTER (WHERE object IS NOT NULL), array_agg(number) FILTER (WHERE number IS NOT NULL),
                array_agg(x) FILTER (WHERE x IS NOT NULL), array_agg(y) FILTER (WHERE y IS NOT NULL),
                array_agg(flag) FILTER (WHERE flag IS NOT NULL), array_agg(wkt) FILTER (WHERE wkt IS NOT NULL)
         FROM carried GROUP BY predicate, second, object IS NULL, number IS NULL, x IS NULL, flag IS NULL;
         DROP TABLE carried, sought",
    )?;
    Ok(())
}

/// Fills `carried` with each remaining subject's last items before that second. It looks back in growing
/// steps, since most are found in the first.
fn find_last_items(client: &mut Client, first_kept: i64) -> Result<()> {
    client.batch_execute(&format!(
        "CREATE TEMPORARY TABLE sought ON COMMIT DROP AS
             SELECT predicate, name AS subject, floor(first_us / 1e6)::bigint AS first, least(floor(last_us / 1e6)::bigint, {first_kept} - 1) AS last
             FROM wayside.presence WHERE NOT is_object AND first_us < {first_kept}::bigint * 1000000;
         CREATE TEMPORARY TABLE carried (predicate int, second bigint, subject int, micro int, object int, number float8,
                                         x float8, y float8, flag bool, wkt text) ON COMMIT DROP;
         ANALYZE sought"
    ))?;
    const STEP: &str = "
        WITH items AS (
            SELECT b.predicate, b.second, i.*, rank() OVER (PARTITION BY b.predicate, i.subject ORDER BY b.second DESC, i.micro DESC)
            FROM wayside.block b
            CROSS JOIN unnest(b.subjects, b.micros, b.objects, b.numbers, b.xs, b.ys, b.flags, b.wkts) i (subject, micro, object, number, x, y, flag, wkt)
            WHERE b.second < $2 AND (b.predicate, i.subject) IN (SELECT predicate, subject FROM sought)
            AND EXISTS (SELECT FROM (SELECT DISTINCT predicate, last FROM sought) s
                        WHERE s.predicate = b.predicate AND b.second BETWEEN s.last - $1 + 1 AND s.last)),
        found AS (
            INSERT INTO carried SELECT predicate, second, subject, micro, object, number, x, y, flag, wkt
            FROM items JOIN sought USING (predicate, subject) WHERE rank = 1 AND second > last - $1 RETURNING predicate, subject)
        DELETE FROM sought WHERE last - $1 < first OR (predicate, subject) IN (SELECT * FROM found)";
    let mut seconds = 1i64;
    while client.query_one("SELECT EXISTS (SELECT FROM sought)", &[])?.get(0) {
        client.execute(STEP, &[&seconds, &first_kept])?;
        seconds *= 4;
    }
    Ok(())
}
