"""The resting faces of one track, at up to a few poses."""

import math
from dataclasses import dataclass

from mien.expression.speech import lip_gap
from mien.face.landmarks import Landmarks
from mien.face.likeness import Likeness
from mien.face.track import Track
from mien.model.scorer import Reading

MOST = 6
APART_DEG = 10.0  # poses closer than this share one resting face
# A frame's merit is how neutral it looks, less these.
COST_PER_GAP, COST_PER_BLINK, COST_PER_BLUR = 2.0, 2.0, 0.3
DECAY_PER_S = 0.02  # lets a fresh frame replace a slightly better stale one, as light and pose drift
SLIGHTLY, CLEARLY = 0.03, 0.1  # better in merit
STEADY_S = 0.09  # an expression can pass through neutral for a frame or two
UPPER_LIDS, LOWER_LIDS = [159, 386], [145, 374]


def turn_deg(a: Landmarks, b: Landmarks) -> float:
    return math.dist(a.head.pose[:2], b.head.pose[:2])


@dataclass(frozen=True)
class _Rest:
    reading: Reading
    likeness: Likeness
    merit: float
    taken_s: float


class RestingReference:
    """Keeps the best recent frames that looked neutral. An expression never qualifies, however long it is held."""

    def __init__(self, rest_above: float) -> None:
        self._rest_above = rest_above
        self._steady_s = math.inf  # since when the face has looked neutral
        self._rests: list[_Rest] = []
        self._suspended: list[_Rest] = []  # perhaps another person's

    def choose(self, track: Track) -> Reading | None:
        """The one nearest in pose. Once a track is in doubt, there is none until it looks like one of them again."""
        if track.doubted:
            self._rests, self._suspended = [], self._rests or self._suspended
        if any(track.resembles(rest.likeness) for rest in self._suspended):
            self._rests, self._suspended = self._suspended, []
        nearest = self._nearest(track.landmarks)
        return nearest.reading if nearest else None

    def offer(self, reading: Reading, likeness: Likeness, looks_neutral: float, t_s: float, *, calm: bool) -> None:
        """`calm` says that all the branches together see no expression, and not appearance alone."""
        self._steady_s = min(self._steady_s, t_s) if looks_neutral >= self._rest_above else math.inf
        if t_s - self._steady_s < STEADY_S:
            return
        face = reading.sight.landmarks
        eyes_open = float((face.points[LOWER_LIDS, 1] - face.points[UPPER_LIDS, 1]).mean()) / face.head.scale
        merit = looks_neutral - COST_PER_GAP * lip_gap(face) + COST_PER_BLINK * min(eyes_open, 0.08)
        merit += COST_PER_BLUR * math.log(likeness.sharpness)
        if rival := self._nearest(face):
            same_pose = turn_deg(face, rival.reading.sight.landmarks) < APART_DEG
            faded = rival.merit - DECAY_PER_S * (t_s - rival.taken_s) + (SLIGHTLY if same_pose else -CLEARLY)
            if merit <= (faded if calm else rival.merit + CLEARLY):
                return
            if not calm:  # they were all taken with an expression that has now passed
                self._rests = []
            elif same_pose or len(self._rests) == MOST:
                self._rests = [rest for rest in self._rests if rest is not rival]
        self._rests.append(_Rest(reading, likeness, merit, t_s))

    def _nearest(self, face: Landmarks) -> _Rest | None:
        return min(self._rests, key=lambda rest: turn_deg(face, rest.reading.sight.landmarks), default=None)
