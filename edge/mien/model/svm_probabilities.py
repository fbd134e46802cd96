"""This module turns an SVC's pairwise decisions into probabilities, in each way that scikit-learn and mien fit."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from mien.arrays import Array
from mien.model.fusion import normalise, softmax

FEW_ROWS = 12


@cache
def _sides(classes: int) -> Array:
    """Return (pairs, classes), with +1 for a pair's first class and -1 for its second."""
    first, second = np.triu_indices(classes, 1)
    return np.eye(classes)[first] - np.eye(classes)[second]


@cache
def _contests(classes: int) -> tuple[Array, Array]:
    """Return the pairs that each class is in, and its sign there. Both are (classes, classes - 1)."""
    sides = _sides(classes).T
    return sides.nonzero()[1].reshape(classes, -1), sides[sides != 0].reshape(classes, -1)


def _falling_sigmoid(values: Array) -> Array:
    falling: Array = 1 / (1 + cv2.exp(np.minimum(values, 700)))
    return falling


def worst_margins(decisions: Array, classes: int) -> Array:
    """Return each class's margin over its closest rival. Only a class that beats all others is above zero."""
    pairs, signs = _contests(classes)
    margins: Array = (decisions[:, pairs] * signs).min(axis=2)
    return margins


def one_against_rest(decisions: Array, classes: int, method: str, slopes: Array, biases: Array) -> Array:
    """Return probabilities as scikit-learn's `CalibratedClassifierCV` computes them."""
    if classes == 2:
        scores = -decisions
    else:
        # A class scores its wins, plus a margin squashed so that it only breaks ties.
        wins = (np.where(decisions < 0, -1.0, 1.0) @ _sides(classes) + (classes - 1)) / 2
        margins = decisions @ _sides(classes)
        scores = wins + margins / (3 * (abs(margins) + 1))
    if method == "softmax":
        return softmax((np.hstack([-scores, scores]) if classes == 2 else scores) * slopes)
    if method == "sigmoid":
        shares = _falling_sigmoid(slopes * scores + biases)
    else:
        shares = np.column_stack([np.interp(*curve) for curve in zip(scores.T, slopes, biases, strict=True)])
    if classes == 2:
        return np.hstack([1 - shares, shares])
    return normalise(np.where(shares.any(axis=1, keepdims=True), shares, 1.0))  # A row of zeros becomes uniform.


def coupled(decisions: Array, classes: int, slopes: Array, biases: Array) -> Array:
    """Return probabilities by Wu, Lin and Weng's coupling.

    It stops where libsvm does: the exact solution differs by 1e-3.
    """
    wins = _falling_sigmoid(slopes * decisions + biases).clip(1e-7, 1 - 1e-7)
    losses, sides = 1 - wins, _sides(classes)
    entries = np.vstack([(sides > 0).T @ (losses * losses).T + (sides < 0).T @ (wins * wins).T, -(wins * losses).T])
    if len(decisions) > FEW_ROWS:
        return np.column_stack(_settle([[entries[at] for at in row] for row in _places(classes)], batched=True))
    return np.array([_settle(cost, batched=False) for cost in entries.T[:, _places(classes)].tolist()])


@cache
def _places(classes: int) -> Array:
    """Return the symmetric matrix whose form is minimised, as indices.

    The diagonal's come first, and then one for each pair.
    """
    places, (first, second) = np.diag(np.arange(classes)), np.triu_indices(classes, 1)
    places[first, second] = places[second, first] = classes + np.arange(len(first))
    return places


def _settle(cost: list[list[Any]], *, batched: bool) -> list[Any]:
    """Return the shares that minimise the form.

    With `batched`, each value is an array over rows. Otherwise it is a float, since for one row NumPy's overhead would
    be ten times the work.
    """
    classes = len(cost)
    shares: list[Any] = [1.0] * classes  # They are not normalised until the end.
    total: Any = float(classes)
    slopes = [sum(row) for row in cost]
    form = sum(slopes)
    for _ in range(max(100, classes)):
        mean, limit = form / total, 0.005 / classes * total
        unsettled = [abs(slope - mean) >= limit for slope in slopes]
        moving: Any = np.any(unsettled, axis=0) if batched else any(unsettled)
        if not (moving.any() if batched else moving):
            break
        for label, row in enumerate(cost):
            step = (form / total - slopes[label]) / row[label]
            if batched:
                step = np.where(moving, step, 0.0)  # A row that has settled stays as it is.
            form, total = form + step * (step * row[label] + 2 * slopes[label]), total + step
            shares[label] = shares[label] + step
            slopes = [slope + step * entry for slope, entry in zip(slopes, row, strict=True)]
    return [share / total for share in shares]
