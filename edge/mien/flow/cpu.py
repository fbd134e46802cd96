"""Dense flow on the CPU: OpenCV's dense inverse search."""

import cv2
import numpy as np

from mien.arrays import Array
from mien.runtime.contract import Finished


class CpuFlow:
    name = "cpu"
    description = f"dense inverse search in OpenCV {cv2.__version__}"

    def __init__(self, patch_stride: int = 5, refinements: int = 1) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)  # The presets stop at quarter resolution, where lips vanish.
        self._search.setPatchStride(patch_stride)
        self._search.setGradientDescentIterations(8)
        self._search.setVariationalRefinementIterations(refinements)

    def submit(self, references: Array, images: Array) -> Finished[Array]:
        # An output array passed in would be taken as a first guess.
        pairs = zip(references, images, strict=True)
        return Finished(np.array([self._search.calc(a, b, None) for a, b in pairs]))  # type: ignore[call-overload]

    def close(self) -> None:
        """Do nothing, since the engine holds only memory."""
