"""Runs the seven queries of dellaglio/csrbench-oracle under `watch`, on the benchmark's own Turtle files.

The benchmark sends one file a second, and the files' observations are five minutes apart, so a second of its windows is
five minutes here. The expected answer is the oracle's: the query, as rdflib answers it, on the files in each window.
"""

import json
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from rdflib import Graph, URIRef
from suite import Refused, Tally, arguments, run

STEP = 300
TIME = URIRef("http://www.w3.org/2006/time#inXSDDateTime")


def time_of(graph: Graph) -> int:
    (stamp,) = graph.objects(None, TIME)
    return int(datetime.fromisoformat(str(stamp)[:19]).replace(tzinfo=UTC).timestamp())


def spell(value: object) -> str:
    try:
        return f"{float(str(value)):.9g}"
    except ValueError:
        return re.split("[#/]", str(value))[-1]


def main() -> None:
    wayside, suite = arguments(__doc__)
    text = re.sub(r"\\ *\n", "\n ", (suite / "src/main/resources/srbench-queries.properties").read_text())
    settings = dict(re.findall(r"^srb\.(\S+) = (.*(?:\n .*)*)", text, re.MULTILINE))
    graphs = {time_of(graph): graph for graph in (Graph().parse(file) for file in suite.glob("data/*.ttl"))}
    tally = Tally()
    for name in sorted({key.split(".")[0] for key in settings}):
        query = settings[f"{name}.booleanquery"]
        size, slide = (int(settings[f"{name}.window.{key}"]) // 1000 * STEP for key in ["size", "slide"])
        ticks = range(-(-min(graphs) // slide) * slide, max(graphs) + slide, slide)
        head, pattern = query.split("WHERE")
        window = (
            f"FROM NAMED WINDOW <w> ON <weather> [RANGE PT{size}S STEP PT{slide}S] WHERE {{ WINDOW <w> {pattern} }}"
        )
        with tempfile.NamedTemporaryFile("w", suffix=".rq") as file:
            print(head.replace("SELECT", "REGISTER RSTREAM <q> AS SELECT"), window, file=file, flush=True)
            flags = ["--tz=UTC", "--format=json", f"--from={ticks[0]}", f"--to={ticks[-1]}"]
            try:
                lines = run(wayside, "watch", Path(file.name), "--data", suite / "data", *flags).splitlines()
            except Refused as cause:
                tally.refused(name, cause)
                continue
        found = {(line["at"], *map(spell, row)) for line in map(json.loads, lines) for row in line["added"]}
        expected = set()
        for tick in ticks:
            inside = sum((graph for time, graph in graphs.items() if tick - size < time <= tick), Graph())
            result = inside.query(query)
            expected |= {(tick, *(spell(row[key]) for key in result.vars or [])) for row in result.bindings}
        print(f"{name}: {len(ticks)} windows, {len(expected)} rows expected, {len(found)} found")
        if expected and found == expected:
            tally.right(name)
        else:
            tally.different(name, None)
    tally.finish()


if __name__ == "__main__":
    main()
