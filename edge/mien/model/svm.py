"""A support vector classifier as NumPy arithmetic, with its preprocessing and probability model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mien.arrays import Array


@dataclass(frozen=True)
class SvmKernel:
    """Float64 throughout. Class pairs run (0, 1), (0, 2), ...; a positive decision favours the first."""

    classes: int
    projection: Array  # (features, components): the scaler and PCA as one affine map
    offset: Array  # (components,)
    kernel: str  # linear, poly or rbf
    gamma: float
    degree: int
    coef0: float
    vectors: Array  # (components, support vectors)
    coefficients: Array  # (support vectors, pairs)
    intercepts: Array  # (pairs,)
    probability: str  # coupled: a sigmoid a pair, as libsvm does; sigmoid: one a class, as scikit-learn does
    slopes: Array
    biases: Array

    @classmethod
    def load(cls, path: Path) -> "SvmKernel":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**{name: array if array.ndim else array.item() for name, array in arrays.items()})

    def probabilities(self, rows: Array) -> Array:
        """(n, features) to (n, classes)."""
        decisions = self._similarities(rows @ self.projection + self.offset) @ self.coefficients + self.intercepts
        return self._couple(decisions) if self.probability == "coupled" else self._one_against_rest(decisions)

    @cached_property
    def _half_norms(self) -> Array:
        norms: Array = (self.vectors**2).sum(axis=0) / 2
        return norms

    @cached_property
    def _sides(self) -> Array:
        """(pairs, classes): +1 for a pair's first class and -1 for its second."""
        first, second = np.triu_indices(self.classes, 1)
        return np.eye(self.classes)[first] - np.eye(self.classes)[second]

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

    def _sigmoid(self, values: Array) -> Array:
        falling: Array = np.exp(-np.logaddexp(0, self.slopes * values + self.biases))
        return falling

    def _one_against_rest(self, decisions: Array) -> Array:
        if self.classes == 2:
            second = self._sigmoid(-decisions)
            return np.hstack([1 - second, second])
        # A class scores its wins, plus a margin squashed so that it only breaks ties.
        wins = (np.where(decisions < 0, -1.0, 1.0) @ self._sides + (self.classes - 1)) / 2
        margins = decisions @ self._sides
        shares = self._sigmoid(wins + margins / (3 * (abs(margins) + 1)))
        normalised: Array = shares / shares.sum(axis=1, keepdims=True)
        return normalised

    def _couple(self, decisions: Array) -> Array:
        """Wu, Lin and Weng's coupling. It stops where libsvm does: the exact solution differs by 1e-3."""
        count, diagonal = self.classes, np.arange(self.classes)
        first, second = np.triu_indices(count, 1)
        beats = np.zeros((len(decisions), count, count))
        beats[:, first, second] = self._sigmoid(decisions).clip(1e-7, 1 - 1e-7)
        beats[:, second, first] = 1 - beats[:, first, second]
        cost = -beats * beats.transpose(0, 2, 1)
        cost[:, diagonal, diagonal] = (beats**2).sum(axis=1)
        shares = np.full((len(decisions), count), 1 / count)
        for _ in range(max(100, count)):
            slope = np.einsum("nij,nj->ni", cost, shares)
            moving = abs(slope - (slope * shares).sum(axis=1, keepdims=True)).max(axis=1) >= 0.005 / count
            if not moving.any():
                break
            for label in diagonal:
                slope = np.einsum("nij,nj->ni", cost, shares)
                shares[:, label] += moving * ((slope * shares).sum(axis=1) - slope[:, label]) / cost[:, label, label]
                shares /= shares.sum(axis=1, keepdims=True)
        return shares
