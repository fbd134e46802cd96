"""These features read the landmarks alone."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from mien.arrays import Array
from mien.face.align import Alignment, frame_of
from mien.face.points import POINTS_68, SUBSETS
from mien.flow.contract import FlowEngine
from mien.model.features.base import AlignedFace, BaseFeature
from mien.model.features.flow import MOTION_GAIN
from mien.runtime.contract import Finished, Pending

Subset = Literal["68", "inner", "mesh"]
PAIRS = np.triu_indices(68, 1)
# Each is a weighted sum of distances between two of the 68 points.
DEFORMATIONS: dict[str, dict[tuple[int, int], float]] = {
    "inner brow height": {(21, 39): 0.5, (22, 42): 0.5},
    "outer brow height": {(18, 36): 0.5, (25, 45): 0.5},
    "gap between the brows": {(21, 22): 1},
    "eye opening": {(37, 41): 0.25, (38, 40): 0.25, (43, 47): 0.25, (44, 46): 0.25},
    "nose length": {(31, 39): 0.5, (35, 42): 0.5},
    "mouth width": {(48, 54): 1},
    "mouth opening": {(61, 67): 0.25, (62, 66): 0.5, (63, 65): 0.25},
    "lip corner drop": {(36, 48): 0.5, (45, 54): 0.5, (27, 62): -0.5, (27, 66): -0.5},
    "lip thickness": {(51, 62): 1, (57, 66): 1},
}


class Positions(BaseFeature, frozen=True, tag="positions"):
    """This feature is (2 * points,) of landmark positions, in the eyes' distance or, with `none`, in image pixels."""

    points: Subset
    align: Literal["head", "eyes", "none"] = "head"

    def measure(self, face: AlignedFace) -> Array:
        points = face.landmarks.points[SUBSETS[self.points]]
        placed = points if self.align == "none" else frame_of(face.landmarks, self.align).to_head(points)
        return placed[:, :2].ravel()


class Displacement(BaseFeature, frozen=True, tag="displacement"):
    """This feature is (2 * points,) of motion since the neutral reference, in tenths of the eyes' distance.

    It is dx and dy for each point or, if `polar`, all the distances and then all the angles, in half turns.
    With `positions`, as many values again follow: where each landmark has arrived.
    """

    relative: ClassVar[bool] = True
    points: Subset
    align: Alignment = "head"
    polar: bool = False
    positions: bool = False

    def submit(
        self, faces: Sequence[AlignedFace], references: Sequence[AlignedFace], flow: FlowEngine
    ) -> Pending[Array]:
        pairs = zip(faces, references, strict=True)
        moves = [
            self._shape(face, reference if self.align == "first" else face) - self._shape(reference, reference)
            for face, reference in pairs
        ]
        rows = np.array(moves, np.float32) * np.float32(MOTION_GAIN)
        if self.polar:
            dx, dy = rows[:, 0::2], rows[:, 1::2]
            rows = np.hstack([np.hypot(dx, dy), np.arctan2(dy, dx) / np.float32(np.pi)])
        if self.positions:
            rows = np.hstack([rows, [MOTION_GAIN * self._shape(face, face) for face in faces]], dtype=np.float32)
        return Finished(rows)

    def _shape(self, aligned: AlignedFace, framing: AlignedFace) -> Array:
        points = aligned.landmarks.points[SUBSETS[self.points]]
        return frame_of(framing.landmarks, self.align).to_head(points)[:, :2].ravel()


def _deformation_matrix() -> Array:
    weights = np.zeros((68, 68, len(DEFORMATIONS)))
    for column, terms in enumerate(DEFORMATIONS.values()):
        for pair, weight in terms.items():
            weights[(*pair, column)] = weight
    return weights[PAIRS]


_DEFORMING = _deformation_matrix()


class Geometry(BaseFeature, frozen=True, tag="geometry"):
    """This feature is (2278 + 9,) in the eyes' distance.

    It holds the distance between each two of the 68 points, and then `DEFORMATIONS`.
    """

    align: Literal["head", "eyes"] = "head"

    def measure(self, face: AlignedFace) -> Array:
        x, y, _ = frame_of(face.landmarks, self.align).to_head(face.landmarks.points[POINTS_68]).T
        first, second = PAIRS
        distances = np.hypot(x[first] - x[second], y[first] - y[second])
        return np.concatenate([distances, distances @ _DEFORMING])
