"""This feature is the dense motion since the neutral reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import msgspec
import numpy as np

from mien.arrays import Array
from mien.face.align import View
from mien.flow.contract import FlowEngine
from mien.model.features.base import AlignedFace, BaseFeature, level
from mien.runtime.contract import Pending

MOTION_GAIN = 10.0  # A broad smile moves about a tenth of the eyes' distance.
STILL = 0.05  # A field with no more motion than this is not stretched over the colour wheel.
Channel = Literal["dx", "dy", "abs_dx", "abs_dy", "intensity", "angle", "wheel"]
PLAIN: tuple[Channel, ...] = ("dx", "dy")


class Flow(BaseFeature, frozen=True, tag="flow"):
    """This feature is (channels, grid, grid), in tenths of the eyes' distance.

    `angle` is in half turns, and `wheel` is three planes.
    """

    relative: ClassVar[bool] = True
    view: View
    grid: Annotated[int, msgspec.Meta(ge=4, le=512)]
    channels: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1)] = PLAIN

    def __post_init__(self) -> None:
        if self.view.colour != "grey":
            raise ValueError("flow needs a grey view")

    def submit(
        self, faces: Sequence[AlignedFace], references: Sequence[AlignedFace], flow: FlowEngine
    ) -> Pending[Array]:
        before = [reference.views[self.view] for reference in references]
        after = [face.anchored.get(self.view, face.views[self.view]) for face in faces]
        # Flow assumes constant brightness, and the neutral reference may be minutes old.
        levelled = (np.array([level(view, 128, 48, cv2.CV_8U) for view in views]) for views in (before, after))
        return _PendingGrid(self, flow.submit(*levelled))

    def encode(self, grids: Array) -> Array:
        """Return this feature's channels for (n, 2, grid, grid) of dx and dy."""
        if self.channels == PLAIN:
            return grids
        return np.concatenate([_CHANNELS[name](grids[:, :1], grids[:, 1:]) for name in self.channels], axis=1)


def colour_wheel(dx: Array, dy: Array, still: float = STILL) -> Array:
    """Return two (n, 1, height, width) planes as RGB in 0..1.

    Hue is direction, and saturation is the share of the largest motion.
    """
    intensity = np.hypot(dx, dy)
    saturation = intensity / np.maximum(intensity.max(axis=(2, 3), keepdims=True), still)
    hsv = np.stack([np.degrees(np.arctan2(dy, dx)) % 360, saturation, np.ones_like(dx)], axis=-1)
    rgb = cv2.cvtColor(hsv.reshape(-1, *hsv.shape[-2:]), cv2.COLOR_HSV2RGB)
    return rgb.reshape(len(dx), *hsv.shape[2:]).transpose(0, 3, 1, 2)


_CHANNELS: dict[Channel, Callable[[Array, Array], Array]] = {
    "dx": lambda dx, dy: dx,
    "dy": lambda dx, dy: dy,
    "abs_dx": lambda dx, dy: abs(dx),
    "abs_dy": lambda dx, dy: abs(dy),
    "intensity": np.hypot,
    "angle": lambda dx, dy: np.arctan2(dy, dx) / np.float32(np.pi),
    "wheel": colour_wheel,
}


@dataclass(frozen=True)
class _PendingGrid:
    feature: Flow
    fields: Pending[Array]

    def result(self) -> Array:
        view, shape = self.feature.view, (self.feature.grid,) * 2
        grids = [cv2.resize(f, shape, interpolation=cv2.INTER_AREA).transpose(2, 0, 1) for f in self.fields.result()]
        return self.feature.encode(np.multiply(grids, np.float32(MOTION_GAIN * view.span / view.size), order="C"))
