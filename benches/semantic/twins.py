"""Times SPARQL queries against rules that ask the same, in one REPL on generated facts. Prints the best of 5 runs."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

VEHICLES = 200_000
TWINS = {
    "join and filter": (
        "SELECT DISTINCT ?v ?l { ?v a wayside:Vehicle ; wayside:vehicleLength ?l FILTER(?l > 11.9) }",
        "q(v, l) : Vehicle(v), vehicleLength(v, l), l > 11.9",
    ),
    "grouping": (
        "SELECT ?m (COUNT(*) AS ?n) { ?v a wayside:Car ; wayside:vehicleMaker ?m } GROUP BY ?m",
        "q(m, count(*)) : Car(v), vehicleMaker(v, m)",
    ),
    "negation": (
        "SELECT ?v { ?v a wayside:Bus FILTER NOT EXISTS { ?v wayside:vehicleMaker ?m } }",
        "q(v) : Bus(v), not vehicleMaker(v, _)",
    ),
    "window": (
        (
            "SELECT DISTINCT ?v FROM NAMED WINDOW <w> ON <s> [RANGE PT5S] "
            "{ ?v a wayside:Vehicle WINDOW <w> { ?v wayside:speed ?s } FILTER(?s > 99.9) }"
        ),
        "q(v) : Vehicle(v), speed(v, s)[5s, half_open], s > 99.9",
    ),
}


def write_facts(file: Path) -> None:
    chance = random.Random(1)
    with file.open("w") as out:
        for number in range(VEHICLES):
            print(f"{chance.choice(['Car', 'Bus', 'Truck'])}(v{number})", file=out)
            print(f"vehicleLength(v{number}, {chance.uniform(3, 12):.2f})", file=out)
            if number % 100:
                print(f"vehicleMaker(v{number}, Maker{chance.randrange(20)})", file=out)
            for second in range(6):
                print(f"speed(v{number}, {chance.uniform(0, 100):.2f}) @ {second}", file=out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wayside", type=Path, help="the program")
    with tempfile.TemporaryDirectory() as folder:
        write_facts(facts := Path(folder) / "city.facts")
        command = [parser.parse_args().wayside, "repl", "--format", "json", "--data", facts]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as repl:

            def timed(query: str) -> tuple[float, list[object]]:
                assert repl.stdin and repl.stdout
                start = time.perf_counter()
                print(query, file=repl.stdin, flush=True)
                line = repl.stdout.readline()
                return time.perf_counter() - start, json.loads(line)["rows"]

            for name, pair in TWINS.items():
                runs = [[timed(query) for query in pair] for _ in range(5)]
                assert runs[0][0][1] == runs[0][1][1] != [], name
                sparql, rules = (min(run[side][0] for run in runs) * 1000 for side in (0, 1))
                print(f"{name}: SPARQL {sparql:.1f} ms, rules {rules:.1f} ms, ratio {sparql / rules:.2f}")


if __name__ == "__main__":
    main()
