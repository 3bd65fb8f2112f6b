"""Times `events` over a recording, for each pattern of an earlier build that answers at each second.

usage: python3 benches/patterns/replay.py BINARY BASELINE_BINARY RECORDING

Loading is left out. BINARY answers in one REPL. BASELINE_BINARY runs `query --every 1s --events` for each pattern,
and the least time that it takes to load the recording is subtracted.
"""

import json
import re
import statistics
import subprocess
import sys
import time

TRIVIAL = "q(x) : Intersection(x)"


def seconds(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def ask(repl: subprocess.Popen[str], entry: str) -> tuple[int, float]:
    """The answer's rows, and the seconds up to its last byte."""
    assert repl.stdin and repl.stdout
    began = time.perf_counter()
    print(entry, file=repl.stdin, flush=True)
    line = repl.stdout.readline()
    elapsed = time.perf_counter() - began
    if '"rows"' not in line:
        sys.exit(f"{entry}: {line}")
    return len(json.loads(line)["rows"]), elapsed


def main(binary: str, baseline: str, recording: str) -> None:
    flags = ["--data", recording, "--format", "json"]
    loading = min(seconds(baseline, "query", "-e", TRIVIAL, *flags) for _ in range(3))
    pipe, ratios = subprocess.PIPE, []
    print("| pattern | events | `events`, s | each second, s | times as fast |\n| --- | --- | --- | --- | --- |")
    with subprocess.Popen([binary, "repl", *flags], stdin=pipe, stdout=pipe, text=True) as repl:
        ask(repl, TRIVIAL)
        for pattern in re.findall(
            r"^[a-z-]+(?= )", subprocess.check_output([baseline, "patterns"], text=True), re.MULTILINE
        ):
            rows, ours = ask(repl, f":events {pattern}")
            theirs = seconds(baseline, "query", pattern, "--every", "1s", "--events", *flags) - loading
            ratios.append(max(theirs, 0.01) / ours)
            print(f"| `{pattern}` | {rows} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.1f} |", flush=True)
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}; loading {loading:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
