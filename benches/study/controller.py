"""Compares the study of a controller's log with the `atspm` package's measures.

usage: python benches/study/controller.py BINARY LOG DETECTORS [MILLIONS]

With MILLIONS, the log is also repeated to that many million events, and both are timed on it.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb
from atspm import SignalDataProcessor
from reports import conclude, report, table

Rows = dict[tuple[str, ...], tuple[float, ...]]

OCCUPANCY = {"red_time": 5, "red_occupancy_threshold": 0.8, "green_occupancy_threshold": 0.8}
AGGREGATIONS: dict[str, dict[str, Any]] = {
    "actuations": {},
    "terminations": {},
    "arrival_on_green": {"latency_offset_seconds": 0},
    "split_failures": {**OCCUPANCY, "by_approach": True, "by_cycle": False},
}
# Pedestrian delay needs these, which work out much else too. So they are left out where `atspm` is timed.
FOR_PEDESTRIANS: dict[str, dict[str, Any]] = {
    "has_data": {"no_data_min": 5, "min_data_points": 3},
    "timeline": {"min_duration": 0, "cushion_time": 0, "maxtime": False},
    "ped_delay": {},
}
# For each of the study's tables: its keys, its figures, and where `atspm` has both.
MEASURES = {
    "actuations": (["detector"], ["count"], "Detector, Total FROM actuations"),
    "terminations": (["phase", "reason"], ["count"], "Phase, PerformanceMeasure, Total FROM terminations"),
    "arrivals": (
        ["phase"],
        ["count", "on_green"],
        "Phase, Total_Actuations, round(Total_Actuations * Percent_AOG) FROM arrival_on_green",
    ),
    "split_failures": (
        ["phase"],
        ["failures", "green_occupancy", "red_occupancy"],
        "Phase, Split_Failure, Green_Occupancy, Red_Occupancy FROM split_failures",
    ),
    "pedestrian_delay": (["phase"], ["count", "mean_s"], "Phase, Samples, AvgPedDelay FROM ped_delay"),
}


def aggregate(log: Path, detectors: Path, aggregations: dict[str, dict[str, Any]]) -> Any:
    listed = [{"name": name, "params": params} for name, params in aggregations.items()]
    processor = SignalDataProcessor(
        raw_data=str(log), detector_config=str(detectors), bin_size=15, verbose=0, aggregations=listed
    )
    processor.load()
    processor.aggregate()
    return processor


def compare(binary: str, log: Path, detectors: Path, scratch: Path) -> dict[str, bool]:
    report(binary, [log, detectors], scratch, "--tz", "UTC")
    processor, checks = aggregate(log, detectors, AGGREGATIONS | FOR_PEDESTRIANS), {}
    for name, (keys, figures, source) in MEASURES.items():
        keys = ["period", "controller", *keys]
        ours: Rows = {
            tuple(row[key] for key in keys): tuple(float(row[key]) for key in figures) for row in table(scratch, name)
        }
        rows = processor.conn.sql(f"SELECT epoch(TimeStamp)::BIGINT, DeviceId, {source}").fetchall()
        theirs: Rows = {tuple(map(str, row[: len(keys)])): row[len(keys) :] for row in rows}
        if name == "arrivals":
            # `atspm` has no row for a period in which nobody came on green.
            ours = {key: row for key, row in ours.items() if row[1]}
        if name in ("actuations", "terminations", "arrivals"):
            checks[f"{name}: all {len(theirs)} rows are equal"] = ours == theirs and bool(theirs)
            continue
        checks[f"{name}: both have the same {len(theirs)} rows"] = ours.keys() == theirs.keys() and bool(theirs)
        for column, figure in enumerate(figures):
            off = sum(abs(ours[key][column] - theirs[key][column]) for key in ours.keys() & theirs.keys())
            share = off / sum(row[column] for row in theirs.values())
            checks[f"{name}: the rows of {figure} differ by {share:.2%} of its sum"] = share <= 0.02
    return checks


def repeat(source: Path, copies: int, change: str, target: Path) -> Path:
    """In the order of the first column, which in a log is the time."""
    rows = f"SELECT own.* REPLACE ({change}) FROM '{source}' own, range({copies}) copies(copy)"
    duckdb.execute(f"COPY ({rows} ORDER BY ALL) TO '{target}'")
    return target


def race(binary: str, log: Path, detectors: Path, scratch: Path, millions: float) -> None:
    length = "ceil(epoch(max(TimeStamp) - min(TimeStamp)) / 3600)::INT"
    [(events, hours)] = duckdb.execute(f"SELECT count(*), {length} FROM '{log}'").fetchall()
    copies = round(millions * 1e6 / events)
    later, renumbered = f"TimeStamp + to_hours(copy * {hours}) AS TimeStamp", "DeviceId + copy AS DeviceId"
    for controllers, change in ((1, later), (copies, renumbered)):
        all_events = repeat(log, copies, change, scratch / "log.parquet")
        all_detectors = repeat(detectors, controllers, renumbered, scratch / "detectors.parquet")
        ours = report(binary, [all_events, all_detectors], scratch / "repeated", "--tz", "UTC").seconds
        start = time.perf_counter()
        aggregate(all_events, all_detectors, AGGREGATIONS)
        theirs = time.perf_counter() - start
        print(f"{copies * events} events, {controllers} controllers: the study {ours:.1f} s, atspm {theirs:.1f} s")
        print(f"The study is {theirs / ours:.2f} times as fast.")


def main(binary: str, log: str, detectors: str, millions: str = "0") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        checks = compare(binary, Path(log), Path(detectors), Path(scratch))
        if float(millions):
            race(binary, Path(log), Path(detectors), Path(scratch), float(millions))
    conclude(checks)


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
