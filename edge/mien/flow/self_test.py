"""Proof that an engine's flow has the right units and direction."""

import cv2
import numpy as np

from mien.arrays import Array
from mien.errors import MienError
from mien.flow.contract import FlowEngine

SIZE = 48  # The default model's flow view has this size, so that the atlas proved is the one used.
MARGIN = 8
SHIFTS = np.array([(1.5, -0.5), (-0.25, 0.75), (-1.0, 4.0)])  # The last is a dropped jaw.
TOLERANCE_PX = 0.3


def shifted_pairs() -> tuple[Array, Array]:
    """Return reference textures, and the same textures moved by `SHIFTS`."""
    side, random = SIZE + 2 * MARGIN, np.random.default_rng(0)
    references, images = [], []
    for shift in SHIFTS:
        layers = [blur * cv2.GaussianBlur(random.standard_normal((side, side)), (0, 0), blur) for blur in (1, 2, 4)]
        texture = np.clip(128 + 80 * np.sum(layers, axis=0), 0, 255).astype(np.uint8)
        moved = cv2.warpAffine(texture, np.column_stack([np.eye(2), shift]), (side, side), flags=cv2.INTER_CUBIC)
        references.append(texture[MARGIN:-MARGIN, MARGIN:-MARGIN])
        images.append(moved[MARGIN:-MARGIN, MARGIN:-MARGIN])
    return np.array(references), np.array(images)


def prove(engine: FlowEngine) -> float:
    """Return the mean end-point error in pixels, away from the edges. Raise if any shift is misread."""
    fields = engine.submit(*shifted_pairs()).result()[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    for shift, measured in zip(SHIFTS, np.median(fields, axis=(1, 2)), strict=True):
        if not np.linalg.norm(measured - shift) <= TOLERANCE_PX:
            raise MienError(
                f"it measured a shift of ({shift[0]}, {shift[1]}) px as ({measured[0]:.2f}, {measured[1]:.2f}); "
                "use --flow cpu, and report this with the output of `mien doctor --json`"
            )
    return float(np.linalg.norm(fields - SHIFTS[:, None, None], axis=-1).mean())
