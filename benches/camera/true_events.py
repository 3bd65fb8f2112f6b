"""What happened in view, from SUMO's lanes and the metres driven along them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, permutations

from scene import Scene
from traffic import FPS, SECONDS, Vehicle

# The operators' definitions: metres within which two are level, and seconds.
LEVEL, HEADWAY, FOLLOWING = 2, 5, 2
WINDOW = 10
# The vehicles, and the time in seconds.
Event = tuple[tuple[str, ...], float]


class Truth:
    def __init__(self, scene: Scene) -> None:
        self.frames = [
            [v for v in frame if v.lane and v.name in seen]
            for frame, seen in zip(scene.vehicles, scene.boxes, strict=True)
        ]
        self.tracks: dict[str, dict[int, Vehicle]] = defaultdict(dict)
        for number, frame in enumerate(self.frames):
            for vehicle in frame:
                self.tracks[vehicle.name][number] = vehicle

    def pairs(self) -> Iterator[tuple[int, Vehicle, Vehicle]]:
        """On one carriageway, in every second frame."""
        for number in range(0, len(self.frames), 2):
            yield from ((number, a, b) for a, b in permutations(self.frames[number], 2) if a.lane[:2] == b.lane[:2])

    def passes(self) -> list[Event]:
        events: list[Event] = []
        behind = set()
        for number, a, b in self.pairs():
            if a.metres < b.metres - LEVEL:
                behind.add((a.name, b.name))
            elif a.metres > b.metres + LEVEL and (a.name, b.name) in behind:
                behind.remove((a.name, b.name))
                events.append(((a.name, b.name), number / FPS))
        return events

    def lane_at(self, name: str, metres: float, number: int) -> str | None:
        """The lane in which a vehicle was seen to pass this place, within the headway of this frame."""
        track = self.tracks[name]
        near = (track.get(then) for then in range(number - HEADWAY * FPS, number + HEADWAY * FPS + 1))
        return next((then.lane for then in near if then and abs(then.metres - metres) < 1.5), None)

    def following(self) -> list[Event]:
        """For each window, the pairs where one kept to the other's lane behind it."""
        verdicts: dict[Event, list[bool]] = defaultdict(list)
        for number, a, b in self.pairs():
            if lane := self.lane_at(b.name, a.metres, number):
                verdicts[(a.name, b.name), -(-number // (WINDOW * FPS)) * WINDOW].append(
                    lane == a.lane and a.metres < b.metres
                )
        return [e for e, seen in verdicts.items() if all(seen) and len(seen) >= FOLLOWING * FPS / 2 and e[1] < SECONDS]

    def lane_changes(self, with_company: bool) -> list[Event]:
        """`with_company` keeps those where another vehicle used one of the two lanes within the headway."""
        events: list[Event] = []
        for name, track in self.tracks.items():
            for (_, before), (number, after) in pairwise(track.items()):
                others = (self.lane_at(other, after.metres, number) for other in self.tracks if other != name)
                if before.lane != after.lane and (
                    not with_company or any(lane in (before.lane, after.lane) for lane in others)
                ):
                    events.append(((name,), number / FPS))
        return events

    def averages(self) -> dict[float, float]:
        """The mean number of vehicles in view and not parked, by the end of each window."""
        windows = {end: self.frames[(end - WINDOW) * FPS : end * FPS + 1] for end in range(WINDOW, SECONDS, WINDOW)}
        return {end: sum(map(len, frames)) / len(frames) for end, frames in windows.items()}
