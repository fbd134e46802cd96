"""Following a face between measurements, without a network, and noticing when it needs another."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.crop import Square
from mien.face.landmarks import Landmarks

SIZE = 48
SPAN = 1.25  # of the face's size
POINTS = np.array([105, 334, 159, 386, 2, 61, 291, 17])  # brows, eyes, nose, the mouth's corners and the lower lip
WINDOW, LEVELS = (9, 9), 1
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05)
# Either of these is a change of 1: a point that strays from the others, in shares of the face's size, and a window
# that no longer matches, in shares of the face's contrast. A smile reaches about 4.
STRAY, MISMATCH = 0.02, 0.3


class Glance(NamedTuple):
    drift: complex  # pixels, since the measurement
    change: float


class Glide:
    def __init__(self, image: Array, face: Landmarks) -> None:
        self._side = max(round(SPAN * face.size), 1)
        self._left, self._top = (round(centre - self._side / 2) for centre in face.region[:2])
        self._patch = self._cut(image, 0, 0)
        self._contrast = max(cv2.meanStdDev(self._patch)[1].item(), 1.0)
        self._points = ((face.points[POINTS, :2] - (self._left, self._top)) * (SIZE / self._side)).astype(np.float32)

    def glance(self, image: Array, expected: complex) -> Glance:
        """`expected` is a guess at the drift."""
        across, down = round(expected.real), round(expected.imag)
        patch = self._cut(image, across, down)
        found, kept, errors = cv2.calcOpticalFlowPyrLK(
            self._patch, patch, self._points, None, winSize=WINDOW, maxLevel=LEVELS, criteria=STOP
        )
        if not kept.all():
            return Glance(expected, math.inf)
        moves = (found - self._points).view(np.complex64).ravel().tolist()
        shift = sum(moves[2:5]) / 3  # the eyes and the nose, which expressions move least
        stray = max(abs(move - shift) for move in moves) * SPAN / SIZE
        return Glance(
            complex(across, down) + shift * self._side / SIZE,
            max(stray / STRAY, float(errors.max()) / self._contrast / MISMATCH),
        )

    def _cut(self, image: Array, across: int, down: int) -> Array:
        left, top, side = self._left + across, self._top + down, self._side
        if min(left, top) >= 0 and (inside := image[top : top + side, left : left + side]).shape[:2] == (side, side):
            large = cv2.resize(inside, (2 * SIZE, 2 * SIZE))  # the same pixels as a warp, in half the time
        else:
            large = Square(left + side / 2, top + side / 2, side).cut(image, 2 * SIZE)
        return cv2.pyrDown(cv2.cvtColor(large, cv2.COLOR_BGR2GRAY))
