"""This module combines class probabilities. The last axis of every array is the labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from mien.arrays import Array

TINY = 1e-9
NEAR_TIE = 0.1  # Labels within this share of the vote tie, since weights from a few dozen examples are no more exact.
Rule = Literal["sum", "product", "vote"]


def normalise(scores: Array) -> Array:
    shares: Array = scores / scores.sum(axis=-1, keepdims=True)
    return shares


def softmax(logits: Array) -> Array:
    return normalise(np.exp(logits - logits.max(axis=-1, keepdims=True)))


class Tuning(msgspec.Struct, frozen=True):
    """It calibrates a `product` of branches where there is a neutral reference, by treating each branch alike."""

    priors: list[Annotated[float, msgspec.Meta(gt=0)]]
    sharpness: Annotated[float, msgspec.Meta(gt=0)]


def against_reference(probabilities: Array, at_rest: Array | None, discount: float, tuning: Tuning | None) -> Array:
    """Return a branch's answer as it enters the fusion, for a face that has a neutral reference.

    `discount` is the share of the reference's own log-probabilities to take out, so that a stern face is not an
    angry one.
    """
    if discount and at_rest is not None:
        probabilities = normalise((probabilities + TINY) / (at_rest + TINY) ** discount)
    return normalise((probabilities * tuning.priors) ** tuning.sharpness) if tuning else probabilities


def raise_neutral(scores: Array, neutral: int, least: float) -> Array:
    """Return the scores with that of label number `neutral` at `least` or more, and the others scaled to fit."""
    if least <= scores[neutral]:
        return scores
    raised: Array = scores * ((1 - least) / (1 - scores[neutral]))
    raised[neutral] = least
    return raised


def fuse(probabilities: Sequence[Array], weights: Sequence[Array], rule: Rule = "sum") -> Array:
    """Return each label's weighted mean over the branches, renormalised. Each branch's weights are (labels,).

    `product` takes the mean of the logarithms. Under `vote`, a branch gives all to its top label, and labels that
    nearly tie for the lead divide their votes as `sum` would.
    """
    answers, branch_weights = np.array(probabilities), np.array(weights)

    def mean(values: Array) -> Array:
        weighted: Array = np.einsum("b...l,bl->...l", values, branch_weights) / branch_weights.sum(axis=0)
        return weighted

    if rule == "product":
        return softmax(mean(np.log(answers + TINY)))
    if rule == "sum":
        return normalise(mean(answers))
    votes = normalise(mean(np.eye(answers.shape[-1])[answers.argmax(axis=-1)]))
    tied = votes > votes.max(axis=-1, keepdims=True) - NEAR_TIE
    tied_votes = np.where(tied, votes, 0).sum(axis=-1, keepdims=True)
    return np.where(tied, normalise(np.where(tied, mean(answers), 0)) * tied_votes, votes)


class Tally:
    """A tally finds the majority vote of a clip's frames. A tie goes to the label that was voted for last."""

    def __init__(self) -> None:
        self.votes: Counter[str] = Counter()
        self.winner: str | None = None

    def add(self, label: str) -> None:
        self.votes[label] += 1
        if self.winner is None or self.votes[label] >= self.votes[self.winner]:
            self.winner = label
