"""SUMO's traffic as a camera and an imperfect detector see it."""

import math
import pickle
import random
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from traffic import Road, Vehicle, corners, simulate

WIDTH, HEIGHT = 1280, 720
# A box that is lower than this, or of which less is in the image, is not in view.
MIN_PIXELS, MIN_INSIDE = 14, 0.4
# The detector misses this share, and whatever a nearer vehicle hides by more than HIDDEN.
MISSES, HIDDEN = 0.1, 0.7
# The standard deviation of each edge, as a share of the box.
JITTER = 0.03
FALSE_BOXES_A_FRAME = 0.1
Box = tuple[float, float, float, float]


class Camera(NamedTuple):
    place: tuple[float, float, float]
    target: tuple[float, float]
    focal_length: float

    def pixel(self, x: float, y: float, z: float) -> tuple[float, float] | None:
        east, north, up = x - self.place[0], y - self.place[1], z - self.place[2]
        yaw = math.atan2(self.target[1] - self.place[1], self.target[0] - self.place[0])
        pitch = math.atan2(self.place[2], math.dist(self.target, self.place[:2]))
        ahead, right = east * math.cos(yaw) + north * math.sin(yaw), east * math.sin(yaw) - north * math.cos(yaw)
        depth, down = ahead * math.cos(pitch) - up * math.sin(pitch), -ahead * math.sin(pitch) - up * math.cos(pitch)
        scale = self.focal_length / depth if depth > 1 else 0
        return (WIDTH / 2 + scale * right, HEIGHT / 2 + scale * down) if scale else None

    def box(self, vehicle: Vehicle) -> Box | None:
        pixels = [pixel for corner in corners(vehicle) if (pixel := self.pixel(*corner))]
        if len(pixels) < 8:
            return None
        xs, ys = zip(*pixels, strict=True)
        whole = (min(xs), min(ys), max(xs), max(ys))
        inside = common(whole, (0, 0, WIDTH, HEIGHT))
        return (
            inside
            if area(inside) >= MIN_INSIDE * area(whole)
            and whole[3] - whole[1] >= MIN_PIXELS
            and math.dist(self.place[:2], (vehicle.x, vehicle.y)) < 170
            else None
        )


SCENES = {
    "motorway, from a gantry": (Road(3, 30, 3000, 0), Camera((0, -1, 9), (42, -1), 1300)),
    "avenue, from a pole": (Road(2, 14, 1300, 0), Camera((0, -13, 12), (45, -2), 1300)),
    "bend, from a roof": (Road(3, 20, 2200, 500), Camera((-20, -35, 28), (55, 0), 1400)),
}


@dataclass
class Scene:
    folder: Path
    # For each frame, all vehicles nearby, and the true boxes of those in view.
    vehicles: list[list[Vehicle]]
    boxes: list[dict[str, Box]]


def common(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def row(frame: int, number: int, box: Box, score: float) -> str:
    """Of class 1, since the evaluation scores no other."""
    return (
        f"{frame},{number},{box[0]:.2f},{box[1]:.2f},{box[2] - box[0]:.2f},{box[3] - box[1]:.2f},{score:.3f},1,-1,-1\n"
    )


def detections(boxes: list[Box], rng: random.Random) -> list[tuple[Box, float]]:
    found = []
    for box in boxes:
        hidden = max((area(common(box, other)) / area(box) for other in boxes if other[3] > box[3]), default=0)
        if hidden <= HIDDEN and rng.random() >= MISSES:
            sides = (box[2] - box[0], box[3] - box[1])
            left, top, right, bottom = (edge + rng.gauss(0, JITTER * sides[i % 2]) for i, edge in enumerate(box))
            score = 0.95 - 0.7 * hidden - 3 / sides[1] + rng.gauss(0, 0.07)
            found.append((common((left, top, right, bottom), (0, 0, WIDTH, HEIGHT)), min(max(score, 0.1), 1)))
    if rng.random() < FALSE_BOXES_A_FRAME:
        x, y, side = rng.uniform(0, WIDTH - 80), rng.uniform(0, HEIGHT - 80), rng.uniform(15, 80)
        found.append(((x, y, x + side, y + side), rng.uniform(0.1, 0.7)))
    return found


def stage(name: str, work: Path, seed: int) -> Scene:
    """Writes det.txt, gt.txt, and a calibration of six points that are each a pixel off."""
    (road, camera), rng = SCENES[name], random.Random(seed)
    folder = work / f"{name.split(',')[0]}-{seed}"
    if (kept := folder / "scene.pickle").exists():
        return Scene(folder, *pickle.loads(kept.read_bytes()))
    folder.mkdir(parents=True, exist_ok=True)
    vehicles = simulate(folder, road, seed)
    boxes = [{vehicle.name: box for vehicle in frame if (box := camera.box(vehicle))} for frame in vehicles]
    numbers: dict[str, int] = {}
    with (folder / "det.txt").open("w") as detected, (folder / "gt.txt").open("w") as true:
        for frame, seen in enumerate(boxes, 1):
            true.writelines(row(frame, numbers.setdefault(key, len(numbers) + 1), box, 1) for key, box in seen.items())
            detected.writelines(row(frame, -1, box, score) for box, score in detections(list(seen.values()), rng))
    marks = [(x, y, pixel) for x in (30, 60, 110) for y in (-6.4, 6.4) if (pixel := camera.pixel(x, y, 0))]
    lines = (f"{u + rng.gauss(0, 1):.0f},{v + rng.gauss(0, 1):.0f},{x},{y}\n" for x, y, (u, v) in marks)
    (folder / "calibration.csv").write_text("u,v,x,y\n" + "".join(lines))
    kept.write_bytes(pickle.dumps((vehicles, boxes)))
    return Scene(folder, vehicles, boxes)
