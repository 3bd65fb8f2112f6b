"""Events, Wayside's answers as events, and how well two lists of them agree."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tracks import SECOND_PART

Key = tuple[str, ...]


class Event(NamedTuple):
    key: Key
    start: float
    end: float


@dataclass
class Score:
    matched: int
    missed: list[Event]
    false: list[Event]

    def __str__(self) -> str:
        true, found = self.matched + len(self.missed), self.matched + len(self.false)
        if not true:
            return f"no true event; {found} found"
        precision = self.matched / found if found else 0.0
        return f"{precision:.3f} / {self.matched / true:.3f} / **{2 * self.matched / (true + found):.3f}**"


@dataclass
class Wayside:
    binary: str
    sources: list[str]
    queries: str

    def rows(self, *arguments: str) -> list[list[Any]]:
        command = [self.binary, "query", *arguments, *self.sources, "--crs", "local", "--format", "json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr)
        rows: list[list[Any]] = json.loads(done.stdout.replace(SECOND_PART, ""))["rows"]
        return rows

    def pattern(self, name: str, *flags: str) -> list[list[Any]]:
        return self.rows(f"{self.queries}/{name}.cq", *flags)

    def events(self, name: str, *key: str) -> list[Event]:
        """The pattern's runs at one tick a second. The `key` columns must come first in its head."""
        rows = self.pattern(name, "--every", "1s", "--events", "--key", ",".join(key))
        return [Event(tuple(row[2 : 2 + len(key)]), row[0], row[1]) for row in rows]


def runs(ticks: Iterable[tuple[Key, float]], bridge: float = 1) -> list[Event]:
    """Joins the ticks of each key that are at most `bridge` seconds apart."""
    events: list[Event] = []
    for key, time in sorted(ticks):
        if events and events[-1].key == key and time - events[-1].end <= bridge:
            events[-1] = events[-1]._replace(end=time)
        else:
            events.append(Event(key, time, time))
    return events


def compare(true: list[Event], found: list[Event], slack: float, until: float) -> Score:
    """Pairs events of one key that overlap, give or take `slack` seconds. Each is paired once, so a
    second report of one event is false. Events that start after `until` only serve as partners."""
    unpaired: dict[Key, list[Event]] = defaultdict(list)
    for event in sorted(found):
        unpaired[event.key].append(event)
    score = Score(0, [], [])
    for event in sorted(true):
        partners = [o for o in unpaired[event.key] if o.start <= event.end + slack and event.start <= o.end + slack]
        if partners:
            unpaired[event.key].remove(partners[0])
            score.matched += event.start <= until
        elif event.start <= until:
            score.missed.append(event)
    score.false = [event for events in unpaired.values() for event in events if event.start <= until]
    return score
