"""The 468 points of one face, and what follows from them."""

import math
from dataclasses import dataclass
from functools import cached_property

from mien.arrays import Array
from mien.face.pose import Head
from mien.face.roi import RotatedRoi

MESH_MARGIN = 1.5  # The mesh was trained on squares this much wider than the face.
UPPER_LIP, LOWER_LIP = 13, 14
UPPER_LIDS, LOWER_LIDS = [159, 386], [145, 374]


@dataclass(frozen=True)
class Landmarks:
    points: Array  # They are (468, 3) image pixels, and z grows away from the camera.
    head: Head
    box: tuple[float, float, float, float]  # It is xmin, ymin, xmax and ymax in pixels, and may reach past the image.
    presence: float  # These are the network's log-odds that this is a face, which fall as it is covered.

    @classmethod
    def of(cls, points: Array, presence: float = math.inf) -> "Landmarks":
        xs, ys = points[:, 0], points[:, 1]
        box = float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())
        return cls(points, Head.fit(points), box, presence)

    @property
    def size(self) -> float:
        """Return the longer side of the box, in pixels."""
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @cached_property
    def eyes(self) -> Head:
        return Head.by_eyes(self.points)

    @cached_property
    def region(self) -> RotatedRoi:
        """Return where the mesh should look for this face next."""
        left, top, right, bottom = self.box
        return RotatedRoi((left + right) / 2, (top + bottom) / 2, self.size * MESH_MARGIN, self.head.roll_rad)

    @property
    def lip_gap(self) -> float:
        """Return how far the lips are apart, in units of the eyes' distance."""
        return math.dist(self.points[UPPER_LIP, :2].tolist(), self.points[LOWER_LIP, :2].tolist()) / self.head.scale

    @property
    def eye_opening(self) -> float:
        """Return how far the lids are apart, in units of the eyes' distance."""
        return float((self.points[LOWER_LIDS, 1] - self.points[UPPER_LIDS, 1]).mean()) / self.head.scale

    def turn_deg(self, other: "Landmarks") -> float:
        """Return the angle between the two heads, in yaw and pitch together."""
        return math.dist(self.head.pose[:2], other.head.pose[:2])
