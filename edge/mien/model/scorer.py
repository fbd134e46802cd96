"""Runs a bundle's branches on a batch of faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mien.arrays import Array
from mien.flow.contract import FlowEngine
from mien.model import fusion
from mien.model.bundle import Bundle
from mien.model.features import Feature, Flow, Sight, views_of
from mien.model.manifest import Cnn, Svm
from mien.model.svm import SvmKernel
from mien.runtime.contract import Finished, Network, Pending, Runtime


@dataclass(frozen=True)
class Reading:
    """Probabilities in the order of the bundle's labels. A reading of a resting face serves as its reference."""

    sight: Sight
    branches: dict[str, Array]  # from each branch that could answer, before any discount
    fused: Array


class _Classifier(Protocol):
    def submit(self, features: Array) -> Pending[Array]: ...


@dataclass(frozen=True)
class _Probabilities:
    logits: Pending[list[Array]]
    temperature: float

    def result(self) -> Array:
        return fusion.softmax(self.logits.result()[0].astype(np.float64) / self.temperature)


@dataclass(frozen=True)
class _CnnClassifier:
    network: Network
    temperature: float

    def submit(self, features: Array) -> Pending[Array]:
        return _Probabilities(self.network.submit(features), self.temperature)


@dataclass(frozen=True)
class _SvmClassifier:
    kernel: SvmKernel

    def submit(self, features: Array) -> Pending[Array]:
        return Finished(self.kernel.probabilities(features))


def _load(spec: Cnn | Svm, bundle: Bundle, runtime: Runtime) -> _Classifier:
    if isinstance(spec, Svm):
        return _SvmClassifier(SvmKernel.load(bundle.folder / spec.arrays))
    return _CnnClassifier(runtime.load(spec.graphs(bundle.folder)), spec.temperature)


class Scorer:
    def __init__(self, bundle: Bundle, runtime: Runtime, flow: FlowEngine) -> None:
        self._flow = flow
        self._branches = bundle.manifest.branches
        self._weights = {name: np.array(branch.weights) for name, branch in self._branches.items()}
        self._readers: dict[Feature, dict[str, _Classifier]] = {}
        # Flow is collected last, so that a hardware engine works while the other branches do.
        for name, branch in sorted(self._branches.items(), key=lambda item: isinstance(item[1].feature, Flow)):
            self._readers.setdefault(branch.feature, {})[name] = _load(branch.classifier, bundle, runtime)
        self.views = views_of(self._readers)

    def score(self, faces: Sequence[Sight], rests: Sequence[Reading | None]) -> list[Reading]:
        """Each face against its own resting reference. Without one, only the still-image branches answer."""
        references = {row: rest.sight for row, rest in enumerate(rests) if rest}
        features = []
        for feature in self._readers:
            rows = list(references if feature.relative else range(len(faces)))
            if rows:
                submitted = feature.submit([faces[row] for row in rows], list(references.values()), self._flow)
                features.append((feature, rows, submitted))
        running = []
        for feature, rows, submitted in features:
            values = submitted.result()
            running += [(name, rows, reader.submit(values)) for name, reader in self._readers[feature].items()]
        answers: list[dict[str, Array]] = [{} for _ in faces]
        for name, rows, pending in running:
            for row, probabilities in zip(rows, pending.result(), strict=True):
                answers[row][name] = probabilities
        return [
            Reading(face, answer, self._fuse(answer, rest))
            for face, answer, rest in zip(faces, answers, rests, strict=True)
        ]

    def _fuse(self, answers: dict[str, Array], rest: Reading | None) -> Array:
        parts = []
        for name, probabilities in answers.items():
            share = self._branches[name].rest_discount
            parts.append(
                fusion.discount(probabilities, rest.branches[name], share) if rest and share else probabilities
            )
        return fusion.fuse(parts, [self._weights[name] for name in answers])
