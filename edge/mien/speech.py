"""Telling talk from an expression: talk opens and closes the lips, and an expression moves them one way."""

import math

# These were chosen on the bundled clip, the London set's validation people and CREMA-D's calibration actors.
SYLLABLE = 0.025  # The lips must swing by this many eyes' distances to count as talk.
RETURN_SHARE = 0.3  # They must also come back by this share of their last swing, since a gape's landmarks tremble.
SYLLABLE_S = 0.45  # They must turn again within this time.
FADE_S = 2.5  # Talk counts as over when the lips have paused for this much longer than a syllable.


class SpeechDetector:
    def __init__(self) -> None:
        self._direction = 1  # It is 1 while the lips open, and -1 while they close.
        self._start, self._furthest = math.inf, -math.inf  # These are the ends of that swing, along its direction.
        self._turned_s = self._spoke_s = -math.inf

    def update(self, t_s: float, lip_gap: float) -> float:
        """Take the gap between the lips. Return 1 during talk, fading to 0 after it."""
        along = self._direction * lip_gap
        self._start, self._furthest = min(self._start, along), max(self._furthest, along)
        if self._furthest - along > max(SYLLABLE, RETURN_SHARE * (self._furthest - self._start)):
            if t_s - self._turned_s < SYLLABLE_S:
                self._spoke_s = t_s
            self._direction, self._turned_s = -self._direction, t_s
            self._start, self._furthest = -self._furthest, -along
        return min(max(1 - (t_s - self._spoke_s - SYLLABLE_S) / FADE_S, 0), 1)
