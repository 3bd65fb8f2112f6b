"""A SUMO network, as far as staging and ground truth need it."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

Point = tuple[float, float]


@dataclass
class Lane:
    edge: str
    is_internal: bool
    shape: list[Point]
    length: float
    limit_kmh: float
    next: list[str] = field(default_factory=list)

    @property
    def drawn_length(self) -> float:
        """SUMO's positions run over `length`, which need not be that of the shape."""
        return sum(math.dist(a, b) for a, b in pairwise(self.shape))


@dataclass
class Link:
    source: str
    target: str
    via: str
    direction: str
    signal: tuple[str, int] | None

    @property
    def node(self) -> str:
        return self.via.rsplit("_", 2)[0]


class Network:
    def __init__(self, path: Path) -> None:
        root = ElementTree.parse(path).getroot()
        self.lanes = {
            lane.attrib["id"]: Lane(
                edge.attrib["id"],
                edge.get("function") == "internal",
                [(float(x), float(y)) for x, y, *_ in (p.split(",") for p in lane.attrib["shape"].split())],
                float(lane.attrib["length"]),
                float(lane.attrib["speed"]) * 3.6,
            )
            for edge in root.iter("edge")
            for lane in edge.iter("lane")
        }
        self.links: list[Link] = []
        # A way across a junction may have several parts; Wayside names it by the first.
        self.first_part: dict[str, str] = {}
        for connection in (element.attrib for element in root.iter("connection")):
            source = f"{connection['from']}_{connection['fromLane']}"
            target = f"{connection['to']}_{connection['toLane']}"
            if not self.lanes[source].is_internal:
                signal = (connection["tl"], int(connection["linkIndex"])) if "tl" in connection else None
                self.links.append(Link(source, target, connection["via"], connection["dir"], signal))
                self.lanes[source].next.append(connection["via"])
                self.lanes[connection["via"]].next.append(target)
            elif "via" in connection:
                self.first_part[connection["via"]] = source
                self.lanes[source].shape += self.lanes[connection["via"]].shape

    def turn_angle(self, link: Link) -> float:
        """Degrees from the end of the incoming lane to the start of the outgoing one, left positive."""
        (a, b), (c, d) = self.lanes[link.source].shape[-2:], self.lanes[link.target].shape[:2]
        turn = math.atan2(d[1] - c[1], d[0] - c[0]) - math.atan2(b[1] - a[1], b[0] - a[0])
        return math.degrees(math.remainder(turn, math.tau))
