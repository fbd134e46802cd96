"""Measurements in the units and precision of the protocol."""

from collections.abc import Sequence

from mien.arrays import Array
from mien.events.protocol import Face, Reason
from mien.face.landmarks import Landmarks


def microseconds(t_s: float) -> int:
    return round(t_s * 1e6)


def face(
    number: int,
    landmarks: Landmarks,
    image: Array,
    labels: Sequence[str],
    scores: Array,
    label: str | None,
    reason: Reason | None = None,
    drift: complex = 0,
) -> Face:
    """`drift` is how far it has moved since the landmarks were measured."""
    sides = image.shape[1::-1] * 2
    left, top, right, bottom = (
        round(min(max((edge + moved) / side, 0.0), 1.0), 4)
        for edge, moved, side in zip(landmarks.box, (drift.real, drift.imag) * 2, sides, strict=True)
    )
    yaw, pitch, roll = (round(angle, 1) for angle in landmarks.head.pose)
    named = dict(zip(labels, scores.round(4).tolist(), strict=True))
    return Face(number, (left, top, right, bottom), (yaw, pitch, roll), label, named, reason)
