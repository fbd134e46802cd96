"""A branch's classifier, loaded: from rows of its feature to rows of probabilities."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from mien.arrays import Array
from mien.model.fusion import softmax
from mien.model.manifest import Cnn, Svm
from mien.model.svm import SvmKernel
from mien.runtime.contract import Finished, Pending, Runtime


class Classifier(Protocol):
    def submit(self, features: Array) -> Pending[list[Array]]:
        """Start the part that a device can run meanwhile. The first array holds each row's values."""

    def probabilities(self, values: Array) -> Array: ...


class _CnnClassifier:
    def __init__(self, spec: Cnn, folder: Path, runtime: Runtime) -> None:
        self._network, self._temperature = runtime.load(spec.graphs(folder)), spec.temperature

    def submit(self, features: Array) -> Pending[list[Array]]:
        return self._network.submit(features)

    def probabilities(self, values: Array) -> Array:
        return softmax(values.astype(np.float64) / self._temperature)


class _SvmClassifier:
    def __init__(self, spec: Svm, folder: Path, runtime: Runtime) -> None:
        self._kernel = SvmKernel.load(folder / spec.arrays)
        self._encoder = runtime.load(spec.encoder.graphs(folder)) if spec.encoder else None

    def submit(self, features: Array) -> Pending[list[Array]]:
        return self._encoder.submit(features) if self._encoder else Finished([features])

    def probabilities(self, values: Array) -> Array:
        return self._kernel.probabilities(values.reshape(len(values), -1))


def load(spec: Cnn | Svm, folder: Path, runtime: Runtime) -> Classifier:
    return _SvmClassifier(spec, folder, runtime) if isinstance(spec, Svm) else _CnnClassifier(spec, folder, runtime)


def relabel(probabilities: Array, labels: Sequence[str], wanted: Sequence[str]) -> Array:
    """One row over other labels. What has no place among them is spread evenly, and so reads as unsure."""
    known = dict(zip(labels, probabilities.tolist(), strict=True))
    kept = np.array([known.get(label, 0.0) for label in wanted])
    spread: Array = kept + max(1 - kept.sum(), 0) / len(wanted)
    return spread
