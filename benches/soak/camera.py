"""An RTSP camera on loopback. A red car crosses the middle of its picture every 8 s, at known instants."""

import socket
import subprocess
import threading
import time

RATE = 25
PERIOD = 200
# The frame of each period in which the car's middle passes the picture's.
CROSSING = 90
LONGEST_SECONDS = 1800
PACKET = 188
DESCRIPTION = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:video\r\n"
REPLIES = {
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(DESCRIPTION)}\r\n\r\n{DESCRIPTION}",
    "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
}


def frames() -> list[bytes]:
    """Each frame's packets of an MPEG transport stream."""
    scene = (
        f"color=0x646464:640x360:r={RATE}:d={PERIOD / RATE}[road];color=0xf01414:80x40:r={RATE}[car];"
        f"[road][car]overlay=x=4*{RATE}*t-80:y=240:shortest=1"
    )
    encode = ["ffmpeg", "-v", "error", "-filter_complex", scene, "-tune", "zerolatency", "-g", str(RATE), "-f", "h264"]
    period = subprocess.run([*encode, "-"], capture_output=True, check=True).stdout
    wrap = ["ffmpeg", "-v", "fatal", "-r", str(RATE), "-f", "h264", "-i", "-", "-c", "copy", "-f", "mpegts", "-"]
    stream = subprocess.run(wrap, input=period * (LONGEST_SECONDS * RATE // PERIOD), capture_output=True, check=True)
    starts = [at for at in range(0, len(stream.stdout), PACKET) if stream.stdout[at + 1 : at + 3] == b"\x41\x00"]
    return [stream.stdout[start:end] for start, end in zip([0, *starts[1:]], starts[1:], strict=False)]


class Camera:
    def __init__(self) -> None:
        self.frames = frames()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://127.0.0.1:{self.listener.getsockname()[1]}/gate"
        self.is_on = threading.Event()
        self.is_on.set()
        # When each frame of a crossing was sent.
        self.crossings: list[float] = []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self) -> None:
        while True:
            with self.listener.accept()[0] as viewer:
                try:
                    if self.is_on.is_set():
                        self.show(viewer)
                except (OSError, IndexError):
                    continue

    def show(self, viewer: socket.socket) -> None:
        method, number = "", 0
        viewer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while method != "PLAY":
            request = viewer.recv(4096).decode().split()
            method, rest = request[0], REPLIES.get(request[0], "\r\n")
            viewer.sendall(f"RTSP/1.0 200 OK\r\nCSeq: {request[request.index('CSeq:') + 1]}\r\n{rest}".encode())
        start = time.time()
        for index, frame in enumerate(self.frames):
            time.sleep(max(0, start + index / RATE - time.time()))
            if not self.is_on.is_set():
                return
            for at in range(0, len(frame), 7 * PACKET):
                packet = b"\x80\x21" + (number % 65536).to_bytes(2) + bytes(8) + frame[at : at + 7 * PACKET]
                viewer.sendall(b"$\0" + len(packet).to_bytes(2) + packet)
                number += 1
            if index % PERIOD == CROSSING:
                self.crossings.append(time.time())
