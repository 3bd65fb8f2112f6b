"""Runs `wayside report`, and reads its tables."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measured(*command: str | Path) -> Cost:
    """The time and the peak memory of a command that must succeed."""
    start = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def report(binary: str, files: list[Path], out: Path, *flags: str) -> Cost:
    return measured(binary, "report", "--timeout", "1h", "--out", out, *flags, *(f"--data={file}" for file in files))


def table(folder: Path, name: str) -> list[dict[str, str]]:
    with (folder / f"{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def conclude(checks: dict[str, bool]) -> None:
    for check, holds in checks.items():
        print("ok  " if holds else "FAIL", check)
    sys.exit(not all(checks.values()))
