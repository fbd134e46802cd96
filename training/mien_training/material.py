"""One branch's inputs for every take."""

from dataclasses import dataclass

import numpy as np

from mien.arrays import Array
from mien.model.fusion import discount
from mien_training.learners.contract import Examples, Model
from mien_training.plan import Part
from mien_training.takes import Takes

CHUNK = 1024


@dataclass(frozen=True)
class Material:
    part: Part
    takes: Takes
    inputs: list[Array]  # encoded; one for each flow engine, the one in use first
    rests: Array | None  # encoded, where the branch discounts them

    @classmethod
    def of(cls, part: Part, takes: Takes) -> "Material":
        inputs = [part.learner.encode(takes.columns[column]) for column in part.columns]
        rests = inputs.pop() if part.columns[-1].of_rest else None
        if rests is not None and part.since_rest:
            return cls(part, takes, [inputs[0] - rests], None)
        return cls(part, takes, inputs, rests)

    @property
    def able(self) -> Array:
        """The takes on which the branch can answer."""
        return self.takes.rested | (not self.part.relative)

    def examples(self, chosen: Array) -> Examples:
        inputs = (
            np.stack([values[chosen] for values in self.inputs], axis=1) if self.inputs[1:] else self.inputs[0][chosen]
        )
        targets, rows = (
            values[chosen].repeat(len(self.inputs), axis=0) for values in (self.takes.targets, self.takes.rows)
        )
        return Examples(inputs.reshape(-1, *self.inputs[0].shape[1:]), targets, rows)

    def logits(self, model: Model, chosen: Array, *, of_rest: bool = False) -> Array:
        inputs, takes = self.rests if of_rest and self.rests is not None else self.inputs[0], np.flatnonzero(chosen)
        parts = [model.logits(inputs[takes[at : at + CHUNK]]) for at in range(0, len(takes), CHUNK)]
        return np.vstack([np.zeros((0, self.takes.targets.shape[1])), *parts])

    def discounted(self, probabilities: Array, resting: Array, chosen: Array) -> Array:
        """A branch's answers on the chosen takes, as they enter the fusion."""
        return np.where(
            self.takes.rested[chosen, None], discount(probabilities, resting, self.part.rest_discount), probabilities
        )
