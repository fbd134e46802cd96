"""The expression of one track over time."""

from mien.expression import gate
from mien.expression.reference import RestingReference
from mien.expression.smoothing import Smoother
from mien.model.bundle import Bundle
from mien.model.fusion import Tally
from mien.model.labels import NEUTRAL
from mien.model.scorer import Reading


class ExpressionReader:
    def __init__(self, bundle: Bundle, t_s: float) -> None:
        self.reference = RestingReference(bundle.gate.rest_above)
        self.smoother = Smoother(bundle.labels, t_s)
        self.tally = Tally()  # of each readable frame's top label, where that is one of the bundle's own
        self._labels, self._own_labels = bundle.labels, bundle.manifest.labels
        self._neutral = bundle.labels.index(NEUTRAL)

    def update(self, t_s: float, reading: Reading | None) -> None:
        """`reading` is None while the face is hidden."""
        if reading is None:
            self.smoother.update(t_s, None, "covered")
            return
        scores, looks_neutral = reading.appearance, float(reading.appearance[self._neutral])
        if reading.fused is not None:
            scores = gate.gated(reading.fused, self._neutral, looks_neutral)
        obstacle = gate.obstacle(reading.sight)
        self.smoother.update(t_s, scores, obstacle)
        if obstacle:
            return
        if (top := self._labels[scores.argmax()]) in self._own_labels:
            self.tally.add(top)
        if reading.at_rest:
            self.reference.offer(reading, looks_neutral, t_s)
