"""Times `ingest` and takes its peak memory, on a table in time order and on one ten times as long.

usage: scripts/with-postgres python3 benches/ingest.py BINARY
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VEHICLES = 1000


def write_table(path: Path, seconds: int) -> None:
    with path.open("w") as table:
        table.write("time,id,type,x,y,speed\n")
        for second in range(seconds):
            table.writelines(f"{second},v{v},Car,{second * 10 + v / 8},{v * 3.5},36\n" for v in range(VEHICLES))


def ingest(binary: str, table: Path) -> tuple[float, float]:
    """Seconds and MiB."""
    server = os.environ["WAYSIDE_TEST_DB"]
    subprocess.run(["psql", "--quiet", server, "-c", f"CREATE DATABASE {table.stem}"], check=True)
    database = f"{server.rpartition('/')[0]}/{table.stem}"
    subprocess.run(["psql", "--quiet", database, "-c", "CREATE EXTENSION postgis"], check=True)
    began = time.perf_counter()
    command = [binary, "ingest", "--db", database, str(table)]
    _, status, usage = os.wait4(os.posix_spawn(binary, command, os.environ), 0)
    if status:
        sys.exit("the ingest failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for seconds in (1000, 10_000):
            table = Path(folder, f"ingest_{seconds}.csv")
            write_table(table, seconds)
            taken, memory = ingest(binary, table)
            print(f"| {seconds * VEHICLES:,} | {taken:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
