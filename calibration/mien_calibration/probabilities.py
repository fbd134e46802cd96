"""This module fits temperatures, fusion weights and thresholds to the branches' answers on validation data."""

import numpy as np

from mien.arrays import Array
from mien.model.fusion import TINY, Rule, fuse, normalise, softmax

REST_PRECISION = 0.95
SHARPNESS = np.geomspace(1, 3, 12)
SEARCH_STEPS = (4.0, 2.0, 1.4, 1.1)
PRIOR_ROUNDS = 50


def temperature(logits: Array, truth: Array) -> float:
    """Return the divisor of the logits that makes `truth` likeliest. It holds each row's label or probabilities."""
    count, classes = logits.shape
    targets = np.eye(classes)[truth] if truth.ndim == 1 else truth
    # One imagined mistake keeps a few examples that are all right from teaching certainty.
    targets = (count * targets + 1 / classes) / (count + 1)
    candidates = np.geomspace(1 / 32, 32, 201)
    likelihoods = [(targets * np.log(softmax(logits / candidate) + TINY)).sum() for candidate in candidates]
    return float(candidates[np.argmax(likelihoods)])


def recall(probabilities: Array, labels: Array) -> Array:
    """Return each class's recall. One imagined hit and one miss keep a rare class from scoring 0 or 1."""
    classes = probabilities.shape[1]
    hits = np.bincount(labels[probabilities.argmax(axis=1) == labels], minlength=classes)
    return (hits + 1) / (np.bincount(labels, minlength=classes) + 2)


def fusion_weights(recalls: dict[str, Array], trust: dict[str, float]) -> dict[str, Array]:
    """Return each branch's weight for each class: its share of the recalls, each scaled by the recipe's trust."""
    claims = {name: trust[name] * recalls[name] for name in recalls}
    return {name: claim / sum(claims.values()) for name, claim in claims.items()}


def fitted_weights(answers: dict[str, Array], labels: Array, rule: Rule, trust: dict[str, float]) -> dict[str, Array]:
    """Return one weight for each branch, so that the fused answers make the true labels likeliest.

    Accuracy itself is flat over wide ranges of weights, and jumps with single examples. A mean of good answers is
    less sure than it should be, so it is judged at its best sharpness. A branch's trust counts as that many examples
    in its favour.
    """
    parts, prior = list(answers.values()), np.array([trust[name] for name in answers])
    ones, rows = np.ones(parts[0].shape[1]), np.arange(len(labels))

    def merit(claims: Array) -> float:
        shares = claims / claims.sum()
        fused = fuse(parts, [share * ones for share in shares], "sum" if rule == "vote" else rule)
        sharpened = normalise(fused ** SHARPNESS[:, None, None])
        return float(np.log(sharpened[:, rows, labels] + TINY).sum(axis=1).max() + prior @ np.log(shares))

    best = prior
    for step in SEARCH_STEPS:
        moves = [step ** (sign * axis) for axis in np.eye(len(best)) for sign in (1, -1)]
        while merit(better := max((best * move for move in moves), key=merit)) > merit(best) + 1e-6:
            best = better
    return {name: claim / best.sum() * ones for name, claim in zip(answers, best, strict=True)}


def label_priors(probabilities: Array, labels: Array) -> Array:
    """Return a factor for each label, under which it is answered about as often as it is true.

    The answers are judged at their best temperature. One imagined example of each label keeps every factor finite.
    """
    logits = np.log(probabilities + TINY)
    divisor, offsets = temperature(logits, labels), np.zeros(logits.shape[1])
    counts = np.bincount(labels, minlength=len(offsets)) + 1
    for _ in range(PRIOR_ROUNDS):
        offsets += np.log(counts / (softmax(logits / divisor + offsets).sum(axis=0) + 1))
    priors: Array = np.exp(divisor * (offsets - offsets.mean()))
    return priors


def neutral_odds(resting: Array, neutral: int, share: float) -> float:
    """Return the least factor, from 1, by which neutral must be raised to lead in `share` of these neutral faces."""
    shortfalls = resting.max(axis=1) / (resting[:, neutral] + TINY)
    return max(float(np.quantile(shortfalls, share)), 1.0)


def rest_threshold(neutral_probabilities: Array, is_neutral: Array) -> float:
    """Return the lowest probability above which 19 faces in 20 really are neutral.

    If none is that precise, return the most precise one.
    """
    order = np.argsort(-neutral_probabilities)
    precision = np.cumsum(is_neutral[order]) / np.arange(1, len(order) + 1)
    enough = np.flatnonzero(precision >= min(REST_PRECISION, precision.max()))
    return float(neutral_probabilities[order[enough[-1]]])
