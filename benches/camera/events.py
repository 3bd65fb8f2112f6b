"""Scores passBy, follows, laneChange and high-volume on SUMO's traffic, through a camera and Wayside's tracker.

usage: python3 benches/camera/events.py BINARY
Needs SUMO. Each cell is precision / recall / F-score.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from mot import overlap, parse, track
from scene import SCENES, Scene, stage
from traffic import FPS
from true_events import WINDOW, Event, Truth

# Seconds by which an event's time may be off.
SLACK = 2


def vehicle_of(scene: Scene, tracks: Path) -> dict[str, str]:
    """For each track, the vehicle that most of its boxes lie on."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for frame, rows in parse(tracks.read_text()).items():
        for found in rows:
            votes[f"tracks_{found.number}"].update(
                name for name, box in scene.boxes[frame - 1].items() if overlap(box, found.box) >= 0.5
            )
    return {name: counts.most_common(1)[0][0] for name, counts in votes.items() if counts}


def found_events(command: list[str], vehicles: dict[str, str], threshold: float) -> dict[str, list[Event]]:
    def rows(*query: str) -> list[list[Any]]:
        answer = subprocess.run([*command, *query], check=True, capture_output=True).stdout
        found: list[list[Any]] = json.loads(answer)["rows"]
        return found

    def named(*tracks: str) -> tuple[str, ...]:
        return tuple(vehicles.get(name, name) for name in tracks)

    changes: list[Event] = []
    # One lane change shows against each neighbour, at slightly different times.
    for name, time in sorted(rows("-e", "q(v, t) : laneChange(v, _)[all] @ t")):
        if not changes or changes[-1][0] != named(name) or time - changes[-1][1] > SLACK:
            changes.append((named(name), time))
    windows = ("--every", f"{WINDOW}s", "--from", str(WINDOW))
    return {
        "passBy": [(named(a, b), time) for a, b, time in rows("-e", "q(a, b, t) : passBy(a, b)[all] @ t")],
        "follows": list(
            {(named(a, b), end) for end, a, b in rows("-e", f"q(a, b) : follows(a, b)[{WINDOW}s]", *windows)}
        ),
        "laneChange": changes,
        "high-volume": [((), row[0]) for row in rows("high-volume", f"--set=threshold={threshold}", *windows)],
    }


def compare(true: list[Event], found: list[Event]) -> Counter[str]:
    """Each true event is paired with at most one that was found."""
    unpaired = sorted(found)
    for key, time in true:
        for partner in [event for event in unpaired if event[0] == key and abs(event[1] - time) <= SLACK][:1]:
            unpaired.remove(partner)
    return Counter(true=len(true), found=len(found), matched=len(found) - len(unpaired))


def cell(counts: Counter[str]) -> str:
    true, found, matched = (counts[key] for key in ("true", "found", "matched"))
    return (
        f"{matched / max(found, 1):.2f} / {matched / max(true, 1):.2f} / **{2 * matched / max(true + found, 1):.2f}**"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, nargs="+", default=[7, 8, 9])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the scenes for the next run")
    args = parser.parse_args()
    scores: dict[tuple[str, str], dict[bool, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    lone_changes = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, seed in ((name, seed) for name in SCENES for seed in args.seeds):
            scene = stage(name, args.keep or Path(scratch), seed)
            truth, tracks = Truth(scene), track(args.binary, scene.folder / "det.txt", FPS)
            # The whole number at which about half of the windows have a high volume.
            threshold = round(statistics.median(truth.averages().values()))
            busy: list[Event] = [((), end) for end, mean in truth.averages().items() if mean > threshold]
            true = {
                "passBy": truth.passes(),
                "follows": truth.following(),
                "laneChange": truth.lane_changes(True),
                "high-volume": busy,
            }
            lone_changes += len(truth.lane_changes(False)) - len(true["laneChange"])
            for is_calibrated in (True, False):
                command = [args.binary, "query", f"--data={tracks}", f"--fps={FPS}", "--format=json"]
                command += [f"--calibration={scene.folder / 'calibration.csv'}"] * is_calibrated
                for operator, found in found_events(command, vehicle_of(scene, tracks), threshold).items():
                    for place in (name, "all"):
                        scores[operator, place][is_calibrated].update(compare(true[operator], found))
    print("| operator | scene | true events | calibrated | uncalibrated |\n| --- | --- | --- | --- | --- |")
    for (operator, place), counts in sorted(scores.items(), key=lambda item: (item[0][0], item[0][1] == "all")):
        print(f"| `{operator}` | {place} | {counts[True]['true']} | {cell(counts[True])} | {cell(counts[False])} |")
    print(f"\n{lone_changes} more lane changes had no other vehicle to be seen against.")


if __name__ == "__main__":
    main()
