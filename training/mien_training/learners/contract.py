"""What every kind of classifier offers to training."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from mien.arrays import Array
from mien.model.features import Feature
from mien_export.trained import Classifier
from mien_training.samples import as_fed


@dataclass(frozen=True)
class Examples:
    inputs: Array  # (n, ...) as the learner's `encode` gives them
    targets: Array  # (n, classes) float32; each row sums to 1
    rows: Array  # (n,) int, rising; equal for the frames, mirror images and flow engines of one dataset row

    @property
    def labels(self) -> Array:
        top: Array = self.targets.argmax(axis=1)
        return top


class Model(ABC):
    temperature = 1.0

    @abstractmethod
    def logits(self, inputs: Array) -> Array: ...

    @abstractmethod
    def save(self, folder: Path, name: str) -> Classifier:
        """Write what `mien export` reads."""


class Learner(ABC):
    """It travels to other processes, and its models travel back."""

    feature: Feature
    credits: tuple[str, ...] = ()  # for what it starts from

    def encode(self, values: Array) -> Array:
        """The part that learns nothing, and so is done once for all folds."""
        return as_fed(self.feature, values) if self.feature.relative else values

    @abstractmethod
    def fit(self, examples: Examples, seed: int) -> Model: ...
