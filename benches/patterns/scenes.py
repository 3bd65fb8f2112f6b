"""Built scenes for what SUMO cannot stage, with cases on both sides of each threshold.

Each case has a crossroads of its own, far from the others.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from events import Event
from staging import STEP
from tracks import Sample, Tracks

SECONDS = 24
# When the critical moment of each case is.
MIDDLE = 12.0
LENGTH, HALF_WIDTH, LANE = 5.0, 0.9, 3.2
CASES = 80


@dataclass
class Scene:
    tracks: Tracks = field(default_factory=dict)
    facts: list[str] = field(default_factory=list)
    true: list[Event] = field(default_factory=list)
    sites: int = 0

    def new_site(self) -> None:
        """Two lanes east, through the origin and left of it, and one north."""
        self.sites += 1
        for name, (x0, y0, x1, y1) in {
            "a": (-400, 0, 400, 0),
            "b": (-400, LANE, 400, LANE),
            "n": (0, -400, 0, 400),
        }.items():
            line = f"LINESTRING({self.east + x0} {y0}, {self.east + x1} {y1})"
            self.facts += [f"Lane({name}{self.sites})", f"centreLine({name}{self.sites}, {line})"]

    @property
    def east(self) -> float:
        return self.sites * 1000.0

    def drive(self, role: str, heading: float, metres: Callable[[float], float], left: float = 0) -> str:
        """`metres` gives the front's place past the origin, by seconds after the critical moment."""
        name, (dx, dy) = f"{role}{self.sites}", (math.sin(math.radians(heading)), math.cos(math.radians(heading)))
        self.tracks[name] = []
        for time in (step * STEP for step in range(round(SECONDS / STEP))):
            ahead = metres(time - MIDDLE)
            kmh = abs(metres(time - MIDDLE + 0.001) - ahead) * 3600
            x, y = self.east + dx * ahead - dy * left, dy * ahead + dx * left
            self.tracks[name].append(Sample(time, x, y, kmh, heading))
        return name

    def happens(self, *names: str) -> None:
        self.true.append(Event(names, 0, SECONDS))


def steady(speed: float, at_middle: float) -> Callable[[float], float]:
    return lambda t: at_middle + speed * t


def braking(speed: float, slower: float, gap: float) -> Callable[[float], float]:
    """Closes in on a vehicle of the `slower` speed until `gap` behind it, then brakes to that speed
    within half of the gap. Its time to collision is then least at the moment that it brakes."""
    closing = speed - slower
    span = gap / closing

    def metres(t: float) -> float:
        slowing = min(max(t, 0), span)
        return -LENGTH - gap + slower * t + closing * (min(t, 0) + slowing - slowing * slowing / (2 * span))

    return metres


def near_misses(rng: random.Random) -> Scene:
    """The thresholds are a TTC of 1.5 s and a PET of 1 s; cases keep 0.3 s away from them."""
    scene = Scene()
    for case in range(CASES * 3):
        scene.new_site()
        is_close, speed = case % 2 == 0, rng.uniform(9, 15)
        if case < CASES * 2:
            in_lane, slower = case < CASES, rng.uniform(0, 4)
            seconds = rng.uniform(0.7, 1.2) if is_close else rng.uniform(1.8, 3)
            leader = scene.drive("leader", 90, steady(slower, 0), left=0 if in_lane else LANE)
            moves = braking(speed, slower, seconds * (speed - slower)) if in_lane else steady(speed, 0)
            follower = scene.drive("follower", 90, moves)
            if is_close and in_lane:
                scene.happens(follower, leader)
        else:
            seconds, crossing = rng.uniform(0.2, 0.7) if is_close else rng.uniform(1.3, 2.5), rng.uniform(6, 14)
            first = scene.drive("first", 0, steady(crossing, HALF_WIDTH + LENGTH))
            second = scene.drive("second", 90, steady(speed, -HALF_WIDTH - speed * seconds))
            if is_close:
                scene.happens(first, second)
    return scene


def obstructed_views(rng: random.Random) -> Scene:
    """Two cars make for one crossing. A building or a parked bus reaches at least 2 m over their line of
    sight, or stays as far behind it; in a third of the cases one car is too late for their paths to cross."""
    scene = Scene()
    for case in range(CASES * 2):
        scene.new_site()
        speed, is_hidden, is_conflict = rng.uniform(8, 14), case % 2 == 0, case % 3 > 0
        east = scene.drive("east", 90, steady(speed, 0))
        scene.drive("north", 0, steady(speed, 0 if is_conflict else -9 * speed))
        # The line of sight is x + y = -2 d at a distance d from the crossing, where d is at most 4 s of driving.
        reach = 2 * speed + rng.uniform(2, 6) * (1 if not is_hidden else -1) - (speed / 2 if is_hidden else 0)
        if case % 4 < 2:
            x, y = scene.east - reach, -reach
            ring = f"{x} {y}, {x - 30} {y}, {x - 30} {y - 30}, {x} {y - 30}, {x} {y}"
            scene.facts += [f"Building(house{case})", f"hasGeo(house{case}, POLYGON(({ring})))"]
        else:
            bus = scene.drive("bus", 90, steady(0, -reach), left=-reach - 1.25)
            scene.tracks[bus] = [sample._replace(kind="coach") for sample in scene.tracks[bus]]
        if is_hidden and is_conflict:
            scene.happens(east)
    return scene


def drive_backwards(tracks: Tracks, rng: random.Random) -> tuple[Tracks, list[Event]]:
    """Turns one track in twenty round in time, so that it runs against every lane on its way."""
    turned, true = dict(tracks), []
    for name, samples in tracks.items():
        if rng.random() < 0.05 and sum(sample.kmh / 3.6 * STEP for sample in samples) > 100:
            pairs = zip(samples, reversed(samples), strict=True)
            turned[name] = [s._replace(time=slot.time, heading=(s.heading + 180) % 360) for slot, s in pairs]
            true.append(Event((name,), samples[0].time, samples[-1].time))
    return turned, true
