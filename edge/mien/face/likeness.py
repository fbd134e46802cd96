"""Whether two sightings, moments apart, show the same head. It cannot recognise anyone, and never leaves a track."""

from typing import NamedTuple

import cv2

from mien.arrays import Array
from mien.face.align import View
from mien.face.landmarks import Landmarks

UPPER_HEAD = View(size=32, span=1.9, centre=-0.1)  # mostly above the mouth, which moves most


class Likeness(NamedTuple):
    detail: Array  # of unit length
    sharpness: float  # comparable only for one face

    @classmethod
    def of(cls, image: Array, face: Landmarks) -> "Likeness":
        grey = cv2.log(UPPER_HEAD.cut(image, face).astype("float32") + 8)  # so that light is added, and filters out
        detail = (grey - cv2.blur(grey, (5, 5))).ravel()
        strength = max(cv2.norm(detail), 1e-6)
        return cls(detail / strength, strength / max(cv2.meanStdDev(grey)[1].item(), 1e-6))

    def to(self, other: "Likeness") -> float:
        """From -1 to 1."""
        return float(self.detail @ other.detail)
