"""Rotated square regions of an image, and the network inputs cut from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array

CONVERT_WITHIN = 2.25  # a quarter of a region's pixels, over those that it is cut at
DIM = 48.0  # A crop whose mean level is lower is brought up to this one.
MAX_GAIN = 16.0


class Square(NamedTuple):
    """Image pixels, with whole numbers at pixel corners. `angle` is in radians, clockwise on screen."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_image(self, size: int, centre: tuple[float, float] | None = None) -> Array:
        """The (2, 3) matrix that takes a point of this square, cut at `size` pixels, into the image.

        `centre` is where the square's centre lies among those points, if not at half the size.
        """
        cos, sin = (turn(self.angle) * self.side / size for turn in (math.cos, math.sin))
        u, v = centre or (size / 2, size / 2)
        return np.array([[cos, -sin, self.x - u * cos + v * sin], [sin, cos, self.y - u * sin - v * cos]])

    def cut(
        self,
        image: Array,
        size: int,
        border: int = cv2.BORDER_REPLICATE,
        conversion: int | None = None,
        middle: tuple[int, int] | None = None,
    ) -> Array:
        """The square at `size` pixels, or only the `middle` width and height of them."""
        width, height = middle or (size, size)
        # OpenCV puts whole numbers at pixel centres.
        matrix = self._replace(x=self.x - 0.5, y=self.y - 0.5).to_image(size, ((width - 1) / 2, (height - 1) / 2))
        cos, sin = abs(matrix.item(0, 0)), abs(matrix.item(1, 0))
        # OpenCV warps one or four channels thrice as fast as three, so a small region is converted first.
        across, down = (width * cos + height * sin) / 2 + 2, (height * cos + width * sin) / 2 + 2
        if conversion is not None and across * down < CONVERT_WITHIN * width * height:
            left, top = max(int(self.x - across), 0), max(int(self.y - down), 0)
            if (around := image[top : max(int(self.y + down), 0) + 1, left : max(int(self.x + across), 0) + 1]).size:
                image, conversion = cv2.cvtColor(around, conversion), None
                matrix[:, 2] -= left, top
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(image, matrix, (width, height), flags=flags, borderMode=border)
        return warped if conversion is None else cv2.cvtColor(warped, conversion)


def rgb_batch(crops: Sequence[Array]) -> Array:
    """BGR or BGRA uint8 crops of one size, as float32 (n, 3, height, width) RGB in 0..1.

    A dim crop is brightened, since the face models lose darker faces first as the light fails.
    """
    batch = np.empty((len(crops), 3, *crops[0].shape[:2]), np.float32)
    for crop, planes in zip(crops, batch, strict=True):
        brightness = sum(cv2.mean(crop[::8])[:3]) / 3
        lit = crop if brightness >= DIM else cv2.convertScaleAbs(crop, alpha=DIM / max(brightness, DIM / MAX_GAIN))
        for source, target in zip(cv2.split(lit)[:3], planes[::-1], strict=True):
            np.multiply(source, np.float32(1 / 255), out=target)
    return batch
