"""This feature is the face as a picture."""

from typing import Annotated

import cv2
import msgspec
import numpy as np

from mien.arrays import Array
from mien.face.align import View
from mien.model.features.base import AlignedFace, BaseFeature, level


class Pixels(BaseFeature, frozen=True, tag="pixels"):
    """This feature is (channels, size, size) of (value - mean) / deviation, on values of 0 to 255.

    Both are given once or for each channel. Without them, each picture gets zero mean and unit variance.
    """

    view: View
    mean: tuple[float, ...] = ()
    deviation: tuple[Annotated[float, msgspec.Meta(gt=0)], ...] = ()

    def __post_init__(self) -> None:
        if self.view.align == "first":
            raise ValueError("pixels are aligned by `head` or `eyes`")
        if len(self.mean) != len(self.deviation) or len(self.mean) not in (0, 1, self.view.channels):
            raise ValueError("`mean` and `deviation` go together, with one value each or one for each channel")

    def measure(self, face: AlignedFace) -> Array:
        view = face.views[self.view]
        values = np.subtract(view, self.mean) / self.deviation if self.mean else level(view, 0, 1, cv2.CV_32F)
        return values[None] if values.ndim == 2 else values.transpose(2, 0, 1)
