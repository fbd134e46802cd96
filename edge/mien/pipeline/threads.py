"""This module keeps OpenCV on the calling thread for a while, without taking its workers from the program."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

_lock = threading.Lock()
_holders: list[int] = []  # Each block that is running has an entry, which is the program's own number of threads.


@contextmanager
def without_opencv_workers() -> Iterator[None]:
    """Run OpenCV on the calling thread until the block ends.

    Faces are too small to share out, and workers that are woken for one then spin until the next frame.
    The setting belongs to the whole process, so the last block to end puts it back.
    """
    with _lock:
        _holders.append(_holders[0] if _holders else cv2.getNumThreads())
        cv2.setNumThreads(0)  # Unlike 1, this leaves the sleeping workers alive.
    try:
        yield
    finally:
        with _lock:
            threads = _holders.pop()
            if not _holders:
                cv2.setNumThreads(threads)
