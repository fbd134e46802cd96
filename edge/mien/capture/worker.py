"""The process that reads one source, and the notes that it exchanges with the daemon.

The two share one frame of memory. The daemon sends a byte when it has finished with it, and the worker then
fills it with the newest frame. So the daemon never sees a torn or queued frame, and a slow daemon never stalls
the driver.
"""

import mmap
import os
import socket
import sys
import threading
from contextlib import suppress

import cv2
import msgspec
import numpy as np

from mien.capture.frame import Frame
from mien.capture.sources import MAX_PIXELS, Source, check_live_size
from mien.errors import MienError

MEMORY_BYTES = 3 * MAX_PIXELS  # only the pages that a frame touches exist
READY = b"r"


class Delivered(msgspec.Struct, tag=True):
    width: int
    height: int
    t_s: float
    dropped: int  # frames overtaken since the last one delivered


class Stopped(msgspec.Struct, tag=True):
    error: str | None  # None at the end of a recording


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
        os._exit(0)  # the daemon has gone, and the main thread may be stuck in a driver

    def offer(self, frame: Frame) -> None:
        with self._turn:
            self._dropped += self._newest is not None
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


def main(link_fd: int, memory_fd: int) -> None:
    link = socket.socket(fileno=link_fd)
    source: Source = msgspec.json.decode(link.recv(65536), type=Source)  # not an argument: those are public
    courier = _Courier(link, mmap.mmap(memory_fd, MEMORY_BYTES))
    listener = threading.Thread(target=courier.listen, daemon=True)
    listener.start()
    courier.wait_until_idle()
    stopped = Stopped(None)
    with suppress(BrokenPipeError):
        try:
            for frame in source.frames():
                check_live_size(frame, source.path)
                courier.offer(frame)
        except MienError as error:
            stopped = Stopped(str(error))
        courier.wait_until_idle()
        link.send(msgspec.json.encode(stopped))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(*map(int, sys.argv[1:]))
