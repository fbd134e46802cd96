"""The expression of one track over time."""

from mien.expression import gate
from mien.expression.reference import RestingReference
from mien.expression.smoothing import Smoother
from mien.model.labels import NEUTRAL
from mien.model.manifest import Manifest
from mien.model.scorer import Reading


class ExpressionReader:
    def __init__(self, manifest: Manifest, t_s: float) -> None:
        self.reference = RestingReference(manifest.gate.rest_above)
        self.smoother = Smoother(manifest.labels, t_s)
        self._gate = manifest.gate.branch
        self._neutral = manifest.labels.index(NEUTRAL)

    def update(self, t_s: float, reading: Reading | None) -> None:
        """`reading` is None while the face is hidden."""
        if reading is None:
            self.smoother.update(t_s, None, "covered")
            return
        appearance = reading.branches[self._gate]
        looks_neutral = float(appearance[self._neutral])
        obstacle = gate.obstacle(reading.sight)
        self.smoother.update(t_s, gate.gated(reading.fused, self._neutral, looks_neutral), obstacle)
        if not obstacle and appearance.argmax() == self._neutral:
            self.reference.offer(reading, looks_neutral, t_s)
