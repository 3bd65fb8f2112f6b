"""What really happened in a simulation, from SUMO's own outputs and the lanes really driven.

Where SUMO has no notion of an event, it is the pattern's definition with its default parameters,
applied to the true lanes and positions.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, permutations
from pathlib import Path
from xml.etree import ElementTree

from events import Event, Key, runs
from network import Link, Network
from staging import SECONDS, STEP
from tracks import Sample, read_fcd


def leads(a: Sample, b: Sample) -> bool:
    """Whether the front of `a` is a little ahead of that of `b`, going the same way."""
    east, north, facing = a.x - b.x, a.y - b.y, math.radians(b.heading)
    forward, right = (
        east * math.sin(facing) + north * math.cos(facing),
        east * math.cos(facing) - north * math.sin(facing),
    )
    is_parallel = abs(math.remainder(a.heading - b.heading, 360)) < 20
    return is_parallel and forward > 3 and abs(right) < 7.5 and math.hypot(east, north) <= 25


class Truth:
    def __init__(self, folder: Path) -> None:
        self.folder, self.network = folder, Network(folder / "net.xml")
        self.tracks = read_fcd(folder / "fcd.xml")
        self.states = {(s["id"], round(float(s["time"]), 1)): s["state"] for s in self.output("tls", "tlsState")}
        self.ticks: dict[float, dict[str, Sample]] = defaultdict(dict)
        for name, samples in self.tracks.items():
            for sample in (sample for sample in samples if sample.time % 1 == 0):
                self.ticks[sample.time][name] = sample

    def output(self, name: str, tag: str) -> list[dict[str, str]]:
        return [element.attrib for element in ElementTree.parse(self.folder / f"{name}.xml").iter(tag)]

    def lane(self, sample: Sample) -> str:
        return self.network.first_part.get(sample.lane, sample.lane)

    def edge(self, lane: str) -> str:
        return self.network.lanes[lane].edge

    def windows(self, seconds: float) -> Iterator[tuple[str, float, list[Sample]]]:
        """Each vehicle's samples in the last `seconds`, at each whole second of its trip."""
        count = round(seconds / STEP)
        for name, samples in self.tracks.items():
            for index in (index for index, sample in enumerate(samples) if sample.time % 1 == 0):
                yield name, samples[index].time, samples[max(0, index - count) : index + 1]

    def junctions(self) -> Iterator[tuple[str, Link, float, float]]:
        """Each passage: the vehicle, the link, and when it was first past the line and past the junction."""
        links: dict[tuple[str, str], list[Link]] = defaultdict(list)
        for link in self.network.links:
            links[self.edge(link.source), self.edge(link.target)].append(link)
        for vehicle in ElementTree.parse(self.folder / "vehroute.xml").iter("vehicle"):
            name, edges = vehicle.attrib["id"], next(vehicle.iter("route")).attrib["edges"].split()
            # Twice the place on the route; odd in the junction after an edge.
            places = {edge: 2 * index for index, edge in enumerate(edges)}
            places |= {self.edge(k.via): 2 * i + 1 for i, pair in enumerate(pairwise(edges)) for k in links[pair]}
            track = [(places.get(self.edge(self.lane(s)), 0), s) for s in self.tracks.get(name, [])]
            for index, pair in enumerate(pairwise(edges)):
                past = [(place, sample) for place, sample in track if place > 2 * index]
                beyond = [sample for place, sample in past if place > 2 * index + 1]
                if beyond:
                    driven = [k for k in links[pair] if self.lane(past[0][1]) in (k.via, k.target)]
                    yield name, (driven or links[pair])[0], past[0][1].time, beyond[0].time

    def direction(self, link: Link) -> str:
        """SUMO's own, but by the angle where it calls a turn partial."""
        angle = self.network.turn_angle(link)
        partial = "Straight" if abs(angle) < 45 else "Left" if angle > 0 else "Right"
        return {"s": "Straight", "l": "Left", "r": "Right", "t": "UTurn"}.get(link.direction, partial)

    def turns(self, anywhere: bool = False) -> list[Event]:
        """A node where no road leads to two others is no junction, and counts only for `anywhere`."""
        exits: dict[tuple[str, str], set[str]] = defaultdict(set)
        for link in self.network.links:
            exits[link.node, self.edge(link.source)].add(self.edge(link.target))
        nodes = {node for (node, _), roads in exits.items() if len(roads) > 1}
        passages = ((v, k, t) for v, k, _, t in self.junctions() if anywhere or k.node in nodes)
        return [Event((v, self.direction(k), self.edge(k.source)), t, t) for v, k, t in passages]

    def red_lights(self) -> list[Event]:
        return [
            Event((name,), time, time)
            for name, link, time, _ in self.junctions()
            if link.signal and self.states[link.signal[0], round(time, 1)][link.signal[1]] in "ru"
        ]

    def lane_changes(self) -> list[Event]:
        """SUMO's drivers sometimes hop between two lanes at every step; repeats within 5 s count once."""
        changes = self.output("lanechange", "change")
        hops = (((c["id"], "Left" if c["dir"] == "1" else "Right", c["from"]), float(c["time"])) for c in changes)
        return [event._replace(key=event.key[:2]) for event in runs(hops, bridge=5)]

    def speed_changes(self) -> list[Event]:
        gains = ((name, time, window[-1].kmh - window[0].kmh) for name, time, window in self.windows(3))
        return runs(((v, "SpeedUp" if gain > 0 else "SlowDown"), t) for v, t, gain in gains if abs(gain) >= 15)

    def standstills(self) -> list[Event]:
        windows = self.windows(3)
        return runs(((v,), t) for v, t, w in windows if t - w[0].time >= 1.99 and max(s.kmh for s in w) < 1)

    def planned_stops(self, kind: str, at_least: float) -> list[Event]:
        stops = ((s["id"], float(s["started"]), float(s["ended"])) for s in self.output("stop", "stopinfo"))
        lasting = ((name, start, end if end > 0 else SECONDS) for name, start, end in stops)
        return [Event((v, kind), start + at_least, end) for v, start, end in lasting if end - start >= at_least]

    def speeding(self) -> list[Event]:
        def limit(sample: Sample) -> float:
            lane = self.network.lanes[self.lane(sample)]
            return self.network.lanes[lane.next[0]].limit_kmh if lane.is_internal else lane.limit_kmh

        full = ((v, t, w) for v, t, w in self.windows(2) if t - w[0].time >= 0.99)
        return runs(((v,), t) for v, t, w in full if min(s.kmh for s in w) > limit(w[-1]) + 5)

    def overtakes(self) -> list[Event]:
        """Behind a moving vehicle in its lane for 2 s, and ahead of it within 20 s, or 50 s if that never halts."""
        behind: set[tuple[Key, float]] = set()
        followed: dict[Key, float] = {}
        halted: dict[str, float] = defaultdict(lambda: -math.inf)
        ahead: list[tuple[Key, float]] = []
        for time, present in sorted(self.ticks.items()):
            moving = {name: sample for name, sample in present.items() if sample.kmh > 5}
            halted.update(dict.fromkeys(present.keys() - moving.keys(), time))
            by_lane: dict[str, list[str]] = defaultdict(list)
            for name, sample in moving.items():
                by_lane[sample.lane].append(name)
            for v, w in (pair for together in by_lane.values() for pair in permutations(together, 2)):
                if 0 < moving[w].metres - moving[v].metres <= 50 * max(1, moving[v].kmh / 60) ** 2:
                    behind.add(((v, w), time))
                    if ((v, w), time - 1) in behind and ((v, w), time - 2) in behind:
                        followed[v, w] = time
            lately = (k for k, last in followed.items() if time - last <= (50 if time - halted[k[1]] > 50 else 20))
            ahead += [(k, time) for k in lately if set(k) <= moving.keys() and leads(moving[k[0]], moving[k[1]])]
        return runs(ahead, bridge=6)

    def collisions(self) -> list[Event]:
        reported = self.output("collision", "collision")
        ticks = (((name,), float(c["time"])) for c in reported for name in (c["collider"], c["victim"]))
        return [event._replace(end=event.start + 15) for event in runs(ticks, bridge=SECONDS)]

    def congestion(self) -> list[Event]:
        lanes = self.network.lanes

        def fed_by(name: str) -> set[str]:
            fed, open_ends = set[str](), [name]
            while open_ends:
                more = set(lanes[open_ends.pop()].next) - fed
                fed |= more
                open_ends += [step for step in more if lanes[step].drawn_length <= 30]
            return fed

        feeds = {name: fed_by(name) for name, lane in lanes.items() if not lane.is_internal}
        ticks: set[tuple[Key, float]] = set()
        for time, present in self.ticks.items():
            slow: dict[str, list[float]] = defaultdict(list)
            for sample in (sample for sample in present.values() if sample.kmh < 5 and sample.lane in feeds):
                slow[sample.lane].append(sample.metres * lanes[sample.lane].drawn_length / lanes[sample.lane].length)
            tails = {}
            for name, fronts in slow.items():
                queue = [lanes[name].drawn_length]
                for front in sorted(fronts, reverse=True):
                    queue += [front] if queue[-1] - front <= 20 else []
                if len(queue) > 2:
                    tails[name] = queue[-1]
            spills = ((a, b) for a in tails for b in feeds[a] if a != b and tails.get(b, 99) <= 20)
            ticks.update(((name,), time) for pair in spills for name in pair)
        return runs(ticks)
