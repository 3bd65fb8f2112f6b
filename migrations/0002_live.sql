-- What live operation needs: following commits, retention, recorded answers, and facts by plain SQL.
-- Every commit is announced by NOTIFY on the channel `wayside`.

ALTER TABLE wayside.state
    ADD redefined    bigint NOT NULL DEFAULT 0,  -- the last commit that may have changed what names mean
    ADD pruned       bigint NOT NULL DEFAULT 0,  -- the last commit that removed expired facts and names
    ADD reached_us   bigint,                     -- the stream's time, which no single station decides
    ADD retention_us bigint;                     -- null keeps everything
UPDATE wayside.state SET redefined = commit, reached_us = last_us;

ALTER TABLE wayside.predicate
    ADD revised     bigint NOT NULL DEFAULT 0,        -- the last commit that cut or removed one of its rows
    ADD is_recorded boolean NOT NULL DEFAULT false;   -- its facts are a standing query's answers, and never expire

CREATE INDEX ON wayside.block (commit);
CREATE INDEX ON wayside.fact (commit);
CREATE INDEX ON wayside.fact (owner) WHERE owner IS NOT NULL;
CREATE INDEX ON wayside.fact (subject) WHERE validity = 'since';
-- Leaves room to update a row in its page, which a live feed does to most of them each second.
ALTER TABLE wayside.presence SET (fillfactor = 40);

-- Where each `watch --record` goes on: its last tick, and the rows that held then.
CREATE TABLE wayside.recording (
    query     text PRIMARY KEY,
    tick_us   bigint NOT NULL,
    rows      text[] NOT NULL,
    starts_us bigint[] NOT NULL
);

-- Live input that became no fact.
CREATE TABLE wayside.set_aside (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    received timestamptz NOT NULL DEFAULT now(),
    source   text NOT NULL,
    reason   text NOT NULL,
    content  text NOT NULL
);

-- Rows that are inserted here become facts, and leave the table empty.
CREATE UNLOGGED TABLE wayside.inbox (
    predicate text NOT NULL CHECK (predicate <> ''),
    subject   text NOT NULL CHECK (subject <> ''),
    time      timestamptz CHECK (time BETWEEN '0001-01-01' AND '9000-01-01'),  -- null for a static fact
    until     timestamptz CHECK (until < '9000-01-01'),                        -- the end of an interval
    object    text,
    number    double precision CHECK (abs(number) < 'Infinity'),
    flag      boolean,
    geom      geometry,
    CONSTRAINT one_value_or_none_for_a_class CHECK (num_nonnulls(object, number, flag, geom) <= 1),
    CONSTRAINT until_follows_time CHECK (until IS NULL OR (until >= time) IS TRUE),
    CONSTRAINT geom_is_valid_points_lines_or_polygons CHECK (
        GeometryType(geom) ~ '^(MULTI)?(POINT|LINESTRING|POLYGON)$' AND NOT ST_IsEmpty(geom) AND ST_IsValid(geom, 0)
        AND ST_NPoints(geom) <= 1000000 AND ST_AsText(geom) !~ 'EMPTY')
);

CREATE FUNCTION wayside.empty_inbox() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    known wayside.state;
    srid  integer;
    reach double precision[];
BEGIN
    SELECT * INTO known FROM wayside.state FOR UPDATE;
    known.commit := known.commit + 1;
    srid := CASE known.crs WHEN 'wgs84' THEN 4326 ELSE 0 END;
    reach := CASE srid WHEN 4326 THEN ARRAY[180, 90] ELSE ARRAY[1e12, 1e12] END;
    IF known.crs IS NULL AND EXISTS (SELECT FROM wayside.inbox WHERE geom IS NOT NULL) THEN
        RAISE 'the database has no coordinate system yet' USING HINT = 'run `wayside ingest --crs wgs84`, or --crs local';
    ELSIF EXISTS (SELECT FROM wayside.inbox WHERE ST_SRID(geom) NOT IN (0, srid)
                  OR greatest(-ST_XMin(geom), ST_XMax(geom)) > reach[1] OR greatest(-ST_YMin(geom), ST_YMax(geom)) > reach[2]) THEN
        RAISE 'a geometry is not in the database''s % coordinates', known.crs USING HINT = 'longitude comes first';
    END IF;

    WITH early AS (DELETE FROM wayside.inbox WHERE time > clock_timestamp() + interval '5 minutes' RETURNING *)
    INSERT INTO wayside.set_aside (source, reason, content)
    SELECT 'wayside.inbox', 'far ahead of the server''s clock', jsonb_strip_nulls(to_jsonb(early))::text FROM early;

    INSERT INTO wayside.name (text, is_iri, local, is_individual)
    SELECT word, false, word, bool_or(is_individual)
    FROM wayside.inbox, LATERAL (VALUES (predicate, false), (subject, true), (object, true)) w (word, is_individual)
    WHERE word IS NOT NULL AND NOT EXISTS (SELECT FROM wayside.name n WHERE n.text = word AND NOT n.is_iri)
    GROUP BY word;

    INSERT INTO wayside.predicate AS p (name, is_class, is_timed, has_instants)
    SELECT n.id, num_nonnulls(object, number, flag, geom) = 0, bool_or(time IS NOT NULL), bool_or(time IS NOT NULL AND until IS NULL)
    FROM wayside.inbox JOIN wayside.name n ON n.text = predicate AND NOT n.is_iri GROUP BY 1, 2
    ON CONFLICT (name, is_class) DO UPDATE
    SET is_timed = p.is_timed OR excluded.is_timed, has_instants = p.has_instants OR excluded.has_instants;

    PERFORM wayside.add_partition(day)
    FROM (SELECT DISTINCT floor(extract(epoch FROM time) / 86400)::bigint FROM wayside.inbox WHERE until IS NULL) days (day)
    WHERE day IS NOT NULL;

    WITH taken AS (DELETE FROM wayside.inbox RETURNING *),
    arriving AS (
        SELECT DISTINCT k.id AS predicate, s.id AS subject, o.id AS object, t.number, t.predicate AS word,
               CASE WHEN k.is_class THEN true ELSE t.flag END AS flag, ST_AsText(ST_Force2D(t.geom), 20) AS wkt,
               CASE WHEN GeometryType(t.geom) = 'POINT' THEN ST_X(t.geom) END AS x,
               CASE WHEN GeometryType(t.geom) = 'POINT' THEN ST_Y(t.geom) END AS y,
               (extract(epoch FROM t.time) * 1000000)::bigint AS start_us, floor(extract(epoch FROM t.time))::bigint AS second,
               (extract(epoch FROM t.until) * 1000000)::bigint AS end_us,
               CASE WHEN t.time IS NULL THEN 'always' WHEN t.until IS NOT NULL THEN 'during' END AS validity
        FROM taken t
        JOIN wayside.name p ON p.text = t.predicate AND NOT p.is_iri
        JOIN wayside.predicate k ON k.name = p.id AND k.is_class = (num_nonnulls(t.object, t.number, t.flag, t.geom) = 0)
        JOIN wayside.name s ON s.text = t.subject AND NOT s.is_iri
        LEFT JOIN wayside.name o ON o.text = t.object AND NOT o.is_iri),
    in_rows AS (
        INSERT INTO wayside.fact (commit, digest, predicate, subject, validity, start_us, end_us, object, number, flag, wkt, geom)
        SELECT known.commit,
               sha256(convert_to(ROW(predicate, subject, validity, start_us, end_us, NULL, object,
                                     encode(float8send(number + 0), 'hex'), flag, NULL, wkt)::text, 'UTF8')),
               predicate, subject, validity, start_us, end_us, object, number, flag, wkt, ST_GeomFromText(wkt, srid)
        FROM arriving WHERE validity IS NOT NULL ON CONFLICT (digest) DO NOTHING),
    fresh AS (
        SELECT predicate, second, subject, (start_us - second * 1000000)::integer AS micro, object, number, x, y, flag,
               CASE WHEN x IS NULL THEN wkt END AS wkt
        FROM arriving WHERE validity IS NULL
        EXCEPT
        SELECT w.predicate, w.second, i.*
        FROM (SELECT DISTINCT predicate, word, second FROM arriving WHERE validity IS NULL) w
        JOIN wayside.predicate k ON k.name IN (SELECT n.id FROM wayside.predicate own JOIN wayside.name n ON n.id = own.name WHERE n.local = w.word)
        JOIN wayside.block b ON b.predicate = k.id AND b.second = w.second,
        unnest(b.subjects, b.micros, b.objects, b.numbers, b.xs, b.ys, b.flags, b.wkts) i),
    in_blocks AS (
        INSERT INTO wayside.block (commit, predicate, second, subjects, micros, objects, numbers, xs, ys, flags, wkts)
        SELECT known.commit, predicate, second, array_agg(subject), array_agg(micro),
               array_agg(object) FILTER (WHERE object IS NOT NULL), array_agg(number) FILTER (WHERE number IS NOT NULL),
               array_agg(x) FILTER (WHERE x IS NOT NULL), array_agg(y) FILTER (WHERE y IS NOT NULL),
               array_agg(flag) FILTER (WHERE flag IS NOT NULL), array_agg(wkt) FILTER (WHERE wkt IS NOT NULL)
        FROM (SELECT *, row_number() OVER (PARTITION BY predicate, second) / 500000 AS part FROM fresh) numbered
        GROUP BY predicate, second, part, object IS NULL, number IS NULL, x IS NULL, flag IS NULL),
    present AS (
        INSERT INTO wayside.presence AS p
        SELECT predicate, is_object, name, min(start_us), max(start_us)
        FROM arriving, LATERAL (VALUES (false, subject), (true, object)) sides (is_object, name)
        WHERE validity IS NULL AND name IS NOT NULL GROUP BY 1, 2, 3
        ON CONFLICT (predicate, is_object, name) DO UPDATE
        SET first_us = least(p.first_us, excluded.first_us), last_us = greatest(p.last_us, excluded.last_us))
    UPDATE wayside.state s
    SET commit = known.commit, first_us = least(s.first_us, first), last_us = greatest(s.last_us, last), reached_us = greatest(s.reached_us, last)
    FROM (SELECT min(start_us), max(start_us) FROM arriving) extent (first, last);
    NOTIFY wayside;
    RETURN NULL;
END $$;

CREATE TRIGGER empty_inbox AFTER INSERT ON wayside.inbox FOR EACH STATEMENT EXECUTE FUNCTION wayside.empty_inbox();
