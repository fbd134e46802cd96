"""Following a face between measurements without a network, and noticing when it has changed."""

import math

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.landmarks import Landmarks
from mien.face.roi import Shift
from mien.perception.settings import SETTINGS
from mien.tracking.measurement import Motion

SIZE = 48
SPAN = 1.25  # The patch is this many times the face's size, where the image has room.
POINTS = np.array([105, 334, 159, 386, 2, 61, 291, 17])  # They are on the brows, the eyes, the nose and the mouth.
RIGID = slice(2, 5)  # Expressions move the eyes and the nose least.
WINDOW, LEVELS = (9, 9), 1
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05)


class PatchTracker:
    """It runs Lucas-Kanade from the patch in which the face was measured."""

    def __init__(self, image: Array, face: Landmarks) -> None:
        self._side, self._face_size = min(max(round(SPAN * face.size), 1), *image.shape[:2]), max(face.size, 1)
        self._left, self._top = self._within(image, *(centre - self._side / 2 for centre in face.region[:2]))
        self._patch = self._cut(image, self._left, self._top)
        self._contrast = max(cv2.meanStdDev(self._patch)[1].item(), 1.0)
        points = (face.image_points[POINTS] - (self._left, self._top)) * (SIZE / self._side)
        self._points = points.astype(np.float32)

    def motion(self, image: Array, expected: Shift) -> Motion:
        """Return how the face has moved and changed since it was measured, given a guess at its shift."""
        left, top = self._within(image, self._left + expected.x, self._top + expected.y)
        found, kept, errors = cv2.calcOpticalFlowPyrLK(
            self._patch,
            self._cut(image, left, top),
            self._points,
            None,
            winSize=WINDOW,
            maxLevel=LEVELS,
            criteria=STOP,
        )
        if not kept.all():
            return Motion(expected, math.inf)
        moves = ((found - self._points) * (self._side / SIZE)).tolist()
        x, y = (sum(along) / len(along) for along in zip(*moves[RIGID], strict=True))
        stray = max(math.dist(move, (x, y)) for move in moves) / self._face_size
        return Motion(
            Shift(left - self._left + x, top - self._top + y),
            max(stray / SETTINGS.patch_stray, float(errors.max()) / self._contrast / SETTINGS.patch_mismatch),
        )

    def _within(self, image: Array, left: float, top: float) -> tuple[int, int]:
        """Return the nearest place at which the whole patch lies in the image."""
        height, width = image.shape[:2]
        return min(max(round(left), 0), width - self._side), min(max(round(top), 0), height - self._side)

    def _cut(self, image: Array, left: int, top: int) -> Array:
        large = cv2.resize(image[top : top + self._side, left : left + self._side], (2 * SIZE, 2 * SIZE))
        return cv2.pyrDown(cv2.cvtColor(large, cv2.COLOR_BGR2GRAY))
