"""Times each pattern over two recordings at one tick a second, loading included.

usage: python3 benches/patterns/replay.py BINARY SHORT_FOLDER LONG_FOLDER
"""

import subprocess
import sys
import time
from pathlib import Path

QUERIES = Path(__file__).resolve().parents[2] / "queries"


def seconds(binary: str, pattern: Path, recording: str) -> float:
    began = time.perf_counter()
    command = [binary, "query", str(pattern), "--data", recording, "--every", "1s", "--events", "--format", "csv"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - began


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    binary, *recordings = sys.argv[1:]
    print("| pattern | short, s | long, s | ratio |\n| --- | --- | --- | --- |")
    for pattern in sorted(QUERIES.glob("*.cq")):
        short, long = (seconds(binary, pattern, recording) for recording in recordings)
        print(f"| {pattern.stem} | {short:.1f} | {long:.1f} | {long / short:.0f} |", flush=True)


if __name__ == "__main__":
    main()
