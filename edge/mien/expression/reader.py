"""The expression of one track over time."""

from typing import NamedTuple

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.expression import gate
from mien.expression.reference import RestingReference, turn_deg
from mien.expression.smoothing import Smoother
from mien.expression.speech import Speech, lip_gap
from mien.face.landmarks import Landmarks
from mien.face.likeness import Likeness
from mien.model.bundle import Bundle
from mien.model.fusion import TINY, Tally
from mien.model.labels import NEUTRAL
from mien.model.scorer import Reading

CALM = 0.6


class Latest(NamedTuple):
    reading: Reading
    rest: Reading | None
    scores: Array
    obstacle: Reason | None


class ExpressionReader:
    def __init__(self, bundle: Bundle, t_s: float, sensitivity: float) -> None:
        self.reference = RestingReference(bundle.gate.rest_above)
        self.smoother = Smoother(bundle.labels, t_s, sensitivity)
        self.tally = Tally()  # of each readable frame's top label, where that is one of the bundle's own
        self._speech = Speech()
        self._last: Latest | None = None
        self._fresh = False
        self._own_gate = bundle.keeper is bundle  # otherwise its branches have never seen a live face at rest
        self._labels, self._own_labels = bundle.labels, bundle.manifest.labels
        self._neutral = bundle.labels.index(NEUTRAL)

    @property
    def last(self) -> Latest:
        assert self._last
        return self._last

    @property
    def calm(self) -> bool:
        """Whether the last reading only bore the settled label out."""
        if not self._last:
            return False
        label = self.smoother.label
        return (
            not label if self._last.obstacle else bool(label and self._last.scores[self._labels.index(label)] >= CALM)
        )

    def lacks(self, landmarks: Landmarks) -> bool:
        return not self._last or self._last.reading.sight.landmarks is not landmarks

    def advance(self, t_s: float, *, visible: bool) -> None:
        """Call it for every frame, after any `take`."""
        if not (visible and self._last):
            faded = self._last and self._last.obstacle == "dark"
            self.smoother.update(t_s, None, "dark" if faded else "covered")
            return
        _, _, scores, obstacle = self._last
        # A new reading stands for the whole time since the last, so that skipped frames delay no event.
        self.smoother.update(t_s, scores if self._fresh else None, obstacle)
        self._fresh = False
        if not obstacle and (top := self._labels[scores.argmax()]) in self._own_labels:
            self.tally.add(top)

    def take(self, t_s: float, reading: Reading, rest: Reading | None, likeness: Likeness) -> None:
        """`rest` is what `reading` was measured against."""
        looks_neutral = float(reading.appearance[self._neutral])
        scores, obstacle = self._scores(t_s, reading, rest, looks_neutral), gate.obstacle(reading.sight)
        self._last, self._fresh = Latest(reading, rest, scores, obstacle), True
        if obstacle:
            return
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
