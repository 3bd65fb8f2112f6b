"""Times `events` and takes its peak memory, on a recording and on one ten times as long, from files and from PostGIS.

usage: scripts/with-postgres python3 benches/yardstick/scaling.py BINARY
Needs GNU time.
"""

import os
import statistics
import subprocess
import sys
import time

import city
from recording_queries import WAYSIDE

VEHICLES = 200
LENGTHS = (360, 3600)
RUNS = 3


def measure(binary: str, flags: list[str]) -> tuple[float, float]:
    """Seconds, loading included, and MiB."""
    command = [binary, "events", "-e", WAYSIDE["red"].format(k=0), "--format", "csv", *flags]
    began = time.perf_counter()
    # GNU time reports the memory, since a process that Python starts counts Python's own as its first peak.
    done = subprocess.run(["time", "--format=%M", *command], check=True, capture_output=True, text=True)
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024


def stored(binary: str, name: str, flags: list[str]) -> list[str]:
    """Ingests the files into a new database, and gives the flags that read it."""
    server = os.environ["WAYSIDE_TEST_DB"]
    subprocess.run(["psql", "--quiet", server, "-c", f"CREATE DATABASE {name}"], check=True)
    database = ["--db", f"{server.rpartition('/')[0]}/{name}"]
    subprocess.run([binary, "ingest", *database, *flags], check=True, capture_output=True)
    return database


def main(binary: str) -> None:
    names = ("city.facts", "lines.facts", "tracks.csv")
    files = [city.wayside_flags(city.cached(VEHICLES, 1, seconds), *names) for seconds in LENGTHS]
    databases = [stored(binary, f"scaling{seconds}", flags) for seconds, flags in zip(LENGTHS, files, strict=True)]
    for source, both in (("files", files), ("PostGIS", databases)):
        runs = [[measure(binary, flags) for _ in range(RUNS)] for flags in both]
        for index, unit in enumerate(("s", "MiB")):
            short, long = (statistics.median(run[index] for run in own) for own in runs)
            print(f"{source:8} {short:8.2f} {unit:3} {long:8.2f} {unit:3} ratio {long / short:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
