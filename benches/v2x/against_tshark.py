"""Compares the CAMs and SPATEMs that Wayside reads from captures with what tshark reads.

usage: against_tshark.py WAYSIDE CAPTURE...
"""

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

# Milliseconds, the subject, the property and its value.
Fact = tuple[int, str, str, str]
# ITS time starts in 2004, and is five leap seconds ahead of UTC.
ITS_OFFSET_MS = (1_072_915_200 - 5) * 1000
# By the number of `eventState`.
STATES = ["Dark", "Dark", "Caution", "Stop", "Stop", "Go", "Go", "Caution", "Caution", "Caution"]
ROADSIDE_UNIT = 15


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def find(tree: Any, name: str) -> Iterator[Any]:
    """Every field of this name, in order, whichever dissector it is from."""
    if isinstance(tree, dict):
        for key, value in tree.items():
            if key.rpartition(".")[2].lower() == name.lower():
                yield value
            else:
                yield from find(value, name)


def number(tree: Any, name: str) -> int:
    return int(next(find(tree, name)))


def cam_facts(cam: Any, station: str, received_ms: int) -> Iterator[Fact]:
    if number(cam, "stationType") == ROADSIDE_UNIT:
        return
    time = received_ms + (number(cam, "generationDeltaTime") - received_ms + ITS_OFFSET_MS + 32768) % 65536 - 32768
    longitude, latitude = number(cam, "longitude"), number(cam, "latitude")
    if longitude != 1_800_000_001 and latitude != 900_000_001:
        yield time, station, "pos", f"{longitude / 1e7:.7f} {latitude / 1e7:.7f}"
    if (speed := number(cam, "speedValue")) != 16383:
        yield time, station, "speed", f"{speed * 0.036:.7f}"
    if (heading := number(cam, "headingValue")) != 3601:
        yield time, station, "heading", f"{heading / 10 % 360:.7f}"


def signal_facts(junction: Any, received_ms: int) -> Iterator[Fact]:
    new_year = datetime(datetime.fromtimestamp(received_ms / 1000, UTC).year, 1, 1, tzinfo=UTC)
    time = int(new_year.timestamp()) * 1000 + number(junction, "moy") * 60_000 + number(junction, "timeStamp")
    name = "_".join([*find(junction["dsrc.id_element"], "region"), *find(junction["dsrc.id_element"], "id")])
    for group in find(junction, "MovementState_element"):
        yield time, f"signal_{name}_{number(group, 'signalGroup')}", "hasState", STATES[number(group, "eventState")]


def from_tshark(capture: str) -> Iterator[Fact]:
    for packet in json.loads(output("tshark", "-r", capture, "-Y", "its", "-T", "json", "-J", "frame its")):
        received_ms = int(float(next(find(packet, "time_epoch"))) * 1000)
        for cam in find(packet, "CoopAwareness_element"):
            yield from cam_facts(cam, f"station{number(packet, 'stationID')}", received_ms)
        for cam in find(packet, "CoopAwarenessV1_element"):
            yield from cam_facts(cam, f"station{number(packet, 'stationID')}", received_ms)
        for junction in find(packet, "IntersectionState_element"):
            yield from signal_facts(junction, received_ms)


def from_wayside(wayside: str, capture: str) -> Iterator[Fact]:
    table = output(wayside, "export", "--data", capture, "--only", "pos,speed,heading,hasState", "--format", "csv")
    for row in csv.DictReader(table.splitlines()):
        value = row["value"]
        if row["property"] != "hasState":
            value = " ".join(f"{float(part):.7f}" for part in value.strip("POINT()").split())
        if not row["issued"]:
            yield round(float(row["time"]) * 1000), row["subject"], row["property"], value


def main(wayside: str, *captures: str) -> None:
    for capture in captures:
        expected, found = set(from_tshark(capture)), set(from_wayside(wayside, capture))
        print(f"{capture}: {len(expected & found)} facts agree, and {len(expected ^ found)} differ")
        if not expected or expected != found:
            sys.exit(f"only tshark: {sorted(expected - found)[:5]}\nonly Wayside: {sorted(found - expected)[:5]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
