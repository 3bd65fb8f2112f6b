"""Six questions about a whole recording, as timed rules and as hand-written SQL. `k` varies from run to run.

The SQL is tuned, and uses what it knows of the data: samples are 100 ms apart, and signal states a second.
"""

CROSSED = """crossed(v, lane) @ start(i) : stopLine(lane, line), passes(v, line) @ i, Vehicle(v),
    speed(v, s)[0s, hold], s > {k}."""
WAYSIDE = {
    "flow": CROSSED + "q(lane, period, count(*)) : crossed(v, lane) @ t, period = bucket(t, 15min)",
    "red": CROSSED + 'q(v, lane) @ t : crossed(v, lane) @ t, hasSignal(lane, z), signalState(z, "R")[0s, hold]',
    "trips": CROSSED
    + """trip(v, from, to, d) @ t : crossed(v, to) @ t,
            crossed(v, from)[last, 2min, 1ms] @ j, d = t - end(j).
        q(from, to, count(*), avg(d)) : trip(v, from, to, d) @ t""",
    "stops": """slow(v) @ t : speed(v, s) @ t, s < 2 + {k}.
        q(v, count(*), avg(d)) : slow(v)[spans, gap 150ms] @ i, d = duration(i), d > 10.05s""",
    "braking": """hard(v) @ t : speed(v, s) @ t, speed(v, top)[max, 3s], top - s > 35.0005 + {k}.
        q(v, count(*)) : hard(v) @ t""",
    "close": """close(v, w) @ t : pos(v, a)[every 1s] @ t, pos(w, b)[every 1s] @ t, v != w, near(a, b, 4m + {k}).
        q(v, count(*)) : close(v, w) @ t""",
}

# Only samples near a line are paired with their successors: 2 m is more than anyone moves between two.
CROSSINGS = """
    WITH cells AS (SELECT DISTINCT lines.*, floor((ax + bx) / 16)::int + i cx, floor((ay + "by") / 16)::int + j cy
                   FROM lines, range(-1, 2) a(i), range(-1, 2) b(j)),
    close AS (SELECT n, ms, speed, lane, signal, (x - ax) * ("by" - ay) - (y - ay) * (bx - ax) side,
                     ((x - ax) * (bx - ax) + (y - ay) * ("by" - ay)) / 12.25 along
              FROM tracks JOIN cells ON floor(x / 8)::int = cx AND floor(y / 8)::int = cy
              WHERE vehicle AND abs(side) < 7),
    steps AS (SELECT *, lead(ms) OVER w ms2, lead(side) OVER w side2, lead(along) OVER w along2,
                     side / (side - side2) f
              FROM close WINDOW w AS (PARTITION BY n, lane ORDER BY ms)),
    crossed AS (SELECT n, lane, signal, (ms + 100 * f) / 1000 t FROM steps
                WHERE ms2 = ms + 100 AND side * side2 < 0
                  AND along + f * (along2 - along) BETWEEN 0 AND 1 AND speed > {k})"""
SQL = {
    "flow": CROSSINGS + "SELECT lane, floor(t / 900) * 900, count(*) FROM crossed GROUP BY ALL",
    "red": CROSSINGS
    + """SELECT c.t, c.t, 'v' || n, lane FROM crossed c
        JOIN signals s ON c.signal = s.signal AND floor(c.t) = s.t WHERE state = 'R'""",
    "trips": CROSSINGS
    + """SELECT origin, lane, count(*), avg(d) FROM (
        SELECT lane, lag(lane) OVER w origin, t - lag(t) OVER w d
        FROM crossed WINDOW w AS (PARTITION BY n ORDER BY t))
        WHERE d <= 120 GROUP BY ALL""",
    "stops": """SELECT 'v' || n, count(*), avg(d) FROM (
        SELECT n, (max(ms) - min(ms)) / 1000 d FROM (
            SELECT n, ms, ms - 100 * row_number() OVER (PARTITION BY n ORDER BY ms) run
            FROM tracks WHERE speed < 2 + {k})
        GROUP BY n, run) WHERE d > 10.05 GROUP BY n""",
    "braking": """SELECT 'v' || n, count(*) FROM (
        SELECT n, max(speed) OVER (PARTITION BY n ORDER BY ms RANGE 3000 PRECEDING) - speed lost FROM tracks)
        WHERE lost > 35.0005 + {k} GROUP BY n""",
    "close": """WITH pulses AS MATERIALIZED (SELECT n, (ms + 999) // 1000 s, x, y FROM tracks
            WHERE (ms + 999) % 1000 >= 900 AND s * 1000 <= (SELECT max(ms) FROM tracks)),
        reach AS (SELECT *,
            unnest(range(floor((x - 4 - {k}) / 32)::int, floor((x + 4 + {k}) / 32)::int + 1)) cx FROM pulses),
        cells AS MATERIALIZED (SELECT *,
            unnest(range(floor((y - 4 - {k}) / 32)::int, floor((y + 4 + {k}) / 32)::int + 1)) cy FROM reach)
        SELECT 'v' || a.n, count(*) FROM cells a
        JOIN pulses b ON a.s = b.s AND cx = floor(b.x / 32)::bigint AND cy = floor(b.y / 32)::bigint
        WHERE a.n <> b.n AND (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) <= (4 + {k}) * (4 + {k})
        GROUP BY a.n""",
}
