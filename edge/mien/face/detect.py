"""Face detection: one network for faces that fill the frame, another for distant ones."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.face import models
from mien.face.crop import Square, rgb_batch
from mien.runtime.contract import Runtime

MIN_SCORE = 0.5
MAX_OVERLAP = 0.3
MESH_MARGIN = 1.5  # the mesh was trained on squares this much wider than the face
MAX_TILES = 8
# Input size, then (cells a side, anchors a cell) for each output grid.
LAYOUTS = {"near": (128, ((16, 2), (8, 6))), "far": (192, ((48, 1),))}


class Scan(NamedTuple):
    """One run of one detector over one region."""

    detector: str
    region: Square

    def batch(self, image: Array) -> Array:
        """The detector's input, in -1..1."""
        batch = rgb_batch([self.region.cut(image, LAYOUTS[self.detector][0], cv2.BORDER_CONSTANT)])
        batch *= 2
        batch -= 1
        return batch


def plan_scans(width: int, height: int) -> list[Scan]:
    """The scans that cover a frame. A long frame is tiled, since padding it square would shrink its faces."""
    short, long = sorted((width, height))
    whole = Square(width / 2, height / 2, long)
    if long <= 1.5 * short:
        return [Scan("far", whole), Scan("near", whole)]
    side = max(short, long / (0.8 * MAX_TILES))
    centres = np.linspace(side / 2, long - side / 2, math.ceil((long / side - 0.2) / 0.8)).tolist()
    tiles = [Square(at, height / 2, side) if width > height else Square(width / 2, at, side) for at in centres]
    return [*(Scan("far", tile) for tile in tiles), Scan("near", whole)]


def _anchors(size: int, grids: tuple[tuple[int, int], ...]) -> Array:
    centres = [
        ((column + 0.5) * size / cells, (row + 0.5) * size / cells)
        for cells, repeats in grids
        for row in range(cells)
        for column in range(cells)
        for _ in range(repeats)
    ]
    return np.array(centres, np.float32)


class Detector:
    def __init__(self, runtime: Runtime) -> None:
        self._networks = {name: runtime.load(models.graphs(name)) for name in LAYOUTS}
        self._anchors = {name: _anchors(*layout) for name, layout in LAYOUTS.items()}

    def scan(self, image: Array, scan: Scan) -> list[Square]:
        """Where the mesh should look in a BGR image, surest first."""
        size = LAYOUTS[scan.detector][0]
        offsets, logits = self._networks[scan.detector].submit(scan.batch(image)).result()
        found = np.flatnonzero(logits.ravel() > math.log(MIN_SCORE / (1 - MIN_SCORE)))
        if not found.size:
            return []
        # A row is the centre, the size, and six key points that begin with the eyes.
        rows = offsets[0, found]
        centres = rows[:, :2] + self._anchors[scan.detector][found]
        boxes = np.hstack([centres - rows[:, 2:4] / 2, rows[:, 2:4]])
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), (logits.ravel()[found] + 100).tolist(), 0, MAX_OVERLAP)
        matrix = scan.region.to_image(size)
        squares = []
        for index in kept:
            x, y = (matrix @ [*centres[index], 1]).tolist()
            across, down = rows[index, 6:8] - rows[index, 4:6]
            side = float(rows[index, 2:4].max()) * scan.region.side / size
            squares.append(Square(x, y, side * MESH_MARGIN, math.atan2(down, across)))
        return squares
