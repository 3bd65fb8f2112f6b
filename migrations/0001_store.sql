-- Times are microseconds since the Unix epoch, in columns that end in _us.

CREATE EXTENSION IF NOT EXISTS postgis;

-- One row. Every writer locks it, so duplicates can be taken out without a unique index over
-- the streams, and commits are numbered without gaps.
CREATE TABLE wayside.state (
    is_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    commit      bigint NOT NULL DEFAULT 0,
    crs         text CHECK (crs IN ('wgs84', 'local')),  -- null until something declares or needs one
    first_us    bigint,                                  -- when the first recorded fact starts
    last_us     bigint                                   -- when the last one starts
);
INSERT INTO wayside.state DEFAULT VALUES;

-- Each ontology as it was written.
CREATE TABLE wayside.ontology (
    id      integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    origin  text NOT NULL,
    base    text NOT NULL,
    syntax  text NOT NULL,
    content text NOT NULL
);

-- What the ontologies say about individuals, for the views alone: queries read the ontologies.
CREATE TABLE wayside.assertion (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ontology  integer NOT NULL REFERENCES wayside.ontology ON DELETE CASCADE,
    predicate text NOT NULL,
    subject   text NOT NULL,
    object    text,
    number    double precision,
    flag      boolean,
    wkt       text
);

CREATE TABLE wayside.name (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    text          text NOT NULL,     -- an IRI, or a word that matched none when it was ingested
    is_iri        boolean NOT NULL,
    local         text NOT NULL,
    is_individual boolean NOT NULL
);
-- A hash index, since a text may be longer than a B-tree allows.
CREATE INDEX ON wayside.name USING hash (text);
CREATE INDEX ON wayside.name (id) WHERE is_iri AND is_individual;

CREATE TABLE wayside.predicate (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         integer NOT NULL REFERENCES wayside.name,
    is_class     boolean NOT NULL,
    is_timed     boolean NOT NULL,   -- some fact is not static
    has_instants boolean NOT NULL,   -- some fact is in a block
    UNIQUE (name, is_class)
);

-- Static facts, interval facts and forecasts. A class assertion has the flag true.
CREATE TABLE wayside.fact (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    commit     bigint NOT NULL,
    digest     bytea NOT NULL UNIQUE,  -- of the content; for 'since', without start_us
    predicate  integer NOT NULL,
    subject    integer NOT NULL,
    validity   text NOT NULL CHECK (validity IN ('always', 'since', 'during', 'forecast')),
    start_us   bigint,
    end_us     bigint,
    issued_us  bigint,
    object     integer,
    number     double precision,
    flag       boolean,
    instant_us bigint,
    wkt        text,                   -- the exact value; geom is for spatial indexes and maps
    geom       geometry,
    owner      integer,                -- of facts with one owner, those of the highest revision count
    revision   bigint
);
CREATE INDEX ON wayside.fact (predicate, validity, end_us);
CREATE INDEX ON wayside.fact (predicate, subject, issued_us) WHERE validity = 'forecast';
CREATE INDEX ON wayside.fact USING gist (geom);

-- Facts at instants: one predicate's items in one second, across subjects, as parallel arrays.
-- A block has one kind of value, and fewer than 2^20 items. Each day has a partition.
CREATE TABLE wayside.block (
    id        bigserial,
    commit    bigint NOT NULL,
    predicate integer NOT NULL,
    second    bigint NOT NULL,
    subjects  integer[] NOT NULL,
    micros    integer[] NOT NULL,      -- after the second
    objects   integer[],
    numbers   double precision[],
    xs        double precision[],
    ys        double precision[],
    flags     boolean[],
    wkts      text[]
) PARTITION BY RANGE (second);
CREATE INDEX ON wayside.block (predicate, second);
-- Measurements hardly compress, and trying costs more than writing them.
ALTER TABLE wayside.block
    ALTER subjects SET STORAGE EXTERNAL, ALTER micros SET STORAGE EXTERNAL,
    ALTER numbers SET STORAGE EXTERNAL, ALTER xs SET STORAGE EXTERNAL, ALTER ys SET STORAGE EXTERNAL;

-- When each name first and last occurs in the blocks of a predicate.
CREATE TABLE wayside.presence (
    predicate integer NOT NULL,
    is_object boolean NOT NULL,
    name      integer NOT NULL,
    first_us  bigint NOT NULL,
    last_us   bigint NOT NULL,
    PRIMARY KEY (predicate, is_object, name)
);

-- Creating a table and then attaching it blocks no reader.
CREATE FUNCTION wayside.add_partition(day bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    part text := 'block_day_' || replace(day::text, '-', 'minus_');
BEGIN
    IF to_regclass(format('wayside.%I', part)) IS NULL THEN
        EXECUTE format('CREATE TABLE wayside.%I (LIKE wayside.block INCLUDING STORAGE)', part);
        EXECUTE format('ALTER TABLE wayside.block ATTACH PARTITION wayside.%I FOR VALUES FROM (%s) TO (%s)',
                       part, day * 86400, (day + 1) * 86400);
    END IF;
END $$;

CREATE FUNCTION wayside.clock(us bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE AS $$
    SELECT to_timestamp(us / 1000000) + (us % 1000000) * interval '1 microsecond'
$$;

-- A view's geometry type holds its SRID, so the views are made once the coordinate system is known.
CREATE FUNCTION wayside.define_views(srid integer) RETURNS void LANGUAGE plpgsql AS $define$
BEGIN
    DROP VIEW IF EXISTS wayside.geometries, wayside.facts, wayside.positions, wayside.samples;
    EXECUTE format($views$
        CREATE VIEW wayside.facts AS
            SELECT f.id AS key, p.local AS predicate, s.local AS subject, o.local AS object, f.number,
                   CASE WHEN NOT k.is_class THEN f.flag END AS flag, wayside.clock(f.instant_us) AS instant,
                   f.geom::geometry(Geometry, %1$s) AS geom, wayside.clock(f.start_us) AS valid_from,
                   wayside.clock(f.end_us) AS valid_to, wayside.clock(f.issued_us) AS issued
            FROM wayside.fact f
            JOIN wayside.predicate k ON k.id = f.predicate
            JOIN wayside.name p ON p.id = k.name
            JOIN wayside.name s ON s.id = f.subject
            LEFT JOIN wayside.name o ON o.id = f.object
            UNION ALL
            SELECT -id, predicate, subject, object, number, flag, NULL,
                   ST_GeomFromText(wkt, %1$s)::geometry(Geometry, %1$s), NULL, NULL, NULL
            FROM wayside.assertion;

        CREATE VIEW wayside.geometries AS
            SELECT key, predicate, subject, geom, valid_from, valid_to FROM wayside.facts WHERE geom IS NOT NULL;

        CREATE VIEW wayside.samples AS
            SELECT b.id * 1048576 + i.n AS key, p.local AS predicate, s.local AS subject, b.second,
                   wayside.clock(b.second * 1000000 + i.micro) AS time, o.local AS object, i.number,
                   CASE WHEN NOT k.is_class THEN i.flag END AS flag,
                   coalesce(ST_SetSRID(ST_MakePoint(i.x, i.y), %1$s),
                            ST_GeomFromText(i.wkt, %1$s))::geometry(Geometry, %1$s) AS geom
            FROM wayside.block b
            JOIN wayside.predicate k ON k.id = b.predicate
            JOIN wayside.name p ON p.id = k.name
            CROSS JOIN unnest(b.subjects, b.micros, b.objects, b.numbers, b.xs, b.ys, b.flags, b.wkts)
                WITH ORDINALITY AS i (subject, micro, object, number, x, y, flag, wkt, n)
            JOIN wayside.name s ON s.id = i.subject
            LEFT JOIN wayside.name o ON o.id = i.object;

        CREATE VIEW wayside.positions AS
            SELECT b.id * 1048576 + i.n AS key, p.local AS predicate, s.local AS subject, b.second,
                   wayside.clock(b.second * 1000000 + i.micro) AS time,
                   ST_SetSRID(ST_MakePoint(i.x, i.y), %1$s)::geometry(Point, %1$s) AS geom
            FROM wayside.block b
            JOIN wayside.predicate k ON k.id = b.predicate
            JOIN wayside.name p ON p.id = k.name
            CROSS JOIN unnest(b.subjects, b.micros, b.xs, b.ys) WITH ORDINALITY AS i (subject, micro, x, y, n)
            JOIN wayside.name s ON s.id = i.subject
            WHERE b.xs IS NOT NULL;
    $views$, srid);
END $define$;

SELECT wayside.define_views(0);
