"""Times the study of a day of one junction, against DuckDB loading the same file and sorting it.

usage: python benches/study/day.py BINARY TRAJECTORIES [FOLDER]

TRAJECTORIES is a quarter of an hour of DLR's urban recording, which is repeated 96 times. FOLDER keeps the day.
"""

import sys
import tempfile
from pathlib import Path

from reports import measured, report, table

SORT = """import duckdb, sys
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute("CREATE TABLE day AS FROM read_parquet(?) ORDER BY id, timestamp", sys.argv[1:])"""


def main(binary: str, trajectories: str, folder: str) -> None:
    day, out = Path(folder, "day.parquet"), Path(folder, "study")
    if not day.exists():
        moved = "timestamp + to_minutes(15 * copy) AS timestamp, id + 900000000 * copy AS id"
        rows = f"SELECT quarter.* REPLACE ({moved}) FROM '{trajectories}' quarter, range(96) copies(copy)"
        # A process of its own, since one that is started later would seem to have had this one's memory.
        measured(
            sys.executable,
            "-c",
            "import duckdb, sys; duckdb.sql(sys.argv[1])",
            f"COPY ({rows} ORDER BY timestamp, id) TO '{day}'",
        )
    theirs = measured(sys.executable, "-c", SORT, day)
    ours = report(binary, [day], out, "--out", f"{out}.html", "--out", f"{out}.xlsx")
    print(
        sum(int(row["count"]) for row in table(out, "movements")),
        "movements,",
        len(table(out, "conflicts")),
        "conflicts",
    )
    for name, cost in {"DuckDB": theirs, "The study": ours}.items():
        print(f"{name}: {cost.seconds:.1f} s in {cost.megabytes:.0f} MB")
    print(f"The study takes {ours.seconds / theirs.seconds:.2f} times as long.")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(*[*sys.argv[1:], scratch][:3])
