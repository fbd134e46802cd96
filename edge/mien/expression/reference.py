"""The resting reference of one track."""

import math

from mien.model.scorer import Reading

MAX_TURN_DEG = 25.0
COST_PER_DEG = 0.005
DECAY_PER_S = 0.02  # lets a fresh resting frame replace a slightly better stale one, as light and pose drift


class RestingReference:
    """Keeps the best recent frame that looked neutral. An expression never qualifies, however long it is held."""

    def __init__(self, rest_above: float) -> None:
        self.reading: Reading | None = None
        self._rest_above = rest_above
        self._merit = -math.inf
        self._taken_s = 0.0

    def offer(self, reading: Reading, looks_neutral: float, t_s: float) -> None:
        turn_deg = math.hypot(*reading.sight.landmarks.head.pose[:2])
        if looks_neutral < self._rest_above or turn_deg > MAX_TURN_DEG:
            return
        merit = looks_neutral - COST_PER_DEG * turn_deg
        if merit > self._merit - DECAY_PER_S * (t_s - self._taken_s):
            self.reading, self._merit, self._taken_s = reading, merit, t_s
