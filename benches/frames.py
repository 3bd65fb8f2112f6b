"""Times loading the same rows from a data frame and from a Parquet file, with the installed package.

usage: python benches/frames.py [ROWS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import wayside

VEHICLES = 5000
RUNS = 3


def tracks(rows: int) -> pl.DataFrame:
    """Vehicles side by side at 10 Hz, each at its own speed."""
    row = pl.int_range(rows)
    seconds, vehicle = row // VEHICLES / 10, row % VEHICLES
    metres_a_second = 5 + vehicle % 97 / 10
    return pl.select(
        time=seconds,
        id=pl.format("v{}", vehicle),
        x=seconds * metres_a_second,
        y=vehicle * 4.0,
        speed=metres_a_second * 3.6,
        heading=90.0,
    )


def seconds_to_load(data: pl.DataFrame | Path, rows: int) -> float:
    started = time.perf_counter()
    kb = wayside.open(data)
    elapsed = time.perf_counter() - started
    assert list(kb.query("q(sum(n)) : pos(v, n)[count, all]")) == [(rows,)]
    return elapsed


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    frame = tracks(rows)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tracks.parquet")
        frame.write_parquet(file)
        runs = [(seconds_to_load(frame, rows), seconds_to_load(file, rows)) for _ in range(RUNS)]
    from_frame, from_file = (statistics.median(own) for own in zip(*runs, strict=True))
    print(f"{rows:,} rows: frame {from_frame:.2f} s, Parquet {from_file:.2f} s, ratio {from_frame / from_file:.2f}")


if __name__ == "__main__":
    main()
