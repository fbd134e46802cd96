"""Cutting a rotated region out of an image."""

import math

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.rectification import Rectification
from mien.face.roi import RotatedRoi, Shift
from mien.pyramid import Pyramid

CONVERT_FIRST_UP_TO = 9.0  # A region may have this many times the pixels of its cut, and still be converted first.
_TO_PIXEL_CENTRES = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # OpenCV puts whole numbers at pixel centres.
_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def cut(
    image: Array,
    region: RotatedRoi,
    size: int,
    border: int = cv2.BORDER_REPLICATE,
    conversion: int | None = None,
    middle: tuple[int, int] | None = None,
    rectification: Rectification | None = None,
) -> Array:
    """Return the region at `size` pixels, or only the `middle` width and height of them.

    With a rectification, the region is one of its straight picture.
    """
    width, height = middle or (size, size)
    centre = (width - 1) / 2, (height - 1) / 2
    if rectification:
        matrix = _TO_PIXEL_CENTRES @ rectification.homography @ np.vstack([region.to_image(size, centre), (0, 0, 1)])
        warped = cv2.warpPerspective(image, matrix, (width, height), flags=_FLAGS, borderMode=border)
        return warped if conversion is None else cv2.cvtColor(warped, conversion)
    matrix = region.shifted(Shift(-0.5, -0.5)).to_image(size, centre)
    cos, sin = abs(matrix.item(0, 0)), abs(matrix.item(1, 0))
    # OpenCV warps one or four channels thrice as fast as three, so a small region is converted first.
    across, down = (width * cos + height * sin) / 2 + 2, (height * cos + width * sin) / 2 + 2
    if conversion is not None and 4 * across * down < CONVERT_FIRST_UP_TO * width * height:
        left, top = max(int(region.x - across), 0), max(int(region.y - down), 0)
        right, bottom = max(int(region.x + across), 0) + 1, max(int(region.y + down), 0) + 1
        if (around := image[top:bottom, left:right]).size:
            image, conversion = cv2.cvtColor(around, conversion), None
            matrix[:, 2] -= left, top
    warped = cv2.warpAffine(image, matrix, (width, height), flags=_FLAGS, borderMode=border)
    return warped if conversion is None else cv2.cvtColor(warped, conversion)


def cut_grey(picture: Pyramid, region: RotatedRoi, size: int, level: int) -> Array:
    """Return the region in grey at `size` pixels, from one level of a picture whose edges are repeated."""
    x, y, side, angle = region
    scale = 1 << level
    pixels, left, top = picture.around(x, y, side / 2 * (abs(math.cos(angle)) + abs(math.sin(angle))) + scale, level)
    return cut(pixels, RotatedRoi((x - left) / scale, (y - top) / scale, side / scale, angle), size)
