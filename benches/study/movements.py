"""Counts Braunschweig's turning movements without Wayside, and compares the study, with and without a map.

usage: python3 benches/study/movements.py BINARY TRAJECTORIES MAP
"""

import cmath
import csv
import math
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from reports import conclude, report, table

# Places are complex numbers in UTM. The middle and the bearings were read off a plot of the tracks.
MIDDLE = complex(604770, 5792791)
BEARINGS = {"North": 340, "East": 73, "South": 160, "West": 260}
ARMS = {name: cmath.rect(1, math.radians(90 - degrees)) for name, degrees in BEARINGS.items()}
# Metres from the middle beyond which a place is on an arm.
OUTSIDE = 25
NOT_DRIVEN = ("pedestrian", "bicycle")


def arm_at_end(path: list[complex]) -> str | None:
    """Within the junction, the path's last 3 m must head out along an arm, in that arm's half."""
    end = path[-1]
    step = next((end - place for place in reversed(path) if abs(end - place) > 3), None)
    if step is None:
        return None
    direction = end if abs(end) > OUTSIDE else step
    name = min(ARMS, key=lambda name: abs(cmath.phase(direction / ARMS[name])))
    return name if abs(cmath.phase(step / ARMS[name])) < math.radians(40) and (end / ARMS[name]).real > 0 else None


def count(trajectories: Path) -> Counter[tuple[str, str]]:
    paths: defaultdict[str, list[complex]] = defaultdict(list)
    votes: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    with trajectories.open() as file:
        for row in csv.DictReader(file):
            paths[row["id"]].append(complex(float(row["center_easting"]), float(row["center_northing"])) - MIDDLE)
            for title in (title for title in row if title.startswith("classifications_")):
                votes[row["id"]][title] += float(row[title])
    driven = (path for id, path in paths.items() if not max(votes[id], key=votes[id].__getitem__).endswith(NOT_DRIVEN))
    ends = ((arm_at_end(path[::-1]), arm_at_end(path)) for path in driven)
    return Counter((first, last) for first, last in ends if first and last)


def studied(binary: str, files: list[Path]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as out:
        report(binary, files, Path(out))
        for row in table(Path(out), "movements"):
            first, last = (re.findall("|".join(ARMS), row[end])[-1] for end in ("from", "to"))
            counts[first, last] += int(row["count"]) * (row["class"].lower() not in NOT_DRIVEN)
    return counts


def main(binary: str, trajectories: str, network: str) -> None:
    own = count(Path(trajectories))
    alone, mapped = studied(binary, [Path(trajectories)]), studied(binary, [Path(trajectories), Path(network)])
    checks = {}
    for movement in sorted(own | alone | mapped):
        figures = f"{own[movement]} here, {alone[movement]} from the tracks alone, {mapped[movement]} with the map"
        off = max(abs(found[movement] - own[movement]) for found in (alone, mapped))
        checks[f"{' to '.join(movement)}: {figures}"] = off <= max(2, 0.03 * own[movement])
    conclude(checks)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
