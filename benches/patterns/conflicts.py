"""Compares the `conflicts` pattern with SUMO's SSM device, on a simulated grid with bad drivers.

usage: python3 benches/patterns/conflicts.py BINARY [SEED [FOLDER]]

FOLDER keeps the simulation. Pairs that collide are left out on both sides, since SUMO then stops them dead.
"""

import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from staging import grid, simulate

THRESHOLDS = {"TTC": 1.5, "PET": 2.0}
# The least value of each measure, by pair.
Least = dict[str, dict[tuple[str, str], float]]


def ordered(one: str, other: str) -> tuple[str, str]:
    return min(one, other), max(one, other)


def note(least: Least, measure: str, pair: tuple[str, str], seconds: float) -> None:
    least[measure][pair] = min(seconds, least[measure].get(pair, seconds))


def of_sumo(folder: Path) -> tuple[Least, Least]:
    """What any vehicle's device logged, and what both of a pair did."""
    sides: Least = {"TTC": {}, "PET": {}}
    for conflict in ElementTree.parse(folder / "ssm.xml").iter("conflict"):
        for element in (element for element in conflict if element.attrib["value"] != "NA"):
            pair = (conflict.attrib["ego"], conflict.attrib["foe"])
            note(sides, element.tag.removeprefix("min"), pair, float(element.attrib["value"]))
    by_any: Least = {"TTC": {}, "PET": {}}
    by_both: Least = {"TTC": {}, "PET": {}}
    for measure, values in sides.items():
        for (ego, foe), seconds in values.items():
            note(by_any, measure, ordered(ego, foe), seconds)
            note(by_both, measure, ordered(ego, foe), max(seconds, values.get((foe, ego), math.inf)))
    return by_any, by_both


def of_wayside(binary: str, folder: Path) -> Least:
    files = [f"--data={folder / name}" for name in ("net.xml", "types.xml", "fcd.xml")]
    answer = json.loads(
        subprocess.check_output([binary, "events", "conflicts", "--format", "json", "--timeout", "10min", *files])
    )
    least: Least = {"TTC": {}, "PET": {}}
    for row in (dict(zip(answer["columns"], row, strict=True)) for row in answer["rows"]):
        for measure, seconds in {"TTC": row["min_ttc"], "PET": row["pet"]}.items():
            # SUMO has a PET only where paths cross.
            if seconds != "None" and (measure == "TTC" or row["min_ttc"] == "None" or row["kind"] == "Crossing"):
                note(least, measure, ordered(row["user"], row["other"]), seconds)
    return least


def main(binary: str, seed: int, folder: Path) -> None:
    if not (folder / "ssm.xml").exists():
        folder.mkdir(exist_ok=True)
        routes, flags = grid(folder, 3, 150, random.Random(seed))
        device = {"probability": "1", "measures": "TTC PET", "thresholds": "3 4", "file": "ssm.xml"}
        simulate(
            folder,
            routes,
            [*flags, *(f"--device.ssm.{name}={value}" for name, value in device.items())],
            seed,
            crashes=True,
        )
    collisions = ElementTree.parse(folder / "collision.xml").iter("collision")
    crashed = {ordered(collision.attrib["collider"], collision.attrib["victim"]) for collision in collisions}
    found = of_wayside(binary, folder)
    for reference, true in zip(("either device", "both devices"), of_sumo(folder), strict=True):
        below = [
            {
                (*pair, measure)
                for measure, limit in THRESHOLDS.items()
                for pair, seconds in side[measure].items()
                if 0 < seconds < limit and pair not in crashed
            }
            for side in (true, found)
        ]
        for measures in (["TTC"], ["PET"], ["TTC", "PET"]):
            theirs, ours = ({entry for entry in side if entry[2] in measures} for side in below)
            both = theirs & ours
            off = statistics.median(abs(true[measure][v, w] - found[measure][v, w]) for v, w, measure in both)
            score = f"F-score {2 * len(both) / (len(theirs) + len(ours)):.3f}, median difference {off:.2f} s"
            counts = f"{len(theirs)} in SUMO, {len(ours)} here, {len(both)} in both"
            print(f"{' and '.join(measures)} by {reference}: {counts}; {score}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3, 4):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], int([*sys.argv, "3"][2]), Path([*sys.argv[3:], scratch][0]))
