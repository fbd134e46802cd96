"""This engine finds flow as a video encoder's hardware does, by the best-matching block to a quarter of a pixel."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.arrays import Array
from mien.runtime.contract import Finished

REACH_PX = 7
STEPS = 4  # A pixel is divided into this many steps.
COST_PER_PX = 0.4  # Each pixel of motion costs this many grey levels, so that flat areas stay still.


class BlockFlow:
    name = "blocks"
    description = "block matching at quarter-pixel steps"

    def __init__(self, block_px: int = 5) -> None:
        self._block = (block_px, block_px)

    def submit(self, references: Array, images: Array) -> Finished[Array]:
        return Finished(np.array([self._match(a, b) for a, b in zip(references, images, strict=True)], np.float32))

    def _match(self, reference: Array, image: Array) -> Array:
        shifted = sliding_window_view(np.pad(image, REACH_PX, "edge"), image.shape).astype(np.float32)
        costs = np.array([[cv2.blur(plane, self._block) for plane in row] for row in abs(shifted - reference)])
        costs += COST_PER_PX * np.hypot(*np.mgrid[-REACH_PX : REACH_PX + 1, -REACH_PX : REACH_PX + 1])[..., None, None]
        inner = costs[1:-1, 1:-1]
        y, x = np.add(np.unravel_index(inner.reshape(-1, *image.shape).argmin(axis=0), inner.shape[:2]), 1)
        rows, columns = np.indices(image.shape)
        field = []
        for whole, (down, across) in ((x, (0, 1)), (y, (1, 0))):
            before, best, after = (costs[y + step * down, x + step * across, rows, columns] for step in (-1, 0, 1))
            part = ((before - after) / (2 * (np.maximum(before, after) - best).clip(1e-6))).clip(-0.5, 0.5)
            field.append(cv2.medianBlur((whole - REACH_PX + (part * STEPS).round() / STEPS).astype(np.float32), 5))
        return np.dstack(field)

    def close(self) -> None:
        """Do nothing, since the engine holds no resources."""
