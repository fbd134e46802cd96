"""The expression of one track over time."""

from mien.arrays import Array
from mien.expression import gate
from mien.expression.reference import RestingReference, turn_deg
from mien.expression.smoothing import Smoother
from mien.expression.speech import Speech, lip_gap
from mien.face.likeness import Likeness
from mien.model.bundle import Bundle
from mien.model.fusion import TINY, Tally
from mien.model.labels import NEUTRAL
from mien.model.scorer import Reading


class ExpressionReader:
    def __init__(self, bundle: Bundle, t_s: float, sensitivity: float) -> None:
        self.reference = RestingReference(bundle.gate.rest_above)
        self.smoother = Smoother(bundle.labels, t_s, sensitivity)
        self.tally = Tally()  # of each readable frame's top label, where that is one of the bundle's own
        self._speech = Speech()
        self._own_gate = bundle.keeper is bundle  # otherwise its branches have never seen a live face at rest
        self._labels, self._own_labels = bundle.labels, bundle.manifest.labels
        self._neutral = bundle.labels.index(NEUTRAL)

    def miss(self, t_s: float) -> None:
        """The face is hidden in this frame."""
        self.smoother.update(t_s, None, "covered")

    def update(self, t_s: float, reading: Reading, rest: Reading | None, likeness: Likeness) -> None:
        """`rest` is what `reading` was measured against."""
        looks_neutral = float(reading.appearance[self._neutral])
        scores, obstacle = self._scores(t_s, reading, rest, looks_neutral), gate.obstacle(reading.sight)
        self.smoother.update(t_s, scores, obstacle)
        if obstacle:
            return
        if (top := self._labels[scores.argmax()]) in self._own_labels:
            self.tally.add(top)
        calm = (scores if reading.fused is None or not self._own_gate else reading.fused).argmax() == self._neutral
        self.reference.offer(reading, likeness, looks_neutral, t_s, calm=bool(calm))

    def _scores(self, t_s: float, reading: Reading, rest: Reading | None, looks_neutral: float) -> Array:
        face = reading.sight.landmarks
        talking = self._speech.update(t_s, lip_gap(face))
        if reading.fused is None:
            return reading.appearance
        if rest and self._own_gate:
            doubt = max(talking, gate.doubt_of_turn(turn_deg(face, rest.sight.landmarks)))
            looks_neutral = doubt * min(looks_neutral / (rest.appearance[self._neutral] + TINY), 1)
        return gate.gated(reading.fused, self._neutral, looks_neutral)
