"""What classifiers read from a face. Training, calibration and the daemon all compute it here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import msgspec
import numpy as np

from mien.arrays import Array
from mien.face.align import View
from mien.face.landmarks import Landmarks
from mien.face.points import SUBSETS
from mien.flow.contract import FlowEngine
from mien.runtime.contract import Finished, Pending

MIN_CONTRAST = 4.0  # grey levels; a flatter view is not stretched further, as that would only show its noise
MOTION_GAIN = 10.0  # a broad smile moves about a tenth of the eyes' distance


@dataclass(frozen=True)
class Sight:
    """One face at one moment, holding nothing of its frame."""

    views: dict[View, Array]
    landmarks: Landmarks


class _Feature(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    relative: ClassVar[bool] = True  # whether it needs the same face at rest


class Pixels(_Feature, frozen=True, tag="pixels"):
    """(n, 1, size, size) with zero mean and unit variance."""

    relative: ClassVar[bool] = False
    view: View

    def submit(self, faces: Sequence[Sight], rests: Sequence[Sight], flow: FlowEngine) -> Pending[Array]:
        return Finished(np.array([_level(face.views[self.view], 0, 1, cv2.CV_32F) for face in faces])[:, None])


class Flow(_Feature, frozen=True, tag="flow"):
    """(n, 2, grid, grid): dense motion since rest, in tenths of the eyes' distance."""

    view: View
    grid: Annotated[int, msgspec.Meta(ge=4, le=512)]

    def submit(self, faces: Sequence[Sight], rests: Sequence[Sight], flow: FlowEngine) -> Pending[Array]:
        # Flow assumes constant brightness, and the resting frame may be minutes old.
        before, after = (
            np.array([_level(sight.views[self.view], 128, 48, cv2.CV_8U) for sight in sights])
            for sights in (rests, faces)
        )
        return _PendingGrid(self, flow.submit(before, after))


class Displacement(_Feature, frozen=True, tag="displacement"):
    """(n, 2 * points): each landmark's motion since rest, in head space and tenths of the eyes' distance."""

    points: Literal["68", "inner", "mesh"]

    def submit(self, faces: Sequence[Sight], rests: Sequence[Sight], flow: FlowEngine) -> Pending[Array]:
        moves = [self._shape(face) - self._shape(rest) for face, rest in zip(faces, rests, strict=True)]
        return Finished(np.array(moves, np.float32) * np.float32(MOTION_GAIN))

    def _shape(self, sight: Sight) -> Array:
        return sight.landmarks.head.to_head(sight.landmarks.points[SUBSETS[self.points]])[:, :2].ravel()


Feature = Pixels | Flow | Displacement


def views_of(features: Iterable[Feature]) -> set[View]:
    return {feature.view for feature in features if not isinstance(feature, Displacement)}


def look(image: Array, landmarks: Landmarks, views: Iterable[View]) -> Sight:
    return Sight({view: view.cut(image, landmarks.head) for view in views}, landmarks)


def _level(grey: Array, mean: float, deviation: float, depth: int) -> Array:
    old_mean, old_deviation = (value.item() for value in cv2.meanStdDev(grey))
    gain = deviation / max(old_deviation, MIN_CONTRAST)
    return cv2.addWeighted(grey, gain, grey, 0, mean - gain * old_mean, dtype=depth)


@dataclass(frozen=True)
class _PendingGrid:
    feature: Flow
    fields: Pending[Array]

    def result(self) -> Array:
        view, shape = self.feature.view, (self.feature.grid,) * 2
        grids = [cv2.resize(f, shape, interpolation=cv2.INTER_AREA).transpose(2, 0, 1) for f in self.fields.result()]
        return np.multiply(grids, np.float32(MOTION_GAIN * view.span / view.size), order="C")
