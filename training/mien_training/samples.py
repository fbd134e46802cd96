"""Measured frames, with all that is known about each."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from mien.arrays import Array
from mien.model.features import Feature, Flow
from mien.model.features.flow import PLAIN


class Column(NamedTuple):
    feature: Feature
    of_reference: bool = False  # measured on the resting face
    engine: str | None = None  # a flow engine other than the one in use

    @classmethod
    def of(cls, feature: Feature, *, of_reference: bool = False, engine: str | None = None) -> "Column":
        """Flow is kept as dx and dy, since it is augmented as such."""
        plain = msgspec.structs.replace(feature, channels=PLAIN) if isinstance(feature, Flow) else feature
        return cls(plain, of_reference, engine)


def as_fed(feature: Feature, values: Array) -> Array:
    """A column's values as the daemon would compute them."""
    values = values.astype("float32", copy=False)
    return feature.encode(values) if isinstance(feature, Flow) else values


@dataclass(frozen=True)
class Samples:
    """Every array runs over takes: a frame of a dataset row, or its mirror image."""

    rows: Array  # the dataset row, rising
    moments: Array  # the frame's rank among those that its row learns from, in 0..1
    subjects: Array  # int
    targets: Array  # (takes, labels) float32
    learn: Array  # bool: it shows its row's label clearly
    original: Array  # bool: it is no mirror image, and so votes on its row's label
    has_reference: Array  # bool: it has a resting face; without one, it was measured against itself
    columns: dict[Column, Array]
    validation: Array | None = None  # bool, where the dataset sets some aside itself

    @property
    def labels(self) -> Array:
        top: Array = self.targets.argmax(axis=1)
        return top
