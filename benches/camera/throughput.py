"""Times each technique of the data-driven windows against detection in every frame at 640 pixels.

usage: python3 benches/camera/throughput.py BINARY MODEL CLIP...
Each cell is frames a second, the speed-up, the speed-up of the whole command with its start-up, and the
F-score of the tracked boxes against the baseline's.
"""

import re
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from mot import Row, overlap, parse

ROUNDS = 3
TECHNIQUES = {
    "every frame": "--latency=0 --accuracy=1 --detect-still",
    "still frames skipped": "--latency=0 --accuracy=1",
    "lower resolution": "--latency=0 --detect-still",
    "micro-batches": "--accuracy=1 --detect-still",
    "all three, the default": "",
}


class Run(NamedTuple):
    rate: float
    seconds: float
    boxes: dict[int, list[Row]]


def run(command: list[str]) -> Run:
    began = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    return Run(float(re.findall(r"at (\d+) frames a second", done.stderr)[0]), seconds, parse(done.stdout))


def f_score(reference: dict[int, list[Row]], own: dict[int, list[Row]]) -> float:
    """Boxes are paired one to one where they overlap by half."""
    matched = 0
    for frame, rows in reference.items():
        free = [row.box for row in own.get(frame, [])]
        for row in rows:
            overlaps = [overlap(row.box, box) for box in free]
            if max(overlaps, default=0) >= 0.5:
                del free[overlaps.index(max(overlaps))]
                matched += 1
    return 2 * matched / sum(len(rows) for boxes in (reference, own) for rows in boxes.values())


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    binary, model, *clips = sys.argv[1:]
    cells: dict[str, list[str]] = {name: [] for name in TECHNIQUES}
    for clip in clips:
        commands = [[binary, "track", clip, "--model", model, *flags.split()] for flags in TECHNIQUES.values()]
        rounds = [[run(command) for command in commands] for _ in range(ROUNDS)]
        medians = [
            Run(statistics.median(r.rate for r in runs), statistics.median(r.seconds for r in runs), runs[0].boxes)
            for runs in zip(*rounds, strict=True)
        ]
        base = medians[0]
        for name, own in zip(TECHNIQUES, medians, strict=True):
            speed = f"{own.rate:.0f}, **{own.rate / base.rate:.2f}×**, {base.seconds / own.seconds:.2f}×"
            cells[name].append(f"{speed}, F {f_score(base.boxes, own.boxes):.3f}")
    print("| technique |", " | ".join(clip.rsplit("/")[-1] for clip in clips), "|\n|" + " --- |" * (len(clips) + 1))
    for name, row in cells.items():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()
