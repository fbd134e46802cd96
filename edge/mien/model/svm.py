"""A support vector classifier as NumPy arithmetic, with its preprocessing and probability model."""

from collections import defaultdict
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from mien.arrays import Array
from mien.model import svm_probabilities as models
from mien.model.fusion import softmax

BLOCK_VALUES = 1 << 17  # similarities at a time, so that they stay in the cache


@dataclass(frozen=True)
class Machine:
    """Float64 throughout. Class pairs run (0, 1), (0, 2), ...; a positive decision favours the first."""

    classes: int
    projection: Array  # (features, components), or (features,) of factors: the linear steps as one affine map
    offset: Array  # (components,)
    kernel: str  # linear, poly or rbf
    gamma: float
    degree: int
    coef0: float
    vectors: Array  # (components, support vectors)
    coefficients: Array  # (support vectors, pairs)
    intercepts: Array  # (pairs,)
    probability: Literal["margin", "coupled", "sigmoid", "isotonic", "softmax"]
    slopes: Array  # under isotonic, these two hold each class's knots and their heights
    biases: Array
    order: Array | None = None  # the class of each of the bundle's labels, where their orders differ

    def project(self, rows: Array) -> Array:
        points: Array = rows @ self.projection if self.projection.ndim == 2 else rows * self.projection
        return points + self.offset

    def answer(self, points: Array) -> Array:
        """Probabilities, from projected rows."""
        decisions = self._decisions(points)
        if self.probability == "margin":
            shares = softmax(models.worst_margins(decisions, self.classes) * self.slopes)
        elif self.probability == "coupled":
            shares = models.coupled(decisions, self.classes, self.slopes, self.biases)
        else:
            shares = models.one_against_rest(decisions, self.classes, self.probability, self.slopes, self.biases)
        return shares if self.order is None else shares[:, self.order]

    @cached_property
    def _exponents(self) -> Array:
        """With a point's squared norm and a 1 appended, one product gives its -gamma * distance ** 2 to each vector."""
        norms = (self.vectors**2).sum(axis=0)
        return np.vstack([2 * self.gamma * self.vectors, np.full_like(norms, -self.gamma), -self.gamma * norms])

    def _decisions(self, points: Array) -> Array:
        if self.kernel == "rbf":
            points = np.hstack([points, (points * points).sum(axis=1, keepdims=True), np.ones((len(points), 1))])
        step = max(BLOCK_VALUES // self.vectors.shape[1], 1)
        blocks = [self._similarities(points[at : at + step]) @ self.coefficients for at in range(0, len(points), step)]
        decisions: Array = np.concatenate(blocks) + self.intercepts
        return decisions

    def _similarities(self, points: Array) -> Array:
        if self.kernel == "rbf":
            values: Array = points @ self._exponents
            cv2.exp(values, values)  # in float64, several times as fast as NumPy's without AVX-512
            return values
        products: Array = points @ self.vectors
        return (self.gamma * products + self.coef0) ** self.degree if self.kernel == "poly" else products


@dataclass(frozen=True)
class SvmKernel:
    """The mean of one or more machines. In the file, the arrays of the second are named `1.NAME`, and so on."""

    machines: list[Machine]

    @classmethod
    def load(cls, path: Path) -> "SvmKernel":
        stored: dict[str, dict[str, Any]] = defaultdict(dict)
        with np.load(path, allow_pickle=False) as arrays:
            for key, array in arrays.items():
                member, _, name = key.rpartition(".")
                stored[member][name] = array if array.ndim else array.item()
        return cls([Machine(**values) for values in stored.values()])

    def save(self, path: Path) -> None:
        arrays = {
            f"{member or ''}.{field.name}".lstrip("."): value
            for member, machine in enumerate(self.machines)
            for field in fields(machine)
            if (value := getattr(machine, field.name)) is not None
        }
        np.savez_compressed(path, **arrays)

    @property
    def features(self) -> int:
        return len(self.machines[0].projection)

    def probabilities(self, rows: Array) -> Array:
        """(n, features) to (n, classes)."""
        answers = [machine.answer(machine.project(rows)) for machine in self.machines]
        return answers[0] if len(answers) == 1 else np.mean(answers, axis=0)
