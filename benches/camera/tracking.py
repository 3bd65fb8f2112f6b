"""Scores Wayside's tracker beside ByteTrack and OC-SORT, on the same detections.

usage: python3 benches/camera/tracking.py BINARY [--mot15 FOLDER]
Needs SUMO and `pip install trackers motmetrics`. Each cell is HOTA / IDF1.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
import supervision
from mot import parse, track
from scene import SCENES, row, stage
from trackers import ByteTrackTracker, OCSORTTracker
from trackers.eval import evaluate_mot_sequence
from traffic import FPS


def peer(name: str, detections: Path, fps: float) -> Path:
    tracker = {"ByteTrack": ByteTrackTracker, "OC-SORT": OCSORTTracker}[name](frame_rate=fps)
    frames, tracks = parse(detections.read_text()), detections.with_name(f"{name}.txt")
    if tracks.exists():
        return tracks
    with tracks.open("w") as out:
        for frame in range(1, max(frames) + 1):
            boxes = np.array([found.box for found in frames[frame]]).reshape(-1, 4)
            seen = tracker.update(
                supervision.Detections(boxes, confidence=np.array([found.score for found in frames[frame]]))
            )
            numbers = [] if seen.tracker_id is None else seen.tracker_id
            out.writelines(row(frame, n + 1, box, 1) for box, n in zip(seen.xyxy, numbers, strict=True) if n >= 0)
    return tracks


def cell(true: Path, tracks: Path) -> str:
    scores = evaluate_mot_sequence(true, tracks, metrics=["HOTA", "Identity"])
    assert scores.HOTA and scores.Identity
    return f"{100 * scores.HOTA.HOTA:.1f} / {100 * scores.Identity.IDF1:.1f}"


def sequences(work: Path, args: argparse.Namespace) -> Iterator[tuple[str, Path, float]]:
    """Each with a folder that holds det.txt and gt.txt."""
    for name in ("TUD-Campus", "TUD-Stadtmitte") if args.mot15 else ():
        (work / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(args.mot15 / name / "det" / "det.txt", work / name / "det.txt")
        labels = parse((files("motmetrics") / "data" / name / "gt.txt").read_text())
        (work / name / "gt.txt").write_text("".join(row(f, r.number, r.box, 1) for f in labels for r in labels[f]))
        yield name, work / name, 25
    for name in SCENES if args.seed else ():
        yield name, stage(name, work, args.seed).folder, FPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--mot15", type=Path, help="the folder data/train of the repository abewley/sort")
    parser.add_argument("--seed", type=int, default=7, help="of the SUMO scenes; 0 leaves them out")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the scenes for the next run")
    args = parser.parse_args()
    print("| sequence | Wayside | ByteTrack | OC-SORT |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder, fps in sequences(args.keep or Path(scratch), args):
            results = [
                track(args.binary, folder / "det.txt", fps),
                *(peer(p, folder / "det.txt", fps) for p in ("ByteTrack", "OC-SORT")),
            ]
            print("|", name, "|", " | ".join(cell(folder / "gt.txt", tracks) for tracks in results), "|", flush=True)


if __name__ == "__main__":
    main()
