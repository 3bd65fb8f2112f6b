"""Two processes of a cluster in network namespaces of their own, with a delay between them.

It needs root, `ip` and `taskset`, and the files that `cargo bench --bench cluster` leaves in target/tmp.
The namespaces are joined by TUN devices whose packets this script holds back, since not every kernel has netem.
"""

import argparse
import fcntl
import hashlib
import os
import queue
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

TUNSETIFF = 0x400454CA
TUN_WITHOUT_HEADER = 0x1001
# Large packets keep this script's own share of the cores small.
MTU = 65_000
ADDRESSES = ["10.77.0.1", "10.77.0.2"]
FILES = Path(__file__).parent.parent / "target" / "tmp"
NINE = [f"papers/q{number}" for number in range(1, 10)]


@contextmanager
def namespace(name: str, address: str) -> Iterator[int]:
    """Gives the descriptor of a TUN device with this address, in a new namespace."""
    subprocess.run(["ip", "netns", "add", name], check=True)
    try:
        device = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", name.encode(), TUN_WITHOUT_HEADER))
        subprocess.run(["ip", "link", "set", name, "netns", name], check=True)
        subprocess.run(["ip", "-n", name, "address", "add", f"{address}/24", "dev", name], check=True)
        subprocess.run(["ip", "-n", name, "link", "set", name, "mtu", str(MTU), "up"], check=True)
        yield device
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)


class Link:
    """Carries packets between two devices, each `delay` seconds after it was sent."""

    def __init__(self, devices: list[int]) -> None:
        self.delay = 0.0
        for source, target in (devices, devices[::-1]):
            held: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
            threading.Thread(target=self.take, args=(source, held), daemon=True).start()
            threading.Thread(target=self.deliver, args=(target, held), daemon=True).start()

    def take(self, device: int, held: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        # Reading fails once the device has gone with its namespace.
        with suppress(OSError):
            while packet := os.read(device, MTU):
                held.put((time.monotonic() + self.delay, packet))

    def deliver(self, device: int, held: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        while True:
            due, packet = held.get()
            if (left := due - time.monotonic()) > 0:
                time.sleep(left)
            os.write(device, packet)


def run(commands: list[list[str]]) -> tuple[float, bytes]:
    """The seconds that the commands take side by side on a core each, and a digest of what the first prints."""
    with tempfile.TemporaryFile() as out:
        started = time.monotonic()
        processes = [
            subprocess.Popen(
                ["taskset", "-c", str(core), *command],
                stdout=out,
                stderr=subprocess.PIPE,
                env={**os.environ, "RAYON_NUM_THREADS": "1"},
            )
            for core, command in enumerate(commands)
        ]
        for process in processes:
            said = process.communicate()[1]
            if process.returncode:
                raise SystemExit(said.decode())
        seconds = time.monotonic() - started
        out.seek(0)
        return seconds, hashlib.sha256(out.read()).digest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wayside")
    parser.add_argument("--milliseconds", type=float, default=5, help="the delay in each direction")
    arguments = parser.parse_args()
    city = [FILES / "cluster-5000-1-false/0", FILES / "cluster-5000-2-false/0", FILES / "cluster-5000-2-false/1"]
    cases = [
        ("watch, the nine", ["watch", *NINE, "--every", "1s"], city),
        ("watch, red lights", ["watch", "red-light-risk", "red-light-violation", "--every", "1s"], city),
        ("events, red lights", ["events", "red-light-violation"], [FILES / "archive-30"] * 3),
    ]
    names = [f"ws{os.getpid()}-{rank}" for rank in range(2)]
    with ExitStack() as stack:
        link = Link([stack.enter_context(namespace(*pair)) for pair in zip(names, ADDRESSES, strict=True)])
        hosts = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "hosts"
        hosts.write_text("".join(f"{address}:2101\n" for address in ADDRESSES))
        print(f"| work | speed-up without delay | with {arguments.milliseconds:g} ms |\n| --- | --- | --- |")
        for title, words, (whole, *parts) in cases:
            command = [arguments.wayside, *words, "--crs", "local", "--format", "json", "--data"]
            cluster = [
                ["ip", "netns", "exec", name, *command, str(part), "--hosts", str(hosts), "--process", str(rank)]
                for rank, (name, part) in enumerate(zip(names, parts, strict=True))
            ]
            (alone, expected), ratios = run([[*command, str(whole)]]), []
            for delay in (0, arguments.milliseconds / 1000):
                link.delay = delay
                seconds, printed = run(cluster)
                if printed != expected:
                    raise SystemExit(f"{title}: the cluster prints other answers than one process")
                ratios.append(f"{alone / seconds:.2f}")
            print(f"| {title} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
