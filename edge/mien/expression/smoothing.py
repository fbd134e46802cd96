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
_Verdict = tuple[str | None, Reason | None]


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
        self._smoothed = self.scores  # before the sensitivity's bias
        self._labels = labels
        self._scored_s = -math.inf
        self._rival: _Verdict = None, "unsure"
        self._rival_s = t_s
        self._doubted_s = math.inf  # since when something else has been wanted

    def update(self, t_s: float, scores: Array | None, obstacle: Reason | None = None) -> None:
        """Take one frame: its scores, if the face was read, and any reason not to trust them."""
        if scores is not None:
            kept = math.exp((self._scored_s - t_s) / TIME_CONSTANT_S)
            self._smoothed, self._scored_s = scores + kept * (self._smoothed - scores), t_s
            self.scores = normalise(self._smoothed * self._bias)
        label = None if obstacle else self._favourite()
        wanted: _Verdict = label, None if label else obstacle or "unsure"
        if wanted != self._rival:
            self._rival, self._rival_s = wanted, t_s
        self._doubted_s = math.inf if wanted == (self.label, self.reason) else min(self._doubted_s, t_s)
        if t_s >= self._doubted_s and t_s - self._rival_s >= (self._hold_s if label else HOLD_NULL_S):
            self._settle(wanted, self._rival_s)
        elif t_s - self._doubted_s >= HOLD_NULL_S + self._hold_s:  # No challenger has lasted.
            self._settle((None, obstacle or "unsure"), self._doubted_s)

    def _settle(self, verdict: _Verdict, since_s: float) -> None:
        if verdict[0] != self.label:
            self.since_s = since_s
        (self.label, self.reason), self._doubted_s = verdict, math.inf

    def _favourite(self) -> str | None:
        if self.scores[top := int(self.scores.argmax())] >= ENTER:
            return self._labels[top]
        return self.label if self.label and self.scores[self._labels.index(self.label)] >= EXIT else None
