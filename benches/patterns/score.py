"""Stages events in SUMO and in built scenes, and prints how well each pattern finds them.

usage: python3 benches/patterns/score.py BINARY [--bologna SCENARIO_FOLDER]
Needs SUMO (`sumo`, `netgenerate`). Each cell is precision / recall / F-score.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import scenes
import staging
from agreement import counts, lanes_matched, travel_times
from events import Event, Score, Wayside, compare, runs
from tracks import Tracks, break_up, degrade, write_fcd
from truth import Truth

QUERIES = Path(__file__).resolve().parents[2] / "queries"
# Events that start later may be cut off by the end of the recording.
UNTIL = staging.SECONDS - 20
Check = Callable[[Wayside], Score | str]
QUALITIES: dict[str, Callable[[Tracks, random.Random], Tracks]] = {
    "clean": lambda tracks, _: tracks,
    "noisy": degrade,
    "broken": break_up,
}


def against(true: list[Event], find: Callable[[Wayside], list[Event]], slack: float = 2) -> Check:
    return lambda wayside: compare(true, find(wayside), slack, UNTIL)


def having(events: list[Event], column: int, *values: str) -> list[Event]:
    return [event for event in events if event.key[column] in values]


def first_column(events: list[Event]) -> list[Event]:
    return [event._replace(key=event.key[:1]) for event in events]


def once_each(events: list[Event]) -> list[Event]:
    """For what is scored by road user, not by occasion."""
    return runs(((event.key, time) for event in events for time in (event.start, event.end)), staging.SECONDS)


def traffic_checks(truth: Truth) -> dict[str, Check]:
    turns, red_lights = truth.turns(), truth.red_lights()

    def turning(wayside: Wayside) -> list[Event]:
        found = wayside.events("turn", "vehicle", "direction", "lane")
        return [event._replace(key=(*event.key[:2], truth.edge(event.key[2]))) for event in found]

    def stopping(kind: str) -> Callable[[Wayside], list[Event]]:
        return lambda wayside: having(wayside.events("stop", "vehicle", "kind"), 1, kind)

    def risking(levels: tuple[str, ...], *flags: str) -> Callable[[Wayside], list[Event]]:
        def find(wayside: Wayside) -> list[Event]:
            rows = wayside.pattern("red-light-risk", "--every", "200ms", *flags)
            alarms = runs((((row[1], row[2]), row[0]) for row in rows if row[3] in levels), bridge=4)
            return first_column(alarms)

        return find

    any_level = ("Likely", "Possible")
    warnings = [event._replace(start=event.start - 4) for event in red_lights]
    return {
        "speed-change": against(truth.speed_changes(), lambda w: w.events("speed-change", "user", "change")),
        "turn": against(having(turns, 1, "Left", "Right", "Straight"), turning),
        "u-turn": against(
            first_column(having(truth.turns(anywhere=True), 1, "UTurn")), lambda w: w.events("u-turn", "vehicle")
        ),
        "stop": against(truth.standstills(), lambda w: w.events("stop", "vehicle")),
        "stop, Unload": against(truth.planned_stops("Unload", 12), stopping("Unload")),
        "stop, Park": against(truth.planned_stops("Park", 120), stopping("Park")),
        "lane-change": against(
            truth.lane_changes(),
            lambda w: [e._replace(key=e.key[:2]) for e in w.events("lane-change", "vehicle", "side", "from", "to")],
        ),
        "overtake": against(truth.overtakes(), lambda w: w.events("overtake", "vehicle", "overtaken")),
        "red-light-violation": against(
            red_lights, lambda w: first_column(w.events("red-light-violation", "vehicle", "lane")), slack=10
        ),
        "red-light-risk, early=false": against(warnings, risking(any_level, "--set", "early=false"), slack=0),
        "red-light-risk, Likely": against(warnings, risking(("Likely",)), slack=0),
        "red-light-risk": against(warnings, risking(any_level), slack=0),
        "speeding": against(truth.speeding(), lambda w: w.events("speeding", "vehicle")),
        "congestion": against(truth.congestion(), lambda w: w.events("congestion", "lane")),
        "accident, none staged": against(truth.collisions(), lambda w: once_each(w.events("accident", "user"))),
        "map matching": lambda wayside: lanes_matched(truth, wayside),
        "lane-flow": lambda wayside: counts(truth, wayside),
        "travel-times": lambda wayside: travel_times(truth, wayside),
    }


def simulated(name: str, work: Path, args: argparse.Namespace, crashes: bool) -> tuple[Truth, list[Path]]:
    folder = work / f"{name}-{args.seed}-{'crashes' if crashes else 'traffic'}"
    if not (folder / "fcd.xml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if name == "Bologna":
            routes, flags = staging.bologna(folder, args.bologna.resolve())
        else:
            routes, flags = staging.grid(folder, args.side, args.block, random.Random(args.seed))
        staging.simulate(folder, routes, flags, args.seed, crashes)
    files = (folder / file for file in ("net.xml", "tls.xml", "types.xml", "own-types.xml"))
    return Truth(folder), [file for file in files if file.exists()]


def trials(work: Path, args: argparse.Namespace) -> Iterator[tuple[str, Tracks, list[Path], dict[str, Check]]]:
    """Each set of tracks, with the files that go with it and what is checked on it."""
    for name in ["Bologna"] * bool(args.bologna) + ["grid"]:
        truth, files = simulated(name, work, args, crashes=False)
        yield name, truth.tracks, files, traffic_checks(truth)
        tracks, true = scenes.drive_backwards(truth.tracks, random.Random(args.seed))
        yield name, tracks, files, {"wrong-way": against(true, lambda w: once_each(w.events("wrong-way", "vehicle")))}
        truth, files = simulated(name, work, args, crashes=True)
        found = against(truth.collisions(), lambda w: once_each(w.events("accident", "user")))
        yield name, truth.tracks, files, {"accident": found}

    def pairs(wayside: Wayside) -> list[Event]:
        return once_each([e._replace(key=tuple(sorted(e.key))) for e in wayside.events("near-miss", "user", "other")])

    def eastbound(wayside: Wayside) -> list[Event]:
        return [e for e in wayside.events("obstructed-view", "vehicle") if not e.key[0].startswith("north")]

    (work / "coach.xml").write_text('<routes><vType id="coach" vClass="coach"/></routes>')
    for pattern, build, find in (
        ("near-miss", scenes.near_misses, pairs),
        ("obstructed-view", scenes.obstructed_views, eastbound),
    ):
        scene = build(random.Random(args.seed))
        (work / "scene.facts").write_text("\n".join(scene.facts))
        yield (
            "built scenes",
            scene.tracks,
            [work / "scene.facts", work / "coach.xml"],
            {pattern: against(scene.true, find)},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--bologna", type=Path, help="the folder of DLR's Bologna scenario `acosta`")
    parser.add_argument("--seed", type=int, default=8)
    parser.add_argument("--side", type=int, default=6, help="junctions along the grid's side")
    parser.add_argument("--block", type=int, default=165, help="metres between them")
    parser.add_argument("--only", nargs="+", default=[""], help="the patterns whose names start so")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulations for the next run")
    parser.add_argument("--errors", type=int, default=0, help="how many missed and false events to list")
    args = parser.parse_args()
    print("| pattern | traffic | true events | clean | noisy | broken |\n| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        work = args.keep or Path(scratch)
        work.mkdir(exist_ok=True)
        for traffic, tracks, files, checks in trials(work, args):
            wanted = {name: check for name, check in checks.items() if name.startswith(tuple(args.only))}
            engines = []
            for quality, spoil in QUALITIES.items() if wanted else ():
                write_fcd(spoil(tracks, random.Random(args.seed)), work / quality)
                engines.append(Wayside(args.binary, [f"--data={f}" for f in (*files, work / quality)], str(QUERIES)))
            for name, check in wanted.items():
                with ThreadPoolExecutor() as pool:
                    results = list(pool.map(check, engines))
                scores = [result for result in results if isinstance(result, Score)]
                true = scores[0].matched + len(scores[0].missed) if scores else ""
                print(f"| {name} | {traffic} | {true} | {' | '.join(map(str, results))} |", flush=True)
                for score in scores if args.errors else ():
                    for label, events in (("missed", score.missed), ("false", score.false)):
                        print(f"    {label}:", *(f"{'/'.join(k)}@{a:g}-{b:g}" for k, a, b in events[: args.errors]))


if __name__ == "__main__":
    main()
