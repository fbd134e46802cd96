"""This module runs a support vector classifier in NumPy, with its preprocessing and probability model."""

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

BLOCK, RUN = 256, 320  # The similarities of this many rows and vectors are held at a time.


@dataclass(frozen=True)
class Machine:
    """A machine is one SVC, in float64. Class pairs run (0, 1), (0, 2), ...; a positive decision favours the first."""

    classes: int
    # This and `offset` are the linear steps as one affine map. It is (features, components), or (features,) of factors.
    projection: Array
    offset: Array  # Its shape is (components,).
    kernel: str  # It is linear, poly or rbf.
    gamma: float
    degree: int
    coef0: float
    vectors: Array  # Its shape is (components, support vectors).
    coefficients: Array  # Its shape is (support vectors, pairs).
    intercepts: Array  # Its shape is (pairs,).
    probability: Literal["margin", "coupled", "sigmoid", "isotonic", "softmax"]
    slopes: Array  # Under isotonic, these two hold each class's knots and their heights.
    biases: Array
    order: Array | None = None  # It gives the class of each of the bundle's labels, where their orders differ.

    def project(self, rows: Array) -> Array:
        points: Array = rows @ self.projection if self.projection.ndim == 2 else rows * self.projection
        return points + self.offset

    def answer(self, points: Array) -> Array:
        """Return the probabilities of projected rows."""
        blocks = [self._decisions(points[at : at + BLOCK]) for at in range(0, len(points), BLOCK)]
        decisions = np.concatenate(blocks)
        if self.probability == "margin":
            shares = softmax(models.worst_margins(decisions, self.classes) * self.slopes)
        elif self.probability == "coupled":
            shares = models.coupled(decisions, self.classes, self.slopes, self.biases)
        else:
            shares = models.one_against_rest(decisions, self.classes, self.probability, self.slopes, self.biases)
        return shares if self.order is None else shares[:, self.order]

    @cached_property
    def _factors(self) -> Array:
        """Return a row for each vector.

        Under rbf, its product with (point, squared norm, 1) is -gamma * distance ** 2.
        """
        if self.kernel != "rbf":
            return self.vectors.T
        norms = (self.vectors**2).sum(axis=0)
        return np.vstack([2 * self.gamma * self.vectors, np.full_like(norms, -self.gamma), -self.gamma * norms]).T

    @cached_property
    def _runs(self) -> list[tuple[slice, Array, Array]]:
        """Return runs of vectors, the pairs in which they count, and their coefficients there. Classes come in runs."""
        starts = range(0, len(self.coefficients), RUN)
        runs = [(run := slice(at, at + RUN), np.flatnonzero(self.coefficients[run].any(axis=0))) for at in starts]
        return [(run, pairs, self.coefficients[run, pairs].T) for run, pairs in runs]

    def _decisions(self, points: Array) -> Array:
        if self.kernel == "rbf":
            points = np.column_stack([points, np.einsum("ij,ij->i", points, points), np.ones(len(points))])
        if len(points) <= models.FEW_ROWS:
            few: Array = self._similarities(self._factors, points).T @ self.coefficients + self.intercepts
            return few
        decisions = np.tile(self.intercepts[:, None], len(points))
        for run, pairs, coefficients in self._runs:
            decisions[pairs] += coefficients @ self._similarities(self._factors[run], points)
        return decisions.T

    def _similarities(self, factors: Array, points: Array) -> Array:
        """Return the kernel's values, as (vectors, points)."""
        values: Array = factors @ points.T
        if self.kernel == "rbf":
            cv2.exp(values, values)  # In float64, this is several times as fast as NumPy's without AVX-512.
        return (self.gamma * values + self.coef0) ** self.degree if self.kernel == "poly" else values


@dataclass(frozen=True)
class SvmKernel:
    """A kernel averages one or more machines. In its file, the arrays of the second are named `1.NAME`, and so on."""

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
        """Return (n, classes) probabilities for (n, features) rows."""
        answers = [machine.answer(machine.project(rows)) for machine in self.machines]
        return answers[0] if len(answers) == 1 else np.mean(answers, axis=0)
