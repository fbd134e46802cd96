"""The face mesh, which measures 468 points in 3-D and says whether a face is there at all."""

from collections.abc import Sequence

import cv2

from mien.arrays import Array
from mien.face import networks
from mien.face.crop import cut
from mien.face.landmarks import Landmarks
from mien.face.roi import RotatedRoi, separation
from mien.perception.inputs import rgb_batch
from mien.perception.settings import SETTINGS
from mien.runtime.contract import Runtime

SIZE = 192
SHAPES = {"mesh": (SIZE, SIZE), "narrow": (144, 160)}  # Each sees this width and height of its region's middle.


class Mesh:
    """Every method takes a BGR image."""

    def __init__(self, runtime: Runtime, name: str = "mesh") -> None:
        self._network, self._shape = runtime.load(networks.graphs(name)), SHAPES[name]

    def measure(self, image: Array, regions: Sequence[RotatedRoi]) -> list[Landmarks | None]:
        """Return the face in each region, or None where the network sees none."""
        if not regions:
            return []
        points, presence = self._run(image, regions)
        return [
            _place(local, region, float(logit)) if logit > 0 else None
            for region, local, logit in zip(regions, points.reshape(-1, 468, 3), presence.flat, strict=True)
        ]

    def follow(self, image: Array, regions: Sequence[RotatedRoi]) -> list[Landmarks | None]:
        """Return what `measure` does, with a second look at any face that was off its region's centre."""
        faces = self.measure(image, regions)
        for index, (face, region) in enumerate(zip(faces, regions, strict=True)):
            if face and separation(face.region, region) > SETTINGS.remeasure_shift:
                (faces[index],) = self.measure(image, [face.region])
        return faces

    def refine(self, image: Array, regions: Sequence[RotatedRoi]) -> list[Landmarks]:
        """Return the faces in rough regions, each measured a second time from where the first look put it."""
        rough = [face.region for face in self.measure(image, regions) if face]
        return [face for face in self.measure(image, rough) if face]

    def fit_known(self, image: Array, region: RotatedRoi) -> Landmarks:
        """Return the face that a region is known to hold, or the network's best guess where it does not see it."""
        return (self.refine(image, [region]) or [_place(self._run(image, [region])[0].reshape(468, 3), region, 0)])[0]

    def _run(self, image: Array, regions: Sequence[RotatedRoi]) -> list[Array]:
        crops = [cut(image, region, SIZE, conversion=cv2.COLOR_BGR2BGRA, middle=self._shape) for region in regions]
        return self._network.submit(rgb_batch(crops)).result()


def _place(local: Array, region: RotatedRoi, presence: float) -> Landmarks:
    (cos, _, x), (sin, _, y) = region.to_image(SIZE).tolist()
    return Landmarks.of(local @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, region.side / SIZE]] + [x, y, 0], presence)
