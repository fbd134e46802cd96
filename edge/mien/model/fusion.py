"""Combining class probabilities. The last axis of every array is the labels."""

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array

TINY = 1e-9


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Array = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def discount(probabilities: Array, resting: Array, share: float) -> Array:
    """Take out part of what the same face scores at rest, so that a stern face is not an angry one."""
    ratios = (probabilities + TINY) / (resting + TINY) ** share
    shares: Array = ratios / ratios.sum(axis=-1, keepdims=True)
    return shares


def fuse(probabilities: Sequence[Array], weights: Sequence[Array]) -> Array:
    """The weighted mean for each label over the branches that answered, renormalised."""
    mean = np.add.reduce(np.multiply(probabilities, weights)) / np.add.reduce(weights)
    shares: Array = mean / mean.sum(axis=-1, keepdims=True)
    return shares
