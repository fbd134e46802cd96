"""Turning scores that flicker into a label that holds."""

import math
from collections.abc import Sequence

import numpy as np

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.model.fusion import normalise
from mien.model.labels import NEUTRAL

TIME_CONSTANT_S = 0.1
ENTER, EXIT = 0.5, 0.25  # a label needs the first score to take over, and keeps its place down to the second
HOLD_S = 0.15
HOLD_NULL_S = 0.45  # longer, so that passing from one label to the next raises no null between them
# The least sensitivity multiplies the odds of neutral and the hold by these, and the most divides them.
ODDS_RANGE, HOLD_RANGE = 10.0, 2.5


class Smoother:
    """`label` is the settled label, held since `since_s`. While it is None, `reason` says why."""

    def __init__(self, labels: Sequence[str], t_s: float, sensitivity: float) -> None:
        caution = 1 - 2 * sensitivity
        self._bias = np.array([ODDS_RANGE**caution if label == NEUTRAL else 1 for label in labels])
        self._hold_s = HOLD_S * HOLD_RANGE**caution
        self.label: str | None = None
        self.reason: Reason | None = "unsure"
        self.since_s = t_s
        self.scores: Array = np.full(len(labels), 1 / len(labels))
        self._labels = labels
        self._scored_s = -math.inf
        self._rival: str | None = None
        self._rival_s = t_s

    def update(self, t_s: float, scores: Array | None, obstacle: Reason | None = None) -> None:
        """Take one frame: its scores, if the face was read, and any reason not to trust them."""
        if scores is not None:
            kept = math.exp((self._scored_s - t_s) / TIME_CONSTANT_S)
            self.scores, self._scored_s = scores + kept * (self.scores - scores), t_s
        wanted = None if obstacle else self._favourite()
        if wanted != self._rival:
            self._rival, self._rival_s = wanted, t_s
        if wanted != self.label and t_s - self._rival_s >= (self._hold_s if wanted else HOLD_NULL_S):
            self.label, self.since_s = wanted, self._rival_s
        self.reason = None if self.label else obstacle or "unsure"

    def _favourite(self) -> str | None:
        claims = normalise(self.scores * self._bias)
        if claims[top := int(claims.argmax())] >= ENTER:
            return self._labels[top]
        return self.label if self.label and claims[self._labels.index(self.label)] >= EXIT else None
