"""The expression of one track over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.model.fusion import TINY, Tally, normalise, raise_neutral
from mien.model.labels import NEUTRAL
from mien.observation import FaceMeasurement, FaceObservation
from mien.policy.hysteresis import Hysteresis
from mien.policy.settings import PolicySettings
from mien.policy.speech import SpeechDetector


@dataclass(frozen=True)
class PolicyConfig:
    """It holds all that the policy knows of the model and of the user's wishes."""

    labels: Sequence[str]  # These are the labels of live video, which include neutral.
    own_labels: Sequence[str]  # These are the model's own, and only they get votes.
    sensitivity: float
    settings: PolicySettings


class ExpressionPolicy:
    """`scores` are the smoothed ones, `settled` holds the label, and `tally` counts each readable frame's top label."""

    def __init__(self, config: PolicyConfig, t_s: float) -> None:
        self._config, settings, caution = config, config.settings, 1 - 2 * config.sensitivity
        self.scores: Array = np.full(len(config.labels), 1 / len(config.labels))
        self.settled = Hysteresis(config.labels, t_s, settings.hold_s * settings.hold_range**caution, settings)
        self.tally = Tally()
        self._bias = np.array([settings.odds_range**caution if label == NEUTRAL else 1 for label in config.labels])
        self._speech = SpeechDetector(settings)
        self._smoothed, self._scored_s = self.scores, -math.inf
        self._obstacle: Reason | None = "unsure"
        self._top = ""

    def update(self, face: FaceObservation) -> None:
        if face.measurement:
            self._take(face.t_s, face.measurement)
        hidden: Reason = "dark" if self._obstacle == "dark" else "covered"
        obstacle = self._obstacle if face.visible else hidden
        self.settled.update(face.t_s, self.scores, obstacle)
        if not obstacle and self._top in self._config.own_labels:
            self.tally.add(self._top)

    def _take(self, t_s: float, measurement: FaceMeasurement) -> None:
        """A measurement stands for the whole time since the last, so that skipped frames delay no event."""
        scores = self._gated(t_s, measurement)
        kept = math.exp((self._scored_s - t_s) / self._config.settings.smoothing_s)
        self._smoothed, self._scored_s = scores + kept * (self._smoothed - scores), t_s
        self.scores = normalise(self._smoothed * self._bias)
        self._obstacle, self._top = measurement.quality.obstacle, self._config.labels[int(scores.argmax())]

    def _gated(self, t_s: float, measurement: FaceMeasurement) -> Array:
        """Talk and head turns move a face as much as expressions do, so during them appearance decides on neutral."""
        settings, neutral_score = self._config.settings, measurement.neutral_score
        talking = self._speech.update(t_s, measurement.lip_gap)
        if reference := measurement.reference:
            turned = (reference.turn_deg - settings.slight_turn_deg) / (
                settings.far_turn_deg - settings.slight_turn_deg
            )
            doubt = min(max(talking, turned), 1)
            neutral_score = doubt * min(neutral_score / (reference.neutral_score + TINY), 1)
        return raise_neutral(np.array(measurement.scores), self._config.labels.index(NEUTRAL), neutral_score)
