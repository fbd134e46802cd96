"""What is to be trained: a recipe, or a bundle to adapt, with a learner for each branch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.model.bundle import Bundle
from mien.model.features import Flow, Pixels
from mien.model.fusion import Rule, Tuning
from mien.model.labels import LABELS
from mien.model.manifest import Gate
from mien_training.learners import adapt, frozen
from mien_training.learners.contract import Learner
from mien_training.learners.svm import SvmLearner
from mien_training.recipe import BranchRecipe, HeadSettings, InnerSettings, Recipe, SvmSettings
from mien_training.samples import Column


@dataclass(frozen=True)
class Part:
    """A branch before it is trained."""

    learner: Learner
    rest_discount: float
    since_rest: bool
    engines: Sequence[str] = ()  # flow engines to learn from, besides the one in use

    @property
    def relative(self) -> bool:
        return self.learner.feature.relative or self.since_rest

    @property
    def columns(self) -> list[Column]:
        """The first is the one that the daemon would compute."""
        feature = self.learner.feature
        others = [Column.of(feature, engine=engine) for engine in self.engines if isinstance(feature, Flow)]
        resting = [Column.of(feature, of_reference=True)] if self.since_rest or self.rest_discount else []
        return [Column.of(feature), *others, *resting]


@dataclass(frozen=True)
class Inherited:
    """What an adapted bundle keeps, since a few clips could not measure it."""

    weights: dict[str, Array]
    gate: Gate | None
    tuning: Tuning | None
    known_labels: int  # how many of the labels it had; the new ones follow


@dataclass(frozen=True)
class Plan:
    name: str
    labels: list[str]
    parts: dict[str, Part]
    fusion: Rule
    seed: int
    calibration: Recipe | Inherited
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def standard_labels(self) -> bool:
        return _standard(self.labels)


def _standard(labels: Sequence[str]) -> bool:
    """A mirror image keeps such a label. It may not keep one of the user's own, such as a left wink."""
    return set(labels) <= set(LABELS)


def from_recipe(recipe: Recipe, labels: list[str]) -> Plan:
    parts = {
        name: Part(_learner(branch, _standard(labels)), branch.rest_discount, branch.since_rest, recipe.flows)
        for name, branch in recipe.branches.items()
    }
    return Plan(recipe.name, labels, parts, recipe.fusion, recipe.seed, recipe, {"recipe": recipe})


def from_bundle(bundle: Bundle, labels: Sequence[str], seed: int) -> Plan:
    """It keeps all its labels, and gains those of `labels` that it lacks."""
    manifest = bundle.manifest
    added = [label for label in labels if label not in manifest.labels]
    parts, weights = {}, {}
    for name, branch in manifest.branches.items():
        parts[name] = Part(adapt.learner(name, branch, bundle.folder), branch.rest_discount, branch.since_rest)
        parts[name].learner.credits = tuple(manifest.provenance.get("data", {}).get(name, ()))
        weights[name] = np.pad(branch.weights, (0, len(added)), "mean")
    base = {"adapted_from": {"name": manifest.name, "hash": bundle.hash}}
    tuning = manifest.tuning and Tuning(manifest.tuning.priors + [1.0] * len(added), manifest.tuning.sharpness)
    inherited = Inherited(weights, manifest.gate, tuning, len(manifest.labels))
    return Plan(f"{manifest.name}-adapted", manifest.labels + added, parts, manifest.fusion, seed, inherited, base)


def _learner(branch: BranchRecipe, mirror: bool) -> Learner:
    feature, settings = branch.feature, branch.classifier
    if not isinstance(settings, SvmSettings):
        from mien_training.learners.cnn import CnnLearner

        return CnnLearner(feature, settings, mirror)
    if isinstance(settings.encoder, HeadSettings):
        from mien_training.learners.head import HeadLearner

        assert isinstance(feature, Pixels)
        return HeadLearner(feature, settings.encoder, settings)
    learner = SvmLearner(feature, settings)
    if isinstance(settings.encoder, InnerSettings):
        learner.encoder, learner.credits = frozen.inner(feature, settings.encoder)
    return learner
