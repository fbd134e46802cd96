"""Scoring one face's settled labels over a clip."""

import math
from collections import defaultdict

from mien.model.labels import NEUTRAL

SETTLING_S = 0.5  # The start of a clip does not count towards its answer.
Timeline = list[tuple[float, str | None]]  # It holds each change of label and its time, starting with None at -inf.


def answer(timeline: Timeline, start_s: float, end_s: float) -> str | None:
    """Return the label that stands longest in a clip, after its first half second."""
    standing: dict[str | None, float] = defaultdict(float)
    for (from_s, label), (until_s, _) in zip(timeline, [*timeline[1:], (end_s, None)], strict=True):
        standing[label] += max(min(until_s, end_s) - max(from_s, start_s + SETTLING_S), 0)
    return max(standing, key=standing.__getitem__)


def first_s(timeline: Timeline, label: str, start_s: float) -> float:
    """Return when a label first stood, from `start_s` on. It is infinite if the label never did."""
    for (from_s, shown), (until_s, _) in zip(timeline, [*timeline[1:], (math.inf, None)], strict=True):
        if shown == label and until_s > start_s:
            return max(from_s, start_s)
    return math.inf


def false_events(timeline: Timeline, start_s: float) -> int:
    """Return how many expressions were announced from `start_s` on, to a face that was neutral throughout."""
    return sum(1 for t_s, label in timeline if t_s >= start_s and label not in (None, NEUTRAL))
