"""The face mesh: 468 points in 3-D, and whether a face is there at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2

from mien.arrays import Array
from mien.face import models
from mien.face.crop import Square, rgb_batch
from mien.face.detect import MESH_MARGIN
from mien.face.pose import Head
from mien.runtime.contract import Runtime

SIZE = 192
SHAPES = {"mesh": (SIZE, SIZE), "narrow": (144, 160)}  # the width and height of the square's middle that each one sees
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Landmarks:
    points: Array  # (468, 3) image pixels; z grows away from the camera
    head: Head
    box: Box  # xmin, ymin, xmax, ymax in pixels; may reach outside the image
    presence: float  # the network's log-odds that this is a face, which fall as it is covered

    @classmethod
    def of(cls, points: Array, presence: float = math.inf) -> "Landmarks":
        xs, ys = points[:, 0], points[:, 1]
        box = float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())
        return cls(points, Head.fit(points), box, presence)

    @property
    def size(self) -> float:
        """The longer side of the box, in pixels."""
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @cached_property
    def eyes(self) -> Head:
        return Head.by_eyes(self.points)

    @cached_property
    def region(self) -> Square:
        """Where the mesh should look for this face next."""
        left, top, right, bottom = self.box
        return Square((left + right) / 2, (top + bottom) / 2, self.size * MESH_MARGIN, self.head.roll_rad)


class Mesh:
    def __init__(self, runtime: Runtime, name: str = "mesh") -> None:
        self._network, self._shape = runtime.load(models.graphs(name)), SHAPES[name]

    def measure(self, image: Array, regions: Sequence[Square]) -> list[Landmarks | None]:
        """The face in each region of a BGR image, or None where the network sees none."""
        if not regions:
            return []
        points, presence = self._run(image, regions)
        return [
            _place(local, region, float(logit)) if logit > 0 else None
            for region, local, logit in zip(regions, points.reshape(-1, 468, 3), presence.flat, strict=True)
        ]

    def settle(self, image: Array, regions: Sequence[Square]) -> list[Landmarks]:
        """The faces in rough regions, measured a second time from where the first look put them."""
        rough = [face.region for face in self.measure(image, regions) if face]
        return [face for face in self.measure(image, rough) if face]

    def insist(self, image: Array, region: Square) -> Landmarks:
        """The face that a region is known to hold, or the network's best guess where it does not see it."""
        return (self.settle(image, [region]) or [_place(self._run(image, [region])[0].reshape(468, 3), region, 0)])[0]

    def _run(self, image: Array, regions: Sequence[Square]) -> list[Array]:
        crops = [region.cut(image, SIZE, conversion=cv2.COLOR_BGR2BGRA, middle=self._shape) for region in regions]
        return self._network.submit(rgb_batch(crops)).result()


def _place(local: Array, region: Square, presence: float) -> Landmarks:
    (cos, _, x), (sin, _, y) = region.to_image(SIZE).tolist()
    return Landmarks.of(local @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, region.side / SIZE]] + [x, y, 0], presence)
