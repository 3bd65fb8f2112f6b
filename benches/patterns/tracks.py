"""Tracks as SUMO knows them, and as Wayside gets them."""

import math
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

# Each coordinate drifts on its own: its standard deviation in metres, and its memory in seconds.
ERROR_METRES = 1.0
ERROR_SECONDS = 30.0
LOSS = 0.1
# The share of the tracks that a tracker loses for a moment, and of those that it splits in two. Each goes on under
# another id, which ends in SECOND_PART.
BREAKS = 0.1
SECOND_PART = "+again"


class Sample(NamedTuple):
    time: float
    x: float
    y: float
    kmh: float
    heading: float
    kind: str = "DEFAULT_VEHTYPE"
    lane: str = ""
    metres: float = 0.0


Tracks = dict[str, list[Sample]]


def read_fcd(path: Path) -> Tracks:
    tracks: Tracks = defaultdict(list)
    for _, step in ElementTree.iterparse(path):
        if step.tag == "timestep":
            for vehicle in (element.attrib for element in step):
                x, y, speed, angle, metres = (float(vehicle[key]) for key in ("x", "y", "speed", "angle", "pos"))
                time = float(step.attrib["time"])
                sample = Sample(time, x, y, speed * 3.6, angle, vehicle["type"], vehicle["lane"], metres)
                tracks[vehicle["id"]].append(sample)
            step.clear()
    return dict(tracks)


def degrade(tracks: Tracks, rng: random.Random) -> Tracks:
    """Adds a Gauss-Markov position error to each track, and loses samples."""
    degraded: Tracks = {}
    for name, samples in tracks.items():
        east, north, before, degraded[name] = 0.0, 0.0, -math.inf, []
        for sample in samples:
            kept = math.exp((before - sample.time) / ERROR_SECONDS)
            spread = ERROR_METRES * math.sqrt(1 - kept * kept)
            east, north, before = east * kept + rng.gauss(0, spread), north * kept + rng.gauss(0, spread), sample.time
            if rng.random() >= LOSS:
                degraded[name].append(sample._replace(x=sample.x + east, y=sample.y + north))
    return degraded


def break_up(tracks: Tracks, rng: random.Random) -> Tracks:
    """Ends and splits tracks as real trackers do, and flips the heading in the last second of a third of them."""
    pieces: Tracks = {}
    for name, samples in tracks.items():
        cut, fate = rng.choice(samples).time, rng.random()
        if fate < BREAKS:
            pieces[name] = [s for s in samples if s.time <= cut]
            pieces[name + SECOND_PART] = [s for s in samples if s.time > cut + 1]
        elif fate < 2 * BREAKS:
            pieces[name] = [s for s in samples if s.time <= cut + 2]
            pieces[name + SECOND_PART] = [s._replace(x=s.x + 0.3) for s in samples if s.time > cut]
        else:
            pieces[name] = samples

    def flipped(samples: list[Sample]) -> list[Sample]:
        return [s._replace(heading=(s.heading + 180) % 360) if s.time > samples[-1].time - 1 else s for s in samples]

    return {name: flipped(piece) if rng.random() < 1 / 3 else piece for name, piece in pieces.items() if piece}


def write_fcd(tracks: Tracks, path: Path) -> None:
    """Position, speed, heading and type only: never the lane."""
    steps: dict[float, list[str]] = defaultdict(list)
    for name, samples in tracks.items():
        for s in samples:
            place = f'x="{s.x:.2f}" y="{s.y:.2f}" angle="{s.heading:.2f}" speed="{s.kmh / 3.6:.2f}"'
            steps[round(s.time, 1)].append(f'<vehicle id="{name}" type="{s.kind}" {place}/>')
    body = (f'<timestep time="{time}">{"".join(steps[time])}</timestep>\n' for time in sorted(steps))
    path.write_text(f"<fcd-export>\n{''.join(body)}</fcd-export>\n")
