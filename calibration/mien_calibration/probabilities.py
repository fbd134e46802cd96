"""Temperatures, fusion weights and thresholds, each from a branch's answers on validation data."""

import numpy as np

from mien.arrays import Array
from mien.model.fusion import TINY, softmax

REST_PRECISION = 0.9


def temperature(logits: Array, labels: Array) -> float:
    """The divisor of the logits that makes the true labels likeliest."""
    candidates = np.geomspace(0.25, 4, 81)
    rows = np.arange(len(labels))
    likelihoods = [np.log(softmax(logits / candidate)[rows, labels] + TINY).mean() for candidate in candidates]
    return float(candidates[np.argmax(likelihoods)])


def recall(probabilities: Array, labels: Array) -> Array:
    """For each class. One imagined hit and one miss keep a rare class from scoring 0 or 1."""
    classes = probabilities.shape[1]
    hits = np.bincount(labels[probabilities.argmax(axis=1) == labels], minlength=classes)
    return (hits + 1) / (np.bincount(labels, minlength=classes) + 2)


def fusion_weights(recalls: dict[str, Array], trust: dict[str, float]) -> dict[str, Array]:
    """A branch's weight for a class is its share of the branches' recall, scaled by the recipe's trust in it."""
    claims = {name: trust[name] * recalls[name] for name in recalls}
    return {name: claim / sum(claims.values()) for name, claim in claims.items()}


def rest_threshold(neutral_probabilities: Array, is_neutral: Array) -> float:
    """The lowest probability above which nine faces in ten really are neutral; else the purest there is."""
    order = np.argsort(-neutral_probabilities)
    precision = np.cumsum(is_neutral[order]) / np.arange(1, len(order) + 1)
    enough = np.flatnonzero(precision >= min(REST_PRECISION, precision.max()))
    return float(neutral_probabilities[order[enough[-1]]])
