"""From an SVC's pairwise decisions to probabilities, in each of the ways that scikit-learn and mien fit."""

from functools import cache

import numpy as np

from mien.arrays import Array
from mien.model.fusion import normalise, softmax


@cache
def _sides(classes: int) -> Array:
    """(pairs, classes): +1 for a pair's first class and -1 for its second."""
    first, second = np.triu_indices(classes, 1)
    return np.eye(classes)[first] - np.eye(classes)[second]


@cache
def _contests(classes: int) -> tuple[Array, Array]:
    """(classes, classes - 1) each: the pairs that a class is in, and its sign there."""
    sides = _sides(classes).T
    return sides.nonzero()[1].reshape(classes, -1), sides[sides != 0].reshape(classes, -1)


def _falling_sigmoid(values: Array) -> Array:
    falling: Array = np.exp(-np.logaddexp(0, values))
    return falling


def worst_margins(decisions: Array, classes: int) -> Array:
    """How each class does against its closest rival. Only one that beats all others is above zero."""
    pairs, signs = _contests(classes)
    margins: Array = (decisions[:, pairs] * signs).min(axis=2)
    return margins


def one_against_rest(decisions: Array, classes: int, method: str, slopes: Array, biases: Array) -> Array:
    """As scikit-learn's `CalibratedClassifierCV` does."""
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
    return normalise(shares + ~shares.any(axis=1, keepdims=True))


def coupled(decisions: Array, classes: int, slopes: Array, biases: Array) -> Array:
    """Wu, Lin and Weng's coupling. It stops where libsvm does: the exact solution differs by 1e-3."""
    diagonal = np.arange(classes)
    first, second = np.triu_indices(classes, 1)
    beats = np.zeros((len(decisions), classes, classes))
    beats[:, first, second] = _falling_sigmoid(slopes * decisions + biases).clip(1e-7, 1 - 1e-7)
    beats[:, second, first] = 1 - beats[:, first, second]
    cost = -beats * beats.transpose(0, 2, 1)
    cost[:, diagonal, diagonal] = (beats**2).sum(axis=1)
    shares = np.full((len(decisions), classes), 1 / classes)
    for _ in range(max(100, classes)):
        slope = np.einsum("nij,nj->ni", cost, shares)
        moving = abs(slope - (slope * shares).sum(axis=1, keepdims=True)).max(axis=1) >= 0.005 / classes
        if not moving.any():
            break
        for label in diagonal:
            slope = np.einsum("nij,nj->ni", cost, shares)
            shares[:, label] += moving * ((slope * shares).sum(axis=1) - slope[:, label]) / cost[:, label, label]
            shares /= shares.sum(axis=1, keepdims=True)
    return shares
