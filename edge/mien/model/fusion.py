"""Combining class probabilities. The last axis of every array is the labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mien.arrays import Array

TINY = 1e-9
TIE_BREAK = 1e-6  # too little to outweigh any vote
Rule = Literal["sum", "product", "vote"]


def normalise(scores: Array) -> Array:
    shares: Array = scores / scores.sum(axis=-1, keepdims=True)
    return shares


def softmax(logits: Array) -> Array:
    return normalise(np.exp(logits - logits.max(axis=-1, keepdims=True)))


def discount(probabilities: Array, resting: Array, share: float) -> Array:
    """Take out part of what the same face scores at rest, so that a stern face is not an angry one."""
    return normalise((probabilities + TINY) / (resting + TINY) ** share)


def fuse(probabilities: Sequence[Array], weights: Sequence[Array], rule: Rule = "sum") -> Array:
    """Each label's weighted mean over the branches that answered, renormalised. Weights are (labels,) a branch.

    `product` takes the mean of the logarithms. Under `vote`, a branch gives all to its top label, and a tie goes
    to the label with the higher `sum`.
    """
    answers, says = np.array(probabilities), np.array(weights)
    if rule == "product":
        answers = np.log(answers + TINY)
    elif rule == "vote":
        answers = np.eye(answers.shape[-1])[answers.argmax(axis=-1)] + TIE_BREAK * answers
    mean = np.einsum("b...l,bl->...l", answers, says) / says.sum(axis=0)
    return softmax(mean) if rule == "product" else normalise(mean)


class Tally:
    """The majority vote of a clip's frames. A tie goes to the label that was voted for last."""

    def __init__(self) -> None:
        self.votes: Counter[str] = Counter()
        self.winner: str | None = None

    def add(self, label: str) -> None:
        self.votes[label] += 1
        if self.winner is None or self.votes[label] >= self.votes[self.winner]:
            self.winner = label
