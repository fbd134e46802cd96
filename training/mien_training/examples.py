"""Labelled features, ready for a classifier."""

from dataclasses import dataclass

from mien.arrays import Array


@dataclass(frozen=True)
class Examples:
    inputs: Array  # (n, ...) float32, as the feature gives them
    targets: Array  # (n, classes) float32; each row sums to 1
    subjects: Array  # (n,) int; equal for examples of one person

    @property
    def labels(self) -> Array:
        top: Array = self.targets.argmax(axis=1)
        return top
