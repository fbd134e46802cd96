"""Telling talk from an expression: talk opens and closes the lips, and an expression moves them one way."""

import math

# The models over time are fitted to these values.
SYLLABLE = 0.025  # The lips must swing by this many eyes' distances to count as talk.
SYLLABLE_S = 0.45  # They must turn again within this time.
FADE_S = 2.5  # Talk counts as over when the lips have paused for this much longer than a syllable.


class SpeechDetector:
    def __init__(self) -> None:
        self._direction = 1  # It is 1 while the lips open, and -1 while they close.
        self._furthest = -math.inf
        self._turned_s = self._spoke_s = -math.inf

    def update(self, t_s: float, lip_gap: float) -> float:
        """Take the gap between the lips. Return 1 during talk, fading to 0 after it."""
        back = self._furthest - self._direction * lip_gap
        if back < 0:
            self._furthest = self._direction * lip_gap
        elif back > SYLLABLE:
            if t_s - self._turned_s < SYLLABLE_S:
                self._spoke_s = t_s
            self._direction, self._furthest, self._turned_s = -self._direction, -self._direction * lip_gap, t_s
        return min(max(1 - (t_s - self._spoke_s - SYLLABLE_S) / FADE_S, 0), 1)
