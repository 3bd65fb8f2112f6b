"""Runs SUMO with drivers who misbehave."""

import random
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from network import Network

SECONDS = 300
STEP = 0.2
# Each is given to this share of the cars.
ROLES = {"runner": 0.04, "speeder": 0.03, "dawdler": 0.03, "unloader": 0.02, "parker": 0.015}
CRASH_ROLES = {"reckless": 0.05, "inattentive": 0.03}
TYPES = """<additional>
<vType id="car" length="4.5" minGap="2"/>
<vType id="runner" length="4.5" jmDriveAfterRedTime="1000" jmDriveAfterYellowTime="1000"/>
<vType id="speeder" length="4.5" speedFactor="1.5" speedDev="0.05"/>
<vType id="dawdler" length="4.5" maxSpeed="5"/>
<vType id="unloader" length="6" vClass="delivery"/>
<vType id="parker" length="4.5"/>
<vType id="reckless" length="4.5" jmDriveAfterRedTime="1000" jmIgnoreFoeProb="1" jmIgnoreFoeSpeed="50"
       jmIgnoreJunctionFoeProb="1"/>
<vType id="inattentive" length="4.5" actionStepLength="3" tau="0.5"/>
<timedEvent type="SaveTLSStates" dest="tls.xml"/>
</additional>"""


def bologna(folder: Path, scenario: Path) -> tuple[ElementTree.Element, list[str]]:
    """Copies the network. Gives the cars, and the flags for the rest of the scenario."""
    shutil.copyfile(scenario / "acosta_buslanes.net.xml", folder / "net.xml")
    shutil.copyfile(scenario / "acosta_vtypes.add.xml", folder / "own-types.xml")
    routes = ElementTree.parse(scenario / "acosta.rou.xml").getroot()
    routes[:] = [vehicle for vehicle in routes if float(vehicle.attrib["depart"]) < SECONDS]
    others = f"own-types.xml,{scenario}/acosta_bus_stops.add.xml,{scenario}/acosta_tls.add.xml"
    return routes, ["-a", f"types.xml,loops.xml,{others}", "-r", f"cars.xml,{scenario}/acosta_busses.rou.xml"]


def grid(folder: Path, side: int, block: int, rng: random.Random) -> tuple[ElementTree.Element, list[str]]:
    """Generates a signalled grid of two-lane roads, with random walks over it."""
    shape = ["--grid", f"--grid.number={side}", f"--grid.length={block}", "--grid.attach-length=150", "-L", "2"]
    options = ["--tls.guess", "--tls.guess.threshold=60", "--tls.cycle.time=70", "-X", "never", "-o", "net.xml"]
    subprocess.run(["netgenerate", *shape, *options], cwd=folder, check=True, capture_output=True)
    network = Network(folder / "net.xml")
    onward: dict[str, dict[str, float]] = {}
    for link in network.links:
        weight = {"s": 6.0, "t": 0.25}.get(link.direction, 2.0)
        onward.setdefault(network.lanes[link.source].edge, {})[network.lanes[link.target].edge] = weight
    routes = ElementTree.Element("routes")
    for number in range(side * side * 45):
        edges = [rng.choice(sorted(onward))]
        for _ in range(rng.randrange(2, 7)):
            choices = onward[edges[-1]]
            following = rng.choices(list(choices), list(choices.values()))[0]
            if following in edges:
                break
            edges.append(following)
        depart = f"{number * SECONDS * 0.8 / (side * side * 45):.1f}"
        attributes = {"id": f"car{number}", "type": "car", "depart": depart, "departLane": "best"}
        # A trip that ended at a stop line would seem to run the light, and trip the loop there.
        attributes["arrivalPos"] = "40"
        ElementTree.SubElement(ElementTree.SubElement(routes, "vehicle", attributes), "route", edges=" ".join(edges))
    return routes, ["-a", "types.xml,loops.xml", "-r", "cars.xml"]


def cast(routes: ElementTree.Element, network: Network, roles: dict[str, float], rng: random.Random) -> None:
    for vehicle in routes:
        role = rng.choices([*roles, ""], [*roles.values(), 1 - sum(roles.values())])[0]
        # Vehicles that may use bus lanes keep their type, or their routes would be closed to them.
        if not role or vehicle.get("type") == "ignoring":
            continue
        vehicle.set("type", role)
        edges = vehicle[0].attrib["edges"].split()
        roomy = [e for e in edges[1:4] if f"{e}_1" in network.lanes and network.lanes[f"{e}_0"].length > 80]
        if role in ("unloader", "parker") and roomy:
            place = f"{network.lanes[f'{roomy[0]}_0'].length * rng.uniform(0.3, 0.6):.1f}"
            duration = rng.uniform(20, 50) if role == "unloader" else rng.uniform(135, 170)
            ElementTree.SubElement(vehicle, "stop", edge=roomy[0], endPos=place, duration=f"{duration:.0f}")


def simulate(folder: Path, routes: ElementTree.Element, flags: list[str], seed: int, crashes: bool) -> None:
    network = Network(folder / "net.xml")
    cast(routes, network, CRASH_ROLES if crashes else ROLES, random.Random(seed))
    ElementTree.ElementTree(routes).write(folder / "cars.xml")
    (folder / "types.xml").write_text(TYPES)
    loops = ElementTree.Element("additional")
    for name, lane in network.lanes.items():
        # SUMO's loops fail an assertion on vehicles that collide.
        if lane.next and not lane.is_internal and lane.length > 20 and not crashes:
            # The counts are compared over the loops' first period.
            place = {"id": name, "lane": name, "pos": "-0.1", "period": str(SECONDS - 22), "file": "counts.xml"}
            ElementTree.SubElement(loops, "inductionLoop", place)
    ElementTree.ElementTree(loops).write(folder / "loops.xml")
    outputs = ["fcd", "lanechange", "stop", "tripinfo", "collision", "vehroute"]
    command = ["sumo", "-n", "net.xml", *flags, "-X", "never", "-W", "--no-step-log", f"--seed={seed}"]
    command += [f"--end={SECONDS}", f"--step-length={STEP}", *(f"--{kind}-output={kind}.xml" for kind in outputs)]
    command += ["--vehroute-output.write-unfinished", "--stop-output.write-unfinished", "--ignore-route-errors"]
    command += ["--collision.mingap-factor=0", f"--collision.action={'remove' if crashes else 'warn'}"]
    if crashes:
        command += ["--collision.check-junctions", "--collision.stoptime=30"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
