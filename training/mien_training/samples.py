"""Samples are measured frames, with all that is known about each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import msgspec
import numpy as np

from mien.arrays import Array
from mien.model.features import Feature, Flow
from mien.model.features.flow import PLAIN


class Column(NamedTuple):
    feature: Feature
    of_reference: bool = False  # It is measured on the neutral reference.
    engine: str | None = None  # It names a flow engine other than the one in use.

    @classmethod
    def of(cls, feature: Feature, *, of_reference: bool = False, engine: str | None = None) -> "Column":
        """Return a feature's column. Flow is kept as dx and dy, since it is augmented in that form."""
        plain = msgspec.structs.replace(feature, channels=PLAIN) if isinstance(feature, Flow) else feature
        return cls(plain, of_reference, engine)


def as_fed(feature: Feature, values: Array) -> Array:
    """Return a column's values as the daemon would compute them."""
    values = values.astype("float32", copy=False)
    return feature.encode(values) if isinstance(feature, Flow) else values


@dataclass(frozen=True)
class Samples:
    """Every array runs over samples. A sample is a frame of a dataset row, or its mirror image."""

    rows: Array  # These are indices of dataset rows, in rising order.
    moments: Array  # Each is the frame's rank among those that its row learns from, in 0..1.
    subjects: Array  # Each person has an integer.
    targets: Array  # They are (samples, labels) float32, and all zero where a sample has no label.
    asked: Array  # This (samples, labels) mask holds the labels among which each target was chosen.
    learn: Array  # These samples show their row's label clearly.
    original: Array  # These are not mirror images, and so vote on their row's label.
    has_reference: Array  # These have a neutral reference. The others were measured against themselves.
    draws: Array  # An epoch sees each sample's row this often, on average.
    uncovered: Array  # These come from a dataset that has next to no hands or masks over faces.
    columns: dict[Column, Array]
    validation: Array | None = None  # This mask holds the samples that the dataset itself sets aside, if any.

    @classmethod
    def joined(cls, parts: Sequence["Samples"], columns: Iterable[Column]) -> "Samples":
        """Put several datasets' samples one after another, keeping their rows and subjects apart."""
        arrays = {field.name: [getattr(part, field.name) for part in parts] for field in fields(cls)}
        del arrays["columns"]
        for name in ("rows", "subjects"):
            starts = np.cumsum([0, *(numbers.max() + 1 for numbers in arrays[name])])
            arrays[name] = [numbers + start for numbers, start in zip(arrays[name], starts, strict=False)]
        arrays["validation"] = [np.zeros_like(p.learn) if p.validation is None else p.validation for p in parts]
        values = {column: np.concatenate([part.columns[column] for part in parts]) for column in columns}
        return cls(columns=values, **{name: np.concatenate(pieces) for name, pieces in arrays.items()})

    @property
    def labels(self) -> Array:
        top: Array = self.targets.argmax(axis=1)
        return top
