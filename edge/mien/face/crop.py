"""Rotated square regions of an image, and the network inputs cut from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array

CONVERT_WITHIN = 1.5  # half a region's side, over the side that it is cut at


class Square(NamedTuple):
    """Image pixels, with whole numbers at pixel corners. `angle` is in radians, clockwise on screen."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_image(self, size: int) -> Array:
        """The (2, 3) matrix that takes a point of this square, cut at `size` pixels, into the image."""
        cos, sin = (turn(self.angle) * self.side / size for turn in (math.cos, math.sin))
        half = size / 2
        return np.array([[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]])

    def cut(self, image: Array, size: int, border: int = cv2.BORDER_REPLICATE, conversion: int | None = None) -> Array:
        """OpenCV warps one or four channels thrice as fast as three, so a small region is converted first."""
        # OpenCV puts whole numbers at pixel centres.
        matrix = self.to_image(size)
        matrix[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
        reach = self.side * (abs(math.cos(self.angle)) + abs(math.sin(self.angle))) / 2 + 2
        if conversion is not None and reach < CONVERT_WITHIN * size:
            left, top = max(int(self.x - reach), 0), max(int(self.y - reach), 0)
            if (around := image[top : max(int(self.y + reach), 0) + 1, left : max(int(self.x + reach), 0) + 1]).size:
                image, conversion = cv2.cvtColor(around, conversion), None
                matrix[:, 2] -= left, top
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=border)
        return warped if conversion is None else cv2.cvtColor(warped, conversion)


def rgb_batch(crops: Sequence[Array]) -> Array:
    """BGR or BGRA uint8 crops of one size, as float32 (n, 3, size, size) RGB in 0..1."""
    batch = np.empty((len(crops), 3, *crops[0].shape[:2]), np.float32)
    for crop, planes in zip(crops, batch, strict=True):
        for source, target in zip(cv2.split(crop)[:3], planes[::-1], strict=True):
            np.multiply(source, np.float32(1 / 255), out=target)
    return batch
