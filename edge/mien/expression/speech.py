"""Telling talk from an expression: talk opens and closes the lips, and an expression moves them one way."""

import math

from mien.face.landmarks import Landmarks

UPPER_LIP, LOWER_LIP = 13, 14
SYLLABLE = 0.025  # of the eyes' distance: the least swing of the lips that counts
SYLLABLE_S = 0.45  # the longest from one turn of the lips to the next
FADE_S = 1.0


def lip_gap(face: Landmarks) -> float:
    """In the eyes' distance."""
    return math.dist(face.points[UPPER_LIP, :2].tolist(), face.points[LOWER_LIP, :2].tolist()) / face.head.scale


class Speech:
    def __init__(self) -> None:
        self._direction = 1
        self._furthest = -math.inf
        self._turned_s = self._spoke_s = -math.inf

    def update(self, t_s: float, gap: float) -> float:
        """From 1 during talk, fading to 0 after it."""
        back = self._furthest - self._direction * gap
        if back < 0:
            self._furthest = self._direction * gap
        elif back > SYLLABLE:
            if t_s - self._turned_s < SYLLABLE_S:
                self._spoke_s = t_s
            self._direction, self._furthest, self._turned_s = -self._direction, -self._direction * gap, t_s
        return min(max(1 - (t_s - self._spoke_s - SYLLABLE_S) / FADE_S, 0), 1)
