"""Combining class probabilities. The last axis of every array is the labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from mien.arrays import Array

TINY = 1e-9
NEAR_TIE = 0.1  # of the whole vote; weights that come from a few dozen examples are no more exact than this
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
    """Each label's weighted mean over the branches that answered, renormalised. Weights are (labels,) a branch.

    `product` takes the mean of the logarithms. Under `vote`, a branch gives all to its top label, and labels that
    nearly tie for the lead divide their votes as `sum` would.
    """
    answers, says = np.array(probabilities), np.array(weights)

    def mean(values: Array) -> Array:
        weighted: Array = np.einsum("b...l,bl->...l", values, says) / says.sum(axis=0)
        return weighted

    if rule == "product":
        return softmax(mean(np.log(answers + TINY)))
    if rule == "sum":
        return normalise(mean(answers))
    votes = normalise(mean(np.eye(answers.shape[-1])[answers.argmax(axis=-1)]))
    tied = votes > votes.max(axis=-1, keepdims=True) - NEAR_TIE
    return np.where(tied, normalise(mean(answers) * tied) * (votes * tied).sum(axis=-1, keepdims=True), votes)


class Tally:
    """The majority vote of a clip's frames. A tie goes to the label that was voted for last."""

    def __init__(self) -> None:
        self.votes: Counter[str] = Counter()
        self.winner: str | None = None

    def add(self, label: str) -> None:
        self.votes[label] += 1
        if self.winner is None or self.votes[label] >= self.votes[self.winner]:
            self.winner = label
