"""How well lanes, counts and travel times agree with SUMO's."""

from collections import defaultdict

from events import Wayside
from staging import SECONDS
from truth import Truth

ASKED_AT = SECONDS - 20


def lanes_matched(truth: Truth, wayside: Wayside) -> str:
    """The share of the samples given that are matched to the right lane, and to the right road."""
    given = wayside.rows("-e", "q(v, t) : pos(v, _)[all] @ t")
    matched = {(v, t): lane for v, t, lane in wayside.rows("-e", "q(v, t, lane) : onLane(v, lane)[all] @ t")}
    driven = {(name, s.time): truth.lane(s) for name, samples in truth.tracks.items() for s in samples}
    pairs = [(driven[v, t], matched.get((v, t))) for v, t in given]
    lanes = sum(true == found for true, found in pairs)
    roads = sum(found is not None and truth.edge(true) == truth.edge(found) for true, found in pairs)
    return f"lane {lanes / len(pairs):.2%}, road {roads / len(pairs):.2%}"


def counts(truth: Truth, wayside: Wayside) -> str:
    """Against the vehicles that wholly passed an induction loop at the end of each lane."""
    intervals = [loop for loop in truth.output("counts", "interval") if loop["begin"] == "0.00"]
    flows = {row[0]: row[1] for row in wayside.pattern("lane-flow", f"--at={intervals[0]['end']}")}
    loops = {loop["id"]: int(loop["nVehContrib"]) for loop in intervals}
    total, errors = sum(loops.values()), [flows.get(lane, 0) - count for lane, count in loops.items()]
    return f"total {sum(errors) / total:+.2%}, by lane {sum(map(abs, errors)) / total:.2%} of {total}"


def travel_times(truth: Truth, wayside: Wayside) -> str:
    """Against the trip output, by origin and destination."""
    true: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for trip in truth.output("tripinfo", "tripinfo"):
        if float(trip["arrival"]) <= ASKED_AT - 10:
            ends = tuple(f"road_{truth.edge(trip[end])}" for end in ("departLane", "arrivalLane"))
            true[ends].append(float(trip["duration"]))
    found = {tuple(row[:2]): (row[2], row[5]) for row in wayside.pattern("travel-times", f"--at={ASKED_AT}")}
    trips, both = sum(map(len, true.values())), true.keys() & found.keys()
    miscounted = sum(abs(len(true.get(ends, [])) - found.get(ends, (0, 0))[1]) for ends in true.keys() | found.keys())
    seconds = sum(abs(found[e][0] * len(true[e]) - sum(true[e])) for e in both) / sum(sum(true[e]) for e in both)
    return f"counts {miscounted / trips:.2%} of {trips}, times {seconds:.2%}"
