"""A seeded grid city at constant traffic density: 10 Hz tracks, lanes, and 1 Hz signal states."""

import hashlib
import math
import random
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Metres: between two intersections, from the centre of one to its stop lines, and across a lane.
BLOCK_LENGTH, SETBACK, LANE_WIDTH = 200.0, 10.0, 3.5
SAMPLES_PER_SECOND = 10
VEHICLES_PER_INTERSECTION = 12.5
HEADINGS = [(1, 0), (0, 1), (-1, 0), (0, -1)]
TYPES = ["Car"] * 12 + ["Taxi"] * 3 + ["Bus"] * 2 + ["Truck"] * 2 + ["Pedestrian"]
ONTOLOGY = Path(__file__).with_name("city.ttl")

Point = tuple[float, float]


@dataclass(frozen=True)
class Leg:
    """The intersection in column `i` and row `j`, and a direction of travel there, as an index of HEADINGS."""

    i: int
    j: int
    heading: int

    def __str__(self) -> str:
        return f"{self.i}_{self.j}_{self.heading}"

    def ahead(self) -> "Leg":
        """The arrival at the next intersection."""
        dx, dy = HEADINGS[self.heading]
        return Leg(self.i + dx, self.j + dy, self.heading)

    def stays_within(self, size: int) -> bool:
        ahead = self.ahead()
        return 0 <= ahead.i < size and 0 <= ahead.j < size

    def exits(self, size: int) -> list["Leg"]:
        """The ways on after this arrival. Straight on is listed twice, which makes it twice as likely."""
        legs = (Leg(self.i, self.j, (self.heading + turn) % 4) for turn in (0, 0, 1, 3))
        return [leg for leg in legs if leg.stays_within(size)]

    def point(self, along: float, right: float) -> Point:
        dx, dy = HEADINGS[self.heading]
        return self.i * BLOCK_LENGTH + dx * along + dy * right, self.j * BLOCK_LENGTH + dy * along - dx * right

    def lane_polygon(self, start: float, end: float) -> str:
        corners = (start, 0), (end, 0), (end, LANE_WIDTH), (start, LANE_WIDTH), (start, 0)
        return "POLYGON((" + ", ".join("{} {}".format(*self.point(*corner)) for corner in corners) + "))"

    def is_red(self, time: float) -> bool:
        return (int(time + 7 * self.i + 11 * self.j) // 30 + self.heading) % 2 == 0


def road_network(size: int, seconds: int) -> dict[str, list[str]]:
    """The lines of each file that describes lanes and signals."""
    facts, lanes, stop_lines, stop_line_facts = [], [], [], []
    links: set[tuple[str, str]] = set()
    states: list[tuple[int, str, str]] = []
    for leg in (Leg(i, j, heading) for i in range(size) for j in range(size) for heading in range(4)):
        if not leg.stays_within(size):
            continue
        arrival = leg.ahead()
        lane, signal, junction = f"in{arrival}", f"s{arrival}", f"I{arrival.i * size + arrival.j}"
        polygon = leg.lane_polygon(BLOCK_LENGTH / 2, BLOCK_LENGTH - SETBACK)
        facts += [f"LaneOut(out{leg})", f"hasGeo(out{leg}, {leg.lane_polygon(SETBACK, BLOCK_LENGTH / 2)})"]
        facts += [f"LaneIn({lane})", f"hasGeo({lane}, {polygon})"]
        facts += [f"hasSignal({lane}, {signal})", f"isPartOf({lane}, {junction})", f"Intersection({junction})"]
        lanes.append(f'{lane},{junction},{signal},"{polygon}"')
        # A stop line has a fifth decimal and the tracks have four, so no sample lies on a line.
        (ax, ay), (bx, by) = (leg.point(BLOCK_LENGTH - SETBACK + 5e-5, right) for right in (0, LANE_WIDTH))
        stop_lines.append(f"{lane},{signal},{ax},{ay},{bx},{by}")
        stop_line_facts.append(f"stopLine({lane}, LINESTRING({ax} {ay}, {bx} {by}))")
        for onward in arrival.exits(size):
            links |= {(lane, f"out{onward}"), (f"out{onward}", f"in{onward.ahead()}")}
        states += [(time, signal, "R" if arrival.is_red(time) else "G") for time in range(seconds + 1)]
    states.sort()
    facts += [f"connect({source}, {target})" for source, target in sorted(links)]
    facts += [f"signalState({signal}, {state}) @ {time}" for time, signal, state in states]
    return {
        "city.facts": facts,
        "lanes.csv": lanes,
        "lines.csv": stop_lines,
        "lines.facts": stop_line_facts,
        "links.csv": [",".join(link) for link in sorted(links)],
        "signals.csv": [f"{time},{signal},{state}" for time, signal, state in states],
    }


def track(rng: random.Random, size: int, steps: int, name: str, kind: str, stops_at_red: bool) -> Iterator[str]:
    """One road user's rows of tracks.csv, with noise on position and speed."""
    leg = rng.choice(Leg(rng.randrange(size), rng.randrange(size), rng.randrange(4)).exits(size))
    arrival = leg.ahead()
    speed = desired_speed = 1.4 if kind == "Pedestrian" else rng.uniform(6, 16)
    along, queue_length = rng.uniform(0, BLOCK_LENGTH - 1), rng.uniform(12, 70)
    clock_offset = rng.randrange(1000 // SAMPLES_PER_SECOND) / 1000
    for step in range(steps):
        time = step / SAMPLES_PER_SECOND
        if stops_at_red and 0 < BLOCK_LENGTH - queue_length - along < 30 and arrival.is_red(time):
            speed = max(0.0, speed - 4.5 / SAMPLES_PER_SECOND)
        else:
            speed = min(desired_speed, speed + 2 / SAMPLES_PER_SECOND)
        along += speed / SAMPLES_PER_SECOND
        if along >= BLOCK_LENGTH:
            leg, along = rng.choice(arrival.exits(size)), along - BLOCK_LENGTH
            arrival = leg.ahead()
        x, y = leg.point(along, LANE_WIDTH / 2)
        x, y, kmh = x + rng.gauss(0, 0.05), y + rng.gauss(0, 0.05), abs(speed * 3.6 + rng.gauss(0, 0.3))
        yield f"{time + clock_offset:.3f},{name},{kind},{x:.4f},{y:.4f},{kmh:.3f}"


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def generate(folder: Path, vehicles: int, seed: int, seconds: int) -> None:
    """Wayside reads the .facts files and tracks.csv. The SQL engines read every .csv file."""
    rng, size = random.Random(seed), max(3, round(math.sqrt(vehicles / VEHICLES_PER_INTERSECTION)))
    files = road_network(size, seconds) | {"actors.csv": [], "tracks.csv": ["time,id,type,x,y,speed"]}
    tracks = []
    for number in range(vehicles):
        name, kind, maker = f"v{number}", rng.choice(TYPES), f"M{rng.randrange(12)}"
        files["actors.csv"].append(f"{name},{kind},{maker}")
        files["city.facts"].append(f"vehicleMaker({name}, {maker})")
        steps = seconds * SAMPLES_PER_SECOND + 1
        tracks.append(list(track(rng, size, steps, name, kind, stops_at_red=number % 50 != 0)))
    files["tracks.csv"] += (row for step in zip(*tracks, strict=True) for row in step)
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        write_lines(folder / name, lines)


def cached(vehicles: int, seed: int, seconds: int) -> Path:
    """The city's folder, which stays in the temporary directory for later runs of the same generator."""
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    folder = Path(tempfile.gettempdir(), f"wayside-yardstick-{vehicles}-{seconds}-{seed}-{version}")
    if not (folder / "done").exists():
        generate(folder, vehicles, seed, seconds)
        (folder / "done").touch()
    return folder


def wayside_flags(folder: Path, *files: str) -> list[str]:
    data = [word for name in files for word in ("--data", str(folder / name))]
    return ["--crs", "local", "--ontology", str(ONTOLOGY), *data]
