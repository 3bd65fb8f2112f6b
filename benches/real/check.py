"""Checks the patterns against what independent scripts found in three public recordings.

usage: python3 benches/real/check.py BINARY DATA_FOLDER DLR_FOLDER

DATA_FOLDER has `vissim` and `real`. DLR_FOLDER has the `raw_data` of DLR's urban recording.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

NOON = 1695556800
RUNNERS = [95.2, 96.7, 175.3, 687.9]
# Left, straight and right, of the motor vehicles that go from the stop line to an exit, by the approach's edge.
TURNS = {"-3.22": (11, 54, 11), "-5.5": (50, 55, 10), "-2.10": (53, 36, 33), "-1.23": (11, 67, 39)}
FROM_THE_LINE = 'use "lib/events.cq" q(v) : crossedLine(v, lane)[all], isManaged(lane, _), Vehicle(v)'
EXITS = 'use "lib/flows.cq" q(v, t) : countedOut(v, lane)[all] @ t, isManaged(lane, _)'


def ask(binary: str, files: list[Path], *entries: str) -> list[list[list[Any]]]:
    """The rows of each entry, from one load of the files."""
    command = [binary, "repl", "--format", "json", "--timeout", "10min", *(f"--data={file}" for file in files)]
    done = subprocess.run(command, input="\n".join(entries) + "\n", stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line)["rows"] for line in done.stdout.splitlines()]


def braunschweig(binary: str, real: Path, dlr: Path) -> dict[str, bool]:
    files = [dlr / "raw_data/trajectories", dlr / "raw_data/traffic_lights", *real.glob("braunschweig*")]
    patterns = (f":events {name}" for name in ("red-light-violation", "red-light-risk", "turn", "accident"))
    violations, risks, turns, accidents, from_line = ask(binary, files, *patterns, FROM_THE_LINE)
    found = Counter((row[4].rpartition("_")[0], row[3]) for row in turns if [row[2]] in from_line)
    expected = (
        (edge, *pair) for edge, row in TURNS.items() for pair in zip(("Left", "Straight", "Right"), row, strict=True)
    )
    return {
        "Braunschweig has its four runners and no others": [round(row[0] - NOON, 1) for row in violations] == RUNNERS,
        "each was warned of": {row[2] for row in violations} <= {row[2] for row in risks},
        "nobody who creeps or moves off at green was": all(row[5] > 15 for row in risks),
        "its turns are within two vehicles": all(abs(found[edge, turn] - count) <= 2 for edge, turn, count in expected),
        "it has no accident": not accidents,
    }


def main(binary: str, data: str, dlr: str) -> None:
    checks = braunschweig(binary, Path(data, "real"), Path(dlr))
    entries = (":events red-light-violation", ":events accident", EXITS)
    violations, accidents, exits = ask(binary, [Path(data, "vissim")], *entries)
    checks["Vissim has 15 violations in 298 exits"] = (len(violations), len(exits)) == (15, 298)
    checks["Vissim has no accident"] = not accidents
    checks["k729 has no accident"] = ask(binary, [Path(data, "real/k729")], ":events accident") == [[]]
    for check, holds in checks.items():
        print("ok  " if holds else "FAIL", check)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
