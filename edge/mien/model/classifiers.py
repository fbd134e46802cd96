"""A branch's classifier turns rows of its feature into rows of probabilities."""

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
        self._network, self._spec = runtime.load(spec.graphs(folder)), spec

    def submit(self, features: Array) -> Pending[list[Array]]:
        return self._network.submit(features)

    def probabilities(self, values: Array) -> Array:
        return logit_probabilities(values, self._spec.temperature, occlusion=self._spec.occlusion)


class _SvmClassifier:
    def __init__(self, spec: Svm, folder: Path, runtime: Runtime) -> None:
        self._kernel = SvmKernel.load(folder / spec.arrays)
        self._encoder = runtime.load(spec.encoder.graphs(folder)) if spec.encoder else None

    def submit(self, features: Array) -> Pending[list[Array]]:
        return self._encoder.submit(features) if self._encoder else Finished([features])

    def probabilities(self, values: Array) -> Array:
        return self._kernel.probabilities(values.reshape(len(values), -1))


def logit_probabilities(outputs: Array, temperature: float, *, occlusion: bool) -> Array:
    """Return the labels' probabilities from rows of a CNN's outputs, of which the last may be for occlusion."""
    return softmax((outputs[:, :-1] if occlusion else outputs).astype(np.float64) / temperature)


def load(spec: Cnn | Svm, folder: Path, runtime: Runtime) -> Classifier:
    return _SvmClassifier(spec, folder, runtime) if isinstance(spec, Svm) else _CnnClassifier(spec, folder, runtime)


def relabel(probabilities: Array, labels: Sequence[str], wanted: Sequence[str]) -> Array:
    """Return one row over the `wanted` labels. What has no place among them is spread evenly, and reads as unsure."""
    known = dict(zip(labels, probabilities.tolist(), strict=True))
    kept = np.array([known.get(label, 0.0) for label in wanted])
    spread: Array = kept + max(1 - kept.sum(), 0) / len(wanted)
    return spread
