"""Turning scores that flicker into a label that holds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.policy.settings import PolicySettings


class Verdict(NamedTuple):
    """It is a label, or else the reason why there is none."""

    label: str | None = None
    reason: Reason | None = "unsure"


class Hysteresis:
    """`verdict` is the settled one, whose label has stood since `since_s`. A new label must lead for `hold_s`."""

    def __init__(self, labels: Sequence[str], t_s: float, hold_s: float, settings: PolicySettings) -> None:
        self.verdict, self.since_s = Verdict(), t_s
        self._labels, self._hold_s, self._settings = labels, hold_s, settings
        self._rival, self._rival_s = Verdict(), t_s
        self._doubted_s = math.inf  # Something else has been wanted since this time.

    def update(self, t_s: float, scores: Array, obstacle: Reason | None) -> None:
        """Take one frame's scores, and any reason not to trust them."""
        label, null_hold_s = None if obstacle else self._favourite(scores), self._settings.null_hold_s
        null = Verdict(None, obstacle or "unsure")
        wanted = Verdict(label, None) if label else null
        if wanted != self._rival:
            self._rival, self._rival_s = wanted, t_s
        self._doubted_s = math.inf if wanted == self.verdict else min(self._doubted_s, t_s)
        if wanted != self.verdict and t_s - self._rival_s >= (self._hold_s if label else null_hold_s):
            self._settle(wanted, self._rival_s)
        elif t_s - self._doubted_s >= null_hold_s + self._hold_s:  # No challenger has lasted.
            self._settle(null, self._doubted_s)

    def _settle(self, verdict: Verdict, since_s: float) -> None:
        if verdict.label != self.verdict.label:
            self.since_s = since_s
        self.verdict, self._doubted_s = verdict, math.inf

    def _favourite(self, scores: Array) -> str | None:
        if scores[top := int(scores.argmax())] >= self._settings.enter:
            return self._labels[top]
        label = self.verdict.label
        return label if label and scores[self._labels.index(label)] >= self._settings.exit else None
