"""These features are Gabor responses and local binary patterns."""

import math
from functools import cache

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.align import View
from mien.face.points import POINTS_68
from mien.model.features.base import AlignedFace, BaseFeature, level, require_plain

WAVELENGTHS_PX = (3.0, 3 * math.sqrt(2), 6.0)
DIRECTIONS = 8
SIGMA = 3 / math.pi * math.sqrt(math.log(2) / 2)  # This many wavelengths give a bandwidth of one octave.
POOL = 2  # A response's magnitude is smooth, so one value in each square of this side loses little.
# Each region has the points that bound it, the size at which it is sampled, and its margin in the eyes' distance.
REGIONS = {
    "eyes": (POINTS_68[[17, 19, 24, 26, 28]], (40, 20), 0.08),
    "nose": (POINTS_68[[29, 31, 33, 35]], (20, 10), 0.08),
    "mouth": (POINTS_68[48:60], (40, 20), 0.16),
}
NEIGHBOURS, RADIUS, BLOCKS = 8, 2, 8
BINS = NEIGHBOURS * (NEIGHBOURS - 1) + 3  # There is one for each uniform pattern, and one for all the others.


class Gabor(BaseFeature, frozen=True, tag="gabor"):
    """This feature is (10800,) square roots of the magnitudes of 24 filters over the eyes, the nose and the mouth."""

    view: View

    def __post_init__(self) -> None:
        require_plain(self.view)

    def measure(self, face: AlignedFace) -> Array:
        grey = level(face.views[self.view], 0, 1, cv2.CV_32F)
        to_view = cv2.invertAffineTransform(self.view.square(face.landmarks).to_image(self.view.size))
        parts = []
        for points, (width, height), margin in REGIONS.values():
            corners = face.landmarks.points[points, :2] @ to_view[:, :2].T + to_view[:, 2]
            low, high = corners.min(axis=0), corners.max(axis=0)
            extent = (high - low + 2 * margin * self.view.size / self.view.span).round().astype(int)
            patch = cv2.getRectSubPix(grey, extent.clip(1).tolist(), ((low + high - 1) / 2).tolist())
            patch = cv2.resize(patch, (width, height), interpolation=cv2.INTER_AREA)
            magnitudes = gabor_magnitudes(patch - patch.mean())
            parts.append(sum(magnitudes[:, y::POOL, x::POOL] for y, x in np.ndindex(POOL, POOL)) / POOL**2)
        pooled: Array = np.concatenate(parts, axis=None)
        return np.sqrt(pooled)


def gabor_magnitudes(image: Array) -> Array:
    """Return (24, height, width) for each wavelength in each direction.

    The image is float32, and is mirrored at its edges.
    """
    height, width = image.shape
    magnitudes: Array = abs(_gabor_pass(height, "down") @ image @ _gabor_pass(width, "across").swapaxes(1, 2))
    return magnitudes


@cache
def _gabor_pass(length: int, axis: str) -> Array:
    """Return each filter's matrix for one axis.

    A round Gabor filter is one pass down and one across, and so two small matrix products.
    """
    matrices = []
    for wavelength in WAVELENGTHS_PX:
        sigma = SIGMA * wavelength
        offsets = np.arange(-math.ceil(4 * sigma), math.ceil(4 * sigma) + 1)
        mirrored = np.pad(np.eye(length), ((len(offsets) // 2, len(offsets) // 2), (0, 0)), "symmetric")
        windows = np.lib.stride_tricks.sliding_window_view(mirrored, len(offsets), axis=0)
        envelope = np.exp(-((offsets / sigma) ** 2) / 2) / (sigma * math.sqrt(2 * math.pi))
        for angle in np.arange(DIRECTIONS) * math.pi / DIRECTIONS:
            frequency = (math.sin(angle) if axis == "down" else math.cos(angle)) / wavelength
            matrices.append(windows @ (envelope * np.exp(2j * math.pi * frequency * offsets)))
    return np.array(matrices, np.complex64)


class Lbp(BaseFeature, frozen=True, tag="lbp"):
    """This feature is (64 * 59,), with the square roots of the shares of the patterns in each block of the view.

    A pixel is shared among the four nearest blocks, so that a crease on a border does not jump from one to another.
    """

    view: View

    def __post_init__(self) -> None:
        require_plain(self.view)

    def measure(self, face: AlignedFace) -> Array:
        patterns = uniform_patterns(face.views[self.view])
        side = len(patterns)
        nearness = (1 - abs((np.arange(side) + 0.5) * BLOCKS / side - 0.5 - np.arange(BLOCKS)[:, None])).clip(0)
        nearness = nearness.astype(np.float32)  # It is (blocks, pixels), along either axis.
        rows = nearness @ np.eye(BINS, dtype=np.float32).take(patterns, axis=0)
        counts = (nearness @ rows.reshape(side, -1)).reshape(-1, BINS)
        shares: Array = np.sqrt(counts / counts.sum(axis=1, keepdims=True)).ravel()
        return shares


def uniform_patterns(grey: Array) -> Array:
    """Return the bin of each pixel of a uint8 image, leaving out a border as wide as the radius."""
    values, inner = grey.astype(np.float32), slice(RADIUS, -RADIUS)
    codes = np.zeros(grey[inner, inner].shape, np.uint8)
    for bit, kernel in enumerate(_NEIGHBOUR_KERNELS):
        rise = cv2.filter2D(values, -1, kernel)[inner, inner]
        codes |= (rise > -1e-3).view(np.uint8) << bit  # An equal neighbour counts, whatever the rounding.
    return cv2.LUT(codes, _BIN_OF_CODE)


def _neighbour_kernel(bit: int) -> Array:
    """Return a kernel that interpolates one neighbour on the circle, and subtracts the centre."""
    angle, steps = 2 * math.pi * bit / NEIGHBOURS, np.arange(-RADIUS, RADIUS + 1)
    down, across = ((1 - abs(steps - round(RADIUS * at, 5))).clip(0) for at in (-math.sin(angle), math.cos(angle)))
    kernel = np.outer(down, across)
    kernel[RADIUS, RADIUS] -= 1
    return kernel.astype(np.float32)


def _bins() -> Array:
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    uniform = np.count_nonzero(bits != np.roll(bits, 1, axis=1), axis=1) <= 2
    bins = np.full(256, BINS - 1, np.uint8)
    bins[uniform] = np.arange(BINS - 1)
    return bins


_NEIGHBOUR_KERNELS, _BIN_OF_CODE = [_neighbour_kernel(bit) for bit in range(NEIGHBOURS)], _bins()
