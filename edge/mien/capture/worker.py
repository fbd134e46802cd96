"""The process that reads one source, and the notes that it exchanges with the daemon.

The two share one frame of memory. The daemon sends a byte when it has finished with it, and the worker then
fills it with the newest frame. So the daemon never sees a torn or queued frame, and a slow daemon never stalls
the driver.
"""

import mmap
import os
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Literal

import cv2
import msgspec
import numpy as np

from mien.capture.frame import Frame
from mien.capture.live import MAX_PIXELS, SetupError, check_live_size
from mien.capture.sharing import FrameSharer
from mien.capture.sources import Source
from mien.errors import MienError

MEMORY_BYTES = 3 * MAX_PIXELS  # Only the pages that a frame touches exist.
READY = b"r"
RELEASE_S = 2.0  # A worker gets this long to let go of its camera.
Rotation = Literal[0, 90, 180, 270]
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Job(msgspec.Struct, frozen=True):
    source: Source
    share: str | None = None  # Other programs can read its frames at this path.
    rotation: Rotation = 0  # This many degrees clockwise make its picture upright.
    max_fps: int | None = None


class Delivered(msgspec.Struct, tag=True):
    width: int
    height: int
    t_s: float
    dropped: int  # This many frames were overtaken since the last one delivered.


class Stopped(msgspec.Struct, tag=True):
    error: str | None  # It is none at the end of a recording.
    hopeless: bool = False  # If this is true, retrying cannot help.


class _Courier:
    def __init__(self, link: socket.socket, memory: mmap.mmap) -> None:
        self._link, self._memory = link, memory
        self._turn = threading.Condition()
        self._newest: Frame | None = None
        self._ready = False
        self._dropped = 0

    def listen(self) -> None:
        with suppress(OSError):
            while self._link.recv(1):
                with self._turn:
                    self._ready = True
                    self._deliver()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)  # The daemon has hung up.
        time.sleep(RELEASE_S)
        os._exit(1)  # The main thread is stuck in a driver.

    def put(self, frame: Frame) -> None:
        with self._turn:
            if self._newest is not None:
                self._dropped += 1
            self._newest = frame
            self._deliver()

    def wait_until_idle(self) -> None:
        with self._turn:
            self._turn.wait_for(lambda: self._ready)

    def _deliver(self) -> None:
        if self._ready and self._newest:
            image, t_s = self._newest
            np.ndarray(image.shape, np.uint8, self._memory)[:] = image
            self._link.send(msgspec.json.encode(Delivered(image.shape[1], image.shape[0], t_s, self._dropped)))
            self._newest, self._ready, self._dropped = None, False, 0
        self._turn.notify()


def _read(job: Job, courier: _Courier) -> Stopped:
    try:
        with ExitStack() as stack:
            sharer = stack.enter_context(closing(FrameSharer(Path(job.share)))) if job.share else None
            for frame in stack.enter_context(closing(job.source.frames())):
                check_live_size(frame, job.source.name)
                if job.rotation:
                    frame = Frame(cv2.rotate(frame.image, TURNS[job.rotation]), frame.t_s)
                courier.put(frame)
                if sharer:
                    sharer.send(frame.image)
    except MienError as error:
        return Stopped(str(error).encode(errors="replace").decode(), hopeless=isinstance(error, SetupError))
    return Stopped(None)


def _leave(*_: object) -> None:
    """Unwind, once, so that the camera is released properly."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)


def main(link_fd: int, memory_fd: int) -> None:
    signal.signal(signal.SIGTERM, _leave)
    cv2.setNumThreads(1)
    link = socket.socket(fileno=link_fd)
    job = msgspec.json.decode(link.recv(65536), type=Job)  # An argument would be visible to every user.
    courier = _Courier(link, mmap.mmap(memory_fd, MEMORY_BYTES))
    threading.Thread(target=courier.listen, daemon=True).start()
    courier.wait_until_idle()
    with suppress(ConnectionError):
        stopped = _read(job, courier)
        courier.wait_until_idle()
        link.send(msgspec.json.encode(stopped))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
