"""Runs a bundle's branches on a batch of faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.arrays import Array
from mien.flow.contract import FlowEngine
from mien.model import classifiers, fusion
from mien.model.bundle import Bundle
from mien.model.features import Feature, Flow, Sight, views_of
from mien.model.labels import NEUTRAL
from mien.runtime.contract import Runtime

BORROWED = "(gate)"  # no branch can have this name


@dataclass(frozen=True)
class Reading:
    """What a bundle made of one face. A reading of a resting face serves as its reference."""

    sight: Sight
    values: dict[str, Array]  # what each classifier read, or a CNN's logits
    branches: dict[str, Array]  # probabilities from each branch that could answer, before any discount
    fused: Array | None  # over the bundle's live labels; None if every branch lacked a resting face
    appearance: Array  # the gate's probabilities, likewise
    at_rest: bool  # whether the gate's top label is neutral


class Scorer:
    def __init__(self, bundle: Bundle, runtime: Runtime, flow: FlowEngine) -> None:
        self._bundle, self._flow = bundle, flow
        self._weights = {name: np.array(branch.weights) for name, branch in bundle.manifest.branches.items()}
        self._branches = dict(bundle.manifest.branches)
        self._gate = bundle.gate.branch if bundle.keeper is bundle else BORROWED
        self._branches[self._gate] = bundle.keeper.manifest.branches[bundle.gate.branch]
        self._readers: dict[Feature, dict[str, classifiers.Classifier]] = {}
        # Flow is collected last, so that a hardware engine works while the other branches do.
        for name, branch in sorted(self._branches.items(), key=lambda item: isinstance(item[1].feature, Flow)):
            folder = (bundle.keeper if name == BORROWED else bundle).folder
            self._readers.setdefault(branch.feature, {})[name] = classifiers.load(branch.classifier, folder, runtime)
        self.views = views_of(self._readers)

    def score(self, faces: Sequence[Sight], rests: Sequence[Reading | None]) -> list[Reading]:
        """Each face against its own resting reference. Without one, only the still-image branches answer."""
        references = {row: rest for row, rest in enumerate(rests) if rest}
        resting = [rest.sight for rest in references.values()]
        features = []
        for feature in self._readers:
            if rows := list(references if feature.relative else range(len(faces))):
                features.append((feature, rows, feature.submit([faces[row] for row in rows], resting, self._flow)))
        running = []
        for feature, rows, submitted in features:
            batch = submitted.result()
            running += [(name, reader, rows, reader.submit(batch)) for name, reader in self._readers[feature].items()]
        values: list[dict[str, Array]] = [{} for _ in faces]
        answers: list[dict[str, Array]] = [{} for _ in faces]
        for name, reader, rows, pending in running:
            batch = pending.result()[0]
            for row, value in zip(rows, batch, strict=True):
                values[row][name] = value
            if self._branches[name].since_rest:
                rows = list(references)
                batch = np.array([values[row][name] - references[row].values[name] for row in rows])
            for row, probabilities in zip(rows, reader.probabilities(batch) if rows else (), strict=True):
                answers[row][name] = probabilities
        return [self._conclude(*parts) for parts in zip(faces, values, answers, rests, strict=True)]

    def _conclude(
        self, face: Sight, values: dict[str, Array], answers: dict[str, Array], rest: Reading | None
    ) -> Reading:
        bundle, appearance = self._bundle, answers[self._gate]
        at_rest = bundle.keeper.manifest.labels[appearance.argmax()] == NEUTRAL
        if self._gate == BORROWED:
            appearance = classifiers.relabel(answers.pop(BORROWED), bundle.keeper.manifest.labels, bundle.labels)
        fused = None
        if answers:
            parts = [self.discounted(name, probabilities, rest) for name, probabilities in answers.items()]
            fused = fusion.fuse(parts, [self._weights[name] for name in answers], bundle.manifest.fusion)
            if len(fused) < len(bundle.labels):
                fused = classifiers.relabel(fused, bundle.manifest.labels, bundle.labels)
        return Reading(face, values, answers, fused, appearance, at_rest)

    def discounted(self, name: str, probabilities: Array, rest: Reading | None) -> Array:
        """A branch's answer as it enters the fusion."""
        if rest and (share := self._branches[name].rest_discount):
            probabilities = fusion.discount(probabilities, rest.branches[name], share)
        tuning = self._bundle.manifest.tuning
        return tuning.apply(probabilities) if rest and tuning else probabilities
