"""Whether the lips move as in speech.

It must start and stop with the words. The talk that `mien.speech` detects fades for seconds, to suit the fitted models.
"""

import math
from typing import NamedTuple

from mien.observation import FaceMeasurement, FaceObservation
from mien.policy.settings import SIGNALS

TOP, BOTTOM, LEFT, RIGHT = 51, 57, 48, 54  # These of the 68 points are on the outside of the lips.


class _Lips(NamedTuple):
    t_s: float
    height: float
    width: float

    @classmethod
    def of(cls, t_s: float, measurement: FaceMeasurement) -> "_Lips":
        point = measurement.landmarks.item
        return cls(t_s, point(BOTTOM, 1) - point(TOP, 1), point(RIGHT, 0) - point(LEFT, 0))


class Speaking:
    """Speech starts when moving lips turn back, which those of a smile or a gasp do not, and ends when they rest.

    The mesh's lips tremble in a noisy or blurred picture, and jump when it corrects the follower. So they count as
    moving only if the pixels agree.
    """

    def __init__(self) -> None:
        self.value, self.since_s = False, -math.inf
        self._last: _Lips | None = None
        self._stroke: tuple[_Lips, _Lips] | None = None  # The lips have moved one way, from the first to the second.
        self._moved_s = -math.inf
        self._deformation = 0.0  # This is the greatest since the lips last rested.

    def see(self, face: FaceObservation) -> None:
        if (measurement := face.measurement) and measurement.deformation and measurement.quality.obstacle != "covered":
            self._take(_Lips.of(face.t_s, measurement), measurement.deformation.mouth)
        elif measurement:
            self._last = None
        if face.t_s - self._moved_s > SIGNALS.speech_pause_s:
            self._stroke, self._deformation = None, 0.0
            if self.value:
                self.value, self.since_s = False, self._moved_s

    def _take(self, lips: _Lips, deformation: float) -> None:
        last, self._last = self._last or lips, lips
        step = abs(lips.height - last.height) + abs(lips.width - last.width)
        needed = max(SIGNALS.moving_deformation - step / SIGNALS.lip_step_unit, SIGNALS.resting_deformation)
        if step <= SIGNALS.lip_step or deformation <= needed:
            return
        start, end = self._stroke or (last, lips)
        self._moved_s, self._stroke, self._deformation = lips.t_s, (start, end), max(self._deformation, deformation)
        size = abs(end.height - start.height)
        back = math.copysign(1, end.height - start.height) * (end.height - lips.height)
        least = max(SIGNALS.lip_swing, SIGNALS.return_share * size, SIGNALS.smile_share * abs(lips.width - start.width))
        if back < 0:
            self._stroke = start, lips
        elif back > least:
            self._stroke = end, lips
            syllable = size > SIGNALS.lip_swing and lips.t_s - start.t_s < SIGNALS.longest_syllable_s
            if syllable and self._deformation > SIGNALS.speech_deformation and not self.value:
                self.value, self.since_s = True, start.t_s
