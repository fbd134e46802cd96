"""A small template of a head's appearance, which tells whether two measurements moments apart show the same one.

It cannot recognise anyone, and never leaves its track.
"""

from typing import NamedTuple

import cv2

from mien.arrays import Array
from mien.face.align import View
from mien.face.landmarks import Landmarks

UPPER_HEAD = View(size=32, span=1.9, centre=-0.1)  # It lies mostly above the mouth, which moves most.


class AppearanceTemplate(NamedTuple):
    descriptor: Array  # It has unit length.
    sharpness: float  # It can be compared only between frames of one face.

    @classmethod
    def of(cls, image: Array, face: Landmarks) -> "AppearanceTemplate":
        # Under a logarithm the light is added to the picture, and so the filter removes it.
        grey = cv2.log(UPPER_HEAD.cut(image, face).astype("float32") + 8)
        detail = (grey - cv2.blur(grey, (5, 5))).ravel()
        strength = max(cv2.norm(detail), 1e-6)
        return cls(detail / strength, strength / max(cv2.meanStdDev(grey)[1].item(), 1e-6))
