"""Hardware flow for a batch of faces in one call, by laying them out in one image of a fixed size."""

import atexit
import math
from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from mien.arrays import Array
from mien.errors import MienError
from mien.limits import MAX_FACES
from mien.runtime.deferred import Deferred

# The hardware gives a vector for each 4x4 cell, in quarter pixels. Enlarged four times, a face gets one for each
# of its own pixels, in sixteenths.
GRID = 4
FIXED_POINT = 32  # The vectors are in S10.5 format.
MARGIN = 4  # This many cells surround each face, so that the hardware's smoothing does not mix neighbours.
COLUMNS = math.ceil(math.sqrt(MAX_FACES))


class Session(Protocol):
    """A session is the hardware, set up for square grey images of one size."""

    description: str
    references: Array  # Fill this and `images`, each uint8 (side, side), before `start`.
    images: Array

    def start(self) -> None: ...

    def finish(self, rows: int) -> Array:
        """Wait, and return the first rows of the int16 (side / 4, side / 4, 2) vectors.

        They last until the next `start`.
        """

    def close(self) -> None: ...


class AtlasFlow:
    def __init__(self, name: str, open_session: Callable[[int], Session], usual_size: int) -> None:
        self.name = name
        self._open_session = open_session
        self._atlases = {usual_size: _Atlas(usual_size, open_session)}
        self.description = self._atlases[usual_size].session.description
        atexit.register(self.close)

    def submit(self, references: Array, images: Array) -> Deferred[Array]:
        if not self._atlases:
            raise MienError("the flow engine has been closed; create a new Recognizer")
        size = references.shape[1]
        if size not in self._atlases:
            self._atlases[size] = _Atlas(size, self._open_session)
        return self._atlases[size].submit(references, images)

    def close(self) -> None:
        atexit.unregister(self.close)
        while self._atlases:
            self._atlases.popitem()[1].session.close()


class _Atlas:
    def __init__(self, size: int, open_session: Callable[[int], Session]) -> None:
        self._size, self._pitch = size, size + 2 * MARGIN
        self.session = open_session(COLUMNS * self._pitch * GRID)
        self._used = MAX_FACES
        self._running: Deferred[Array] | None = None

    def submit(self, references: Array, images: Array) -> Deferred[Array]:
        if self._running:
            self._running.settle()
        count, side = len(references), self._pitch * GRID
        for atlas, faces in ((self.session.references, references), (self.session.images, images)):
            tiles = atlas.reshape(COLUMNS, side, COLUMNS, side).swapaxes(1, 2)
            for index, face in enumerate(faces):
                padded = cv2.copyMakeBorder(face, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
                tiles[divmod(index, COLUMNS)] = cv2.resize(padded, (side, side), interpolation=cv2.INTER_CUBIC)
            for index in range(count, self._used):  # A face that has left must not sway its neighbours.
                tiles[divmod(index, COLUMNS)] = 128
        self._used = count
        self.session.start()
        self._running = Deferred(lambda: self._collect(count))
        return self._running

    def _collect(self, count: int) -> Array:
        cells = self.session.finish(math.ceil(count / COLUMNS) * self._pitch)
        tiles = cells.reshape(-1, self._pitch, COLUMNS, self._pitch, 2).swapaxes(1, 2)
        inner = slice(MARGIN, MARGIN + self._size)
        fields = np.array([tiles[divmod(index, COLUMNS)][inner, inner] for index in range(count)], np.float32)
        fields /= FIXED_POINT * GRID
        return fields
