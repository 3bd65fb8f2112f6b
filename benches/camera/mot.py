"""MOTChallenge files."""

import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from scene import Box, area, common


class Row(NamedTuple):
    number: int
    box: Box
    score: float


def parse(text: str) -> dict[int, list[Row]]:
    frames: dict[int, list[Row]] = defaultdict(list)
    for line in text.splitlines():
        frame, number, left, top, width, height, score = map(float, line.split(",")[:7])
        frames[int(frame)].append(Row(int(number), (left, top, left + width, top + height), score))
    return frames


def overlap(a: Box, b: Box) -> float:
    shared = area(common(a, b))
    return shared / (area(a) + area(b) - shared)


def track(binary: str, detections: Path, fps: float) -> Path:
    """Runs Wayside's tracker, and writes its tracks beside the detections."""
    tracks = detections.with_name("tracks.txt")
    tracks.write_bytes(
        subprocess.run([binary, "track", str(detections), f"--fps={fps}"], check=True, capture_output=True).stdout
    )
    return tracks
