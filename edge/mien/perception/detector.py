"""Face detection: a short-range network for faces that fill the frame, and a full-range one for distant ones."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.face import networks
from mien.face.crop import cut
from mien.face.landmarks import MESH_MARGIN
from mien.face.networks import FULL_RANGE, SHORT_RANGE
from mien.face.roi import RotatedRoi
from mien.perception.inputs import rgb_batch
from mien.perception.settings import SETTINGS
from mien.runtime.contract import Runtime

MAX_TILES = 8
# Each has its input's size, and then the cells a side and the anchors a cell of each output grid.
LAYOUTS = {SHORT_RANGE: (128, ((16, 2), (8, 6))), FULL_RANGE: (192, ((48, 1),))}


class Scan(NamedTuple):
    """It is one run of one detector over one region."""

    detector: str
    region: RotatedRoi

    def batch(self, image: Array) -> Array:
        """Return the detector's input, in -1..1."""
        batch = rgb_batch([cut(image, self.region, LAYOUTS[self.detector][0], cv2.BORDER_CONSTANT)])
        batch *= 2
        batch -= 1
        return batch


def plan_scans(width: int, height: int) -> list[Scan]:
    """Return the scans that cover a frame. A long frame is tiled, since padding it square would shrink its faces."""
    short, long = sorted((width, height))
    whole = RotatedRoi(width / 2, height / 2, long)
    if long <= 1.5 * short:
        return [Scan(FULL_RANGE, whole), Scan(SHORT_RANGE, whole)]
    side = max(short, long / (0.8 * MAX_TILES))
    centres = np.linspace(side / 2, long - side / 2, math.ceil((long / side - 0.2) / 0.8)).tolist()
    tiles = [RotatedRoi(at, height / 2, side) if width > height else RotatedRoi(width / 2, at, side) for at in centres]
    return [*(Scan(FULL_RANGE, tile) for tile in tiles), Scan(SHORT_RANGE, whole)]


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
        self._networks = {name: runtime.load(networks.graphs(name)) for name in LAYOUTS}
        self._anchors = {name: _anchors(*layout) for name, layout in LAYOUTS.items()}

    def scan(self, image: Array, scan: Scan) -> list[RotatedRoi]:
        """Return where the mesh should look in a BGR image, surest first."""
        size = LAYOUTS[scan.detector][0]
        offsets, logits = self._networks[scan.detector].submit(scan.batch(image)).result()
        found = np.flatnonzero(logits.ravel() > math.log(SETTINGS.detection_score / (1 - SETTINGS.detection_score)))
        if not found.size:
            return []
        # A row is the centre, the size, and six key points that begin with the eyes.
        rows = offsets[0, found]
        centres = rows[:, :2] + self._anchors[scan.detector][found]
        boxes = np.hstack([centres - rows[:, 2:4] / 2, rows[:, 2:4]])
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), (logits.ravel()[found] + 100).tolist(), 0, SETTINGS.detection_overlap)
        matrix = scan.region.to_image(size)
        squares = []
        for index in kept:
            x, y = (matrix @ [*centres[index], 1]).tolist()
            across, down = rows[index, 6:8] - rows[index, 4:6]
            side = float(rows[index, 2:4].max()) * scan.region.side / size
            squares.append(RotatedRoi(x, y, side * MESH_MARGIN, math.atan2(down, across)))
        return squares
