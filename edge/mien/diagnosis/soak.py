"""A long run of the real daemon on fast videos, to see whether anything grows."""

import random
import socket
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2
import msgspec
import numpy as np

from mien.capture import recordings
from mien.clip import CLIP
from mien.errors import MienError
from mien.service.launch import launched

WINDOWS = 10
SIZE, HEAD_PX = (480, 240), 200
# The daemon measures faces by the clock. Fewer cameras would exercise it less, and more would cost more for each frame.
CAMERAS, FPS = 2, 200
STAY = 360  # A face stays for this many frames, and is then away for as many, which is long enough to be lost.
VISIT_EVERY, VISITORS = 200, 16  # A new subscriber comes after this many frames, and this many stay at once.
REQUESTS = (b"", b'{"type":"watch","frames":true}\n', b"junk\n", b'{"type":"wat', b"x" * 5000)
# The second half may exceed the first by this ratio, plus this amount.
SLACK = {"memory_mb": (1.0, 5.0), "descriptors": (1.0, VISITORS / 4), "mean_ms": (1.25, 0.5)}


class Window(msgspec.Struct):
    frames: int  # This and the next two are totals so far.
    faces: int
    clients: int
    memory_mb: float  # This is resident and private memory, in the daemon and its children.
    descriptors: int
    mean_ms: float  # This and the next are of the time from a frame's capture to the sending of its message.
    p99_ms: float


def run(frames: int, arguments: Sequence[str]) -> Iterator[Window]:
    """Run a daemon with these extra arguments, and yield its measurements after each tenth of the frames."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mien-")))
        path, video = folder / "events.sock", _write_visits(folder / "visits.mp4")
        pid, events = stack.enter_context(launched(path, *[str(video)] * CAMERAS, "--loop", *arguments, frames=True))
        visitors: deque[socket.socket] = deque()
        chance, latencies_ms = random.Random(0), []
        started: set[str] = set()
        seen = faces = clients = 0
        for event in events:
            if event.type == "face_found":
                faces += 1
            if event.type != "frame":
                continue
            started.add(event.camera)
            if len(started) < CAMERAS:  # A capture process that is still starting would look like growth.
                continue
            seen += 1
            latencies_ms.append((event.t_us - event.capture_us) / 1e3)
            if not seen % (frames // WINDOWS):
                mean_ms, p99_ms = np.round([np.mean(latencies_ms), np.percentile(latencies_ms, 99)], 2).tolist()
                yield Window(seen, faces, clients, *_usage(pid), mean_ms, p99_ms)
                latencies_ms.clear()
                if seen + frames // WINDOWS > frames:
                    return
            if not seen % min(VISIT_EVERY, frames // WINDOWS // VISITORS):  # No visitor ever reads.
                visitors.append(socket.socket(socket.AF_UNIX))
                visitors[-1].connect(str(path))
                visitors[-1].sendall(chance.choice(REQUESTS))
                clients += 1
                if len(visitors) > VISITORS:
                    visitors.popleft().close()
    raise MienError("the daemon was stopped during the soak; run it again")


def growth(windows: Sequence[Window]) -> list[str]:
    """Return a complaint for each measure that did not stay flat. The first window is the warm-up, and is left out."""
    grown = []
    for name, (ratio, amount) in SLACK.items():
        early, late = (np.median(half) for half in np.array_split([getattr(w, name) for w in windows[1:]], 2))
        if late > early * ratio + amount:
            grown.append(f"{name} rose from {early:g} to {late:g}")
    return grown


def _write_visits(path: Path) -> Path:
    """Write a video that shows one face, both, the other, and then none."""
    heads = [cv2.resize(image[40:440, 120:520], (HEAD_PX, HEAD_PX)) for image, _ in recordings.frames(CLIP)]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for index in range(2 * STAY):
        image = np.full((*SIZE[::-1], 3), 110, np.uint8)
        for left, arrives in ((20, 0), (260, 2 * STAY // 3)):
            if 0 <= index - arrives < STAY:
                image[20 : 20 + HEAD_PX, left : left + HEAD_PX] = heads[(index - arrives) * len(heads) // STAY]
        writer.write(image)
    writer.release()
    return path


def _usage(pid: int) -> tuple[float, int]:
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    kilobytes = sum(int(Path(f"/proc/{one}/status").read_text().split("RssAnon:")[1].split()[0]) for one in pids)
    return round(kilobytes / 1024, 1), sum(len(list(Path(f"/proc/{one}/fd").iterdir())) for one in pids)
