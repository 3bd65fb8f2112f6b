-- What unattended operation needs: the state of live feeds, and partitions of several days.

-- For each live source, by its URL: `state`, as its writer has last reported it, and `at`, the seconds since 1970 of
-- that report. Followers hold their time while a source is down. Remove a source's key when it is retired.
ALTER TABLE wayside.state ADD feeds jsonb NOT NULL DEFAULT '{}';

-- Each partition of `block`, with its first day and the day after its last.
CREATE FUNCTION wayside.partitions() RETURNS TABLE (name text, first_day bigint, end_day bigint) LANGUAGE sql AS $$
    SELECT format('wayside.%I', relname), bounds[1]::bigint / 86400, bounds[2]::bigint / 86400
    FROM pg_inherits JOIN pg_class ON oid = inhrelid,
         regexp_match(pg_get_expr(relpartbound, oid), '(-?\d+)\D+?(-?\d+)') bounds
    WHERE inhparent = 'wayside.block'::regclass
$$;

-- A transaction holds several locks for each partition that it touches, and a server has only some thousands. So
-- partitions grow longer once a transaction has made 32, though not into the future, or once there are 400.
CREATE FUNCTION wayside.add_partitions(days bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    today constant bigint := floor(extract(epoch FROM now()) / 86400);
    made integer := coalesce(nullif(current_setting('wayside.partitions_made', true), ''), '0');
    day bigint;
    covered bigint;
    next_day bigint;
    total integer;
    part text;
BEGIN
    FOR day IN SELECT DISTINCT unnest(days) ORDER BY 1 LOOP
        part := 'block_day_' || replace(day::text, '-', 'minus_');
        CONTINUE WHEN day < covered OR to_regclass(format('wayside.%I', part)) IS NOT NULL;
        SELECT max(end_day) FILTER (WHERE first_day <= day), min(first_day) FILTER (WHERE first_day > day), count(*)
        INTO covered, next_day, total FROM wayside.partitions();
        CONTINUE WHEN day < covered;
        covered := least(next_day, greatest(
            least(day + (1::bigint << greatest(0, made / 8 - 3)), CASE WHEN day <= today THEN today END),
            day + (1::bigint << greatest(0, total / 40 - 9))));
        EXECUTE format('CREATE TABLE wayside.%I (LIKE wayside.block INCLUDING STORAGE)', part);
        EXECUTE format('ALTER TABLE wayside.block ATTACH PARTITION wayside.%I FOR VALUES FROM (%s) TO (%s)',
                       part, day * 86400, covered * 86400);
        made := made + 1;
    END LOOP;
    PERFORM set_config('wayside.partitions_made', made::text, true);
END $$;

CREATE OR REPLACE FUNCTION wayside.add_partition(day bigint) RETURNS void LANGUAGE sql AS $$
    SELECT wayside.add_partitions(ARRAY[day])
$$;
