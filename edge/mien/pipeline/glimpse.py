"""A frame with all that was made of it, as plain data for a person to look at."""

import msgspec
import numpy as np

from mien.arrays import Array
from mien.events.protocol import Face
from mien.model.features import Flow
from mien.model.features.flow import PLAIN, colour_wheel
from mien.pipeline.pipeline import Pipeline
from mien.pipeline.stream import Result

FULL_COLOUR = 0.6  # tenths of the eyes' distance; less motion than this is drawn paler, so that noise stays white


class Picture(msgspec.Struct):
    shape: tuple[int, ...]
    pixels: bytes

    @classmethod
    def of(cls, image: Array) -> "Picture":
        return cls(image.shape, image.tobytes())

    @property
    def image(self) -> Array:
        return np.frombuffer(self.pixels, np.uint8).reshape(self.shape)


class Detail(msgspec.Struct):
    face: Face
    points: list[list[float]]  # x and y in pixels
    branches: dict[str, dict[str, float]]
    now: Picture | None
    rest: Picture | None
    flow: Picture | None


class Glimpse(msgspec.Struct):
    frame: Picture
    faces: list[Detail]


def glimpse(pipeline: Pipeline, image: Array, result: Result) -> Glimpse:
    """It runs the flow engine once more, since the pipeline keeps no field."""
    manifest = pipeline.bundle.manifest
    flows = [branch.feature for branch in manifest.branches.values() if isinstance(branch.feature, Flow)]
    view = flows[0].view if flows else next((view for view in pipeline.scorer.views if view.colour == "grey"), None)
    details = []
    for face in result.faces:
        ((reading, rest, *_), drift), flow = result.workings[face.face], None
        if rest and flows:
            plain = msgspec.structs.replace(flows[0], channels=PLAIN)
            grid = plain.submit([reading.sight], [rest.sight], pipeline.flow).result()
            rgb = colour_wheel(grid[:, :1], grid[:, 1:], FULL_COLOUR)[0]
            flow = Picture.of((255 * rgb[::-1].transpose(1, 2, 0)).astype(np.uint8))
        branches = {
            name: dict(zip(manifest.labels, scores.tolist(), strict=True)) for name, scores in reading.branches.items()
        }
        now, resting = (Picture.of(one.sight.views[view]) if one and view else None for one in (reading, rest))
        points = (reading.sight.landmarks.points[:, :2] + (drift.real, drift.imag)).round(1).tolist()
        details.append(Detail(face, points, branches, now, resting, flow))
    return Glimpse(Picture.of(image), details)
