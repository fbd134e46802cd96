"""The running averages that the model over time reads, for one track."""

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array
from mien.model.labels import NEUTRAL
from mien.model.temporal import FUSED, TemporalModel
from mien.observation import FaceMeasurement
from mien.policy.manner import MannerInputs
from mien.policy.running_mean import RunningMean, share_of
from mien.policy.settings import SETTINGS
from mien.speech import SpeechDetector

LEAST_PROBABILITY = 2e-3  # One frame cannot rule a label out more firmly than this.
LONGEST_STEP_S = 0.5  # One measurement stands for at most this long.
FIRST_STEP_S = 0.04


class Evidence:
    """It averages each input's log-probabilities over a moment, over about a second, and over the person's calm.

    The last is the person's baseline. It grows from every calm frame, silent or talking, so that a face which looks
    stern or sad by nature comes to read as neutral. It also keeps the share of recent time that was calm, since someone
    who has long been calm is probably still so.
    """

    def __init__(self, labels: Sequence[str], model: TemporalModel) -> None:
        self.talking = 0.0
        self._inputs, self._neutral = list(model.weights), labels.index(NEUTRAL)
        self._recent_s, self._lasting_s = model.recent_s, model.lasting_s
        self._speech = SpeechDetector()
        self._manner = MannerInputs(labels, model.manner) if model.manner else None
        zeros = np.zeros((len(self._inputs), len(labels)))
        self._recent, self._lasting, self._baseline = (RunningMean(zeros) for _ in range(3))
        self._calm_share = 0.0
        self._measured_s: float | None = None
        self._has_reference = self._stranger = False

    @property
    def is_empty(self) -> bool:
        return self._measured_s is None

    def add(self, t_s: float, measurement: FaceMeasurement) -> None:
        """Take a measurement. It stands for the whole time since the last, so that skipped frames delay no event."""
        step_s = FIRST_STEP_S if self._measured_s is None else t_s - self._measured_s
        if measurement.stranger and not self._stranger:
            self._doubt_baseline()
        self.talking = self._speech.update(t_s, measurement.lip_gap)
        seen_s, is_calm = min(step_s, LONGEST_STEP_S), measurement.scores[self._neutral] == max(measurement.scores)
        self._calm_share += (is_calm - self._calm_share) * seen_s / SETTINGS.calm_memory_s
        calm = 0 if measurement.quality.obstacle else measurement.scores[self._neutral] ** 2
        baseline_share, logs = calm * seen_s / SETTINGS.baseline_memory_s, self._log_probabilities(measurement)
        if self._manner:
            for name, logits in self._manner.update(step_s, measurement, self.talking, baseline_share).items():
                logs[self._inputs.index(name)] = logits
        self._recent.add(logs, share_of(step_s, self._recent_s))
        self._lasting.add(logs, share_of(step_s, self._lasting_s))
        self._baseline.add(logs, baseline_share)
        self._measured_s, self._stranger = t_s, measurement.stranger
        self._has_reference = measurement.has_reference

    def averages(self) -> Array:
        """Return the averages as (spans * inputs, labels). A young baseline is shrunk towards zero."""
        return np.concatenate([self._recent.mean(), self._lasting.mean(), self._baseline.mean(SETTINGS.baseline_prior)])

    def conditions(self) -> tuple[float, float, float]:
        """Return how far each of the model's `CONDITIONS` holds."""
        return 1.0, self.talking, float(self._has_reference)

    def context(self) -> tuple[float, ...]:
        """Return how far each of the model's `CONTEXT` holds."""
        grown = self._baseline.grown(SETTINGS.baseline_prior)
        return 1 - self.talking, self.talking, float(self._has_reference), grown, self._calm_share

    def _doubt_baseline(self) -> None:
        """Keep so little of the baseline that it is soon outweighed, since this may be another person."""
        kept = SETTINGS.doubted_baseline_s / SETTINGS.baseline_memory_s
        self._baseline.forget(kept)
        if self._manner:
            self._manner.baseline.forget(kept)

    def _log_probabilities(self, measurement: FaceMeasurement) -> Array:
        """Return (inputs, labels) values whose rows each sum to zero. An input that gave no answer has zeros."""
        count = len(measurement.scores)
        answers = {FUSED: measurement.scores, **measurement.branches}
        logs = np.log(np.array([answers.get(name) or [1.0] * count for name in self._inputs]) + LEAST_PROBABILITY)
        centred: Array = logs - logs.sum(axis=1, keepdims=True) / count
        return centred
