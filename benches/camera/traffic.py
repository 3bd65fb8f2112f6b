"""A road with two carriageways in SUMO, and where each vehicle was."""

import math
import random
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

FPS = 20
SECONDS = 300
# Length, width and height in metres.
BODIES = {"car": (4.5, 1.8, 1.5), "van": (5.5, 2.0, 2.3), "truck": (9.0, 2.4, 3.3)}


class Road(NamedTuple):
    lanes: int
    metres_a_second: float
    vehicles_an_hour: int
    # Of the bend; 0 for a straight road.
    radius: float


class Vehicle(NamedTuple):
    name: str
    kind: str
    # The middle of the front bumper.
    x: float
    y: float
    heading: float
    lane: str
    metres: float


def simulate(folder: Path, road: Road, seed: int) -> list[list[Vehicle]]:
    """The vehicles in each frame. The road runs along x and through the origin; three cars are parked beside it."""
    shape = [(x, x * x / (2 * road.radius) if road.radius else 0) for x in range(-400, 521, 10)]
    ends = (f'<node id="{name}" x="{x}" y="{y}"/>' for name, (x, y) in (("a", shape[0]), ("b", shape[-1])))
    (folder / "nodes.xml").write_text(f"<nodes>{''.join(ends)}</nodes>")
    edges, flows, rng = "", "", random.Random(seed)
    for name, points in (("ab", shape), ("ba", shape[::-1])):
        edges += f'<edge id="{name}" from="{name[0]}" to="{name[1]}" numLanes="{road.lanes}" '
        edges += f'speed="{road.metres_a_second}" shape="{" ".join(f"{x},{y}" for x, y in points)}"/>'
    for begin in range(0, SECONDS, 30):
        for name in ("ab", "ba"):
            rate = road.vehicles_an_hour / 3600 * rng.uniform(0.4, 1.6)
            flows += f'<flow id="{name}{begin}" from="{name}" to="{name}" begin="{begin}" end="{begin + 30}" '
            flows += f'period="exp({rate})" type="mix" departLane="random" departSpeed="desired"/>'
    types = "".join(
        f'<vType id="{kind}" length="{BODIES[kind][0]}" width="{BODIES[kind][1]}" probability="{share}" '
        f'speedFactor="normc({factor},0.17,0.6,1.5)" lcKeepRight="3" lcSpeedGain="2"/>'
        for kind, share, factor in (("car", 0.8, 1.0), ("van", 0.12, 0.95), ("truck", 0.08, 0.75))
    )
    (folder / "edges.xml").write_text(f"<edges>{edges}</edges>")
    (folder / "routes.xml").write_text(
        f'<routes><vTypeDistribution id="mix">{types}</vTypeDistribution>{flows}</routes>'
    )
    network = "netconvert -n nodes.xml -e edges.xml -o net.xml --no-turnarounds --offset.disable-normalization -X never"
    run = f"sumo -n net.xml -r routes.xml -X never -W --seed {seed} --end {SECONDS} --step-length {1 / FPS}"
    for command in (network, f"{run} --lanechange.duration 3 --fcd-output fcd.xml"):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    kerb = -3.2 * road.lanes - 1.5
    parked = [Vehicle(f"parked{x}", "car", x, kerb + shape[40 + x // 10][1], 90, "", 0) for x in (40, 50, 70)]
    frames = []
    for _, step in ElementTree.iterparse(folder / "fcd.xml"):
        if step.tag == "timestep":
            frames.append(
                parked + [vehicle(element.attrib) for element in step if -60 < float(element.attrib["x"]) < 320]
            )
            step.clear()
    return frames


def vehicle(fcd: dict[str, str]) -> Vehicle:
    x, y, heading, metres = (float(fcd[key]) for key in ("x", "y", "angle", "pos"))
    return Vehicle(fcd["id"], fcd["type"], x, y, heading, fcd["lane"], metres)


def corners(vehicle: Vehicle) -> list[tuple[float, float, float]]:
    length, width, height = BODIES[vehicle.kind]
    east, north = math.sin(math.radians(vehicle.heading)), math.cos(math.radians(vehicle.heading))
    return [
        (vehicle.x - back * east + side * north, vehicle.y - back * north - side * east, up)
        for back in (0, length)
        for side in (-width / 2, width / 2)
        for up in (0, height)
    ]
