"""A support vector classifier as NumPy arithmetic, with its preprocessing and probability model."""

from collections import defaultdict
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mien.arrays import Array
from mien.model import svm_probabilities as models
from mien.model.fusion import softmax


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
        decisions = self._similarities(points) @ self.coefficients + self.intercepts
        if self.probability == "margin":
            shares = softmax(models.worst_margins(decisions, self.classes) * self.slopes)
        elif self.probability == "coupled":
            shares = models.coupled(decisions, self.classes, self.slopes, self.biases)
        else:
            shares = models.one_against_rest(decisions, self.classes, self.probability, self.slopes, self.biases)
        return shares if self.order is None else shares[:, self.order]

    @cached_property
    def _half_norms(self) -> Array:
        norms: Array = (self.vectors**2).sum(axis=0) / 2
        return norms

    def _similarities(self, points: Array) -> Array:
        products: Array = points @ self.vectors
        if self.kernel == "poly":
            products = (self.gamma * products + self.coef0) ** self.degree
        elif self.kernel == "rbf":
            products -= self._half_norms
            products -= (points * points).sum(axis=1, keepdims=True) / 2
            products *= 2 * self.gamma
            np.exp(products, out=products)
        return products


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
