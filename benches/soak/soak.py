"""Runs a feed, a camera and clients for an hour, with a fault every three minutes.

usage: scripts/with-postgres python benches/soak/soak.py WAYSIDE_WITH_VIDEO [MINUTES]
It needs Mosquitto, FFmpeg and `pip install paho-mqtt`. It fails unless the record equals that of an undisturbed run.
"""

import itertools
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from camera import Camera
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

FAULT_PERIOD = 180
OUTAGE = 10
SCENE_SECONDS = 120
MODEL = Path(__file__).parents[2] / "tests/video/models/yolox.onnx"
RECORDED = ["red-light-violation", "-e", "standing(v) : speed(v, s)[last, 1s], s < 1", "--every", "1s", "--record"]
RECORDS = ["q(v, i) : standing(v)[all] @ i", "q(v, i) : violation(x)[all] @ i, violation_vehicle(x, v)"]
ALERT = """crossed(v) @ t :
    seenBy(v, _), box(v, b) @ t, x(centroid(b)) >= 320, box(v, a)[last, 100ms, 1ms], x(centroid(a)) < 320"""
SETTINGS = """persistence true
queue_qos0_messages true
max_queued_messages 0
max_inflight_messages 10000
allow_anonymous true
log_type error
"""


class Service:
    def __init__(self, *command: str | Path, take: Callable[[str], None] = lambda _: None) -> None:
        self.command, self.take = command, take
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, text=True)
        threading.Thread(target=lambda lines: any(map(self.take, lines)), args=[self.process.stdout]).start()

    def interrupt(self, signal: int) -> None:
        self.process.send_signal(signal)
        self.process.wait()
        time.sleep(OUTAGE)
        self.start()

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def output(*command: str | Path, given: str | None = None) -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def scene(wayside: Path, start: int, seconds: int) -> tuple[str, dict[float, str]]:
    """The demo's map, and its traffic over and over under new names, with one message for each instant."""
    lines = output(wayside, "export", "--data", "demo").splitlines()
    timed = [
        (found[1], found[2], float(found[3]))
        for line in lines
        if (found := re.fullmatch(r"(.*) @ (since |)([\d.]+)", line))
    ]
    messages: defaultdict[float, str] = defaultdict(str)
    for offset, (fact, since, at) in itertools.product(range(0, seconds, SCENE_SECONDS), timed):
        renamed = fact if fact.startswith("hasState") else re.sub(r'\("?(\w+)"?', rf"(\1_{offset}", fact, count=1)
        messages[start + offset + at] += f"{renamed} @ {since}{start + offset + at:.1f}\n"
    return "\n".join(line for line in lines if " @ " not in line), dict(sorted(messages.items()))


def publish(port: int, messages: dict[float, str]) -> None:
    client = mqtt.Client(CallbackAPIVersion.VERSION2, "feed", clean_session=False)
    client.connect("127.0.0.1", port)
    client.loop_start()
    for at, text in messages.items():
        time.sleep(max(0, at - time.time()))
        client.publish("feed", text, qos=1)


def ask(port: int, outcomes: list[bool]) -> None:
    for name in itertools.cycle(["papers/q1", "papers/q3", "papers/q8", "speeding"]):
        try:
            urllib.request.urlopen(f"http://127.0.0.1:{port}/api/query?pattern={name}", b"").read()
            outcomes.append(True)
        except OSError:
            outcomes.append(False)
        time.sleep(0.5)


def restart_database(url: str) -> None:
    data = Path(output("psql", url, "-Atc", "SHOW data_directory").strip())
    command = ["pg_ctl", "restart", "--wait", "-m", "immediate", "-D", str(data), "--log", str(data.parent / "log")]
    subprocess.run(command, cwd=data, user=data.stat().st_uid, stdout=subprocess.DEVNULL, check=True)


def cover(camera: Camera) -> None:
    camera.is_on.clear()
    time.sleep(OUTAGE)
    camera.is_on.set()


def soak(wayside: Path, seconds: int, folder: Path) -> None:
    camera, broker_port, port, server = Camera(), free_port(), free_port(), os.environ["WAYSIDE_TEST_DB"]
    start = int(time.time()) + 20
    roads, messages = scene(wayside, start, seconds + 30)
    (folder / "map.facts").write_text(roads)
    (folder / "broker.conf").write_text(f"{SETTINGS}persistence_location {folder}/\nlistener {broker_port} 127.0.0.1\n")
    database, reference = (server.removesuffix("postgres") + name for name in ["soak", "reference"])
    for url in [database, reference]:
        output("psql", server, "-c", f"CREATE DATABASE {url.split('/')[-1]}")
        output(wayside, "ingest", "--db", url, folder / "map.facts")
    feed, ticks = f"mqtt://127.0.0.1:{broker_port}/feed", [*RECORDED, f"--from={start}", f"--to={start + seconds}"]
    delays: list[float] = []
    broker = Service("/usr/sbin/mosquitto", "-c", folder / "broker.conf")
    time.sleep(1)
    services = {
        "ingest": Service(wayside, "ingest", "--db", database, feed),
        "watch": Service(wayside, "watch", *ticks, "--follow", "--db", database),
        "serve": Service(
            wayside,
            "serve",
            "--data",
            feed,
            "--data",
            folder / "map.facts",
            "--retain=1min",
            f"--listen=127.0.0.1:{port}",
        ),
        "camera": Service(
            *(wayside, "watch", "-e", ALERT, "--data", camera.url, "--model", MODEL, "--every=100ms", "--lateness=0s"),
            take=lambda _: delays.append(time.time() - camera.crossings[-1]),
        ),
    }
    outcomes: list[bool] = []
    memory: defaultdict[str, list[float]] = defaultdict(list)
    faults: list[Callable[[], None]] = [
        partial(services["ingest"].interrupt, 9),
        partial(broker.interrupt, 15),
        partial(services["watch"].interrupt, 9),
        partial(restart_database, server),
        partial(cover, camera),
    ]
    try:
        threading.Thread(target=publish, args=[broker_port, messages], daemon=True).start()
        time.sleep(max(0, start + 15 - time.time()))
        for _ in range(4):
            threading.Thread(target=ask, args=[port, outcomes], daemon=True).start()
        period = min(FAULT_PERIOD, seconds // 6)
        for due, fault in zip(range(start + period, start + seconds, period), itertools.cycle(faults), strict=False):
            time.sleep(max(0, due - time.time()))
            for name, service in services.items():
                memory[name].append(service.megabytes())
            fault()
        assert services["watch"].process.wait(timeout=period + 120) == 0
        print(
            f"{len(memory['watch'])} faults; {outcomes.count(True)} requests answered, {outcomes.count(False)} failed"
        )
    finally:
        for service in [*services.values(), broker]:
            service.process.terminate()
            service.process.wait()
    for name, sizes in memory.items():
        print(f"{name}, MB before each fault:", *(f"{size:.0f}" for size in sizes))
    ranks = statistics.quantiles(delays, n=100, method="inclusive")
    print(f"{len(delays)} alerts for {len(camera.crossings)} crossings")
    print(f"from frame to alert: {ranks[49]:.2f} s at the median, {ranks[98]:.2f} s at the 99th percentile")
    output(wayside, "watch", *ticks, "--db", reference, "--data=-", "--idle=1h", given="".join(messages.values()))
    for query in RECORDS:
        found, expected = (
            json.loads(output(wayside, "query", "-e", query, "--db", url, "--format=json", f"--at={start + seconds}"))[
                "rows"
            ]
            for url in [database, reference]
        )
        print(f"{query}: {len(found)} rows, and {len(expected)} undisturbed")
        assert expected and found == expected, [row for row in found + expected if (row in found) != (row in expected)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        # Started by root, Mosquitto becomes another user.
        Path(name).chmod(0o777)
        soak(Path(sys.argv[1]).resolve(), 60 * int(sys.argv[2] if sys.argv[2:] else 60), Path(name))
