"""Fitting every branch of a plan, and then what joins them, on answers to examples that the branch had not seen."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mien.arrays import Array
from mien.errors import MienError
from mien.model.fusion import fuse, softmax
from mien.model.labels import NEUTRAL
from mien.model.manifest import Gate, Tuning
from mien_calibration import probabilities as calibrate
from mien_training import faces, splits, workers
from mien_training.learners.contract import Examples, Learner, Model
from mien_training.material import Material
from mien_training.plan import Inherited, Plan
from mien_training.recipe import Recipe

LEAST_EXAMPLES = 3  # stills or frames of a label
LEAST_SUBJECTS = 2

log = logging.getLogger("mien")


@dataclass(frozen=True)
class Fitted:
    models: dict[str, Model]
    weights: dict[str, Array]
    gate: Gate | None
    validation: dict[str, float]  # each branch's accuracy on examples that it had not seen
    tuning: Tuning | None = None


@dataclass(frozen=True)
class _Unseen:
    """A branch's probabilities for every take; those outside `known` mean nothing."""

    known: Array
    plain: Array
    discounted: Array


def fit(plan: Plan, materials: dict[str, Material], threads: int, among: Array | None = None) -> Fitted:
    """Nothing here looks at a take outside `among`."""
    usable = {name: m.able & m.takes.learn & (True if among is None else among) for name, m in materials.items()}
    if isinstance(plan.calibration, Inherited):
        for name, material in materials.items():
            _require_examples(plan, name, material, usable[name], first=plan.calibration.known_labels)
        models = {name: m.part.learner.fit(m.examples(usable[name]), plan.seed) for name, m in materials.items()}
        return Fitted(models, plan.calibration.weights, plan.calibration.gate, {}, plan.calibration.tuning)
    for name, material in materials.items():
        _require_examples(plan, name, material, usable[name])
        if len(set(material.takes.subjects[usable[name]])) < LEAST_SUBJECTS:
            raise MienError(f"{name} has one subject to learn from; add more people, or adapt a model with --from")
    models, unseen = {}, {}
    for name, material in materials.items():
        takes = material.takes
        if takes.validation is None:
            peers = [usable[other] for other in materials if materials[other].takes is takes]
            held = splits.inner(takes, peers, plan.seed)
        else:
            held = [takes.validation]
            _require_examples(plan, name, material, usable[name] & ~takes.validation)
        log.info("training %s on %d rows", name, len(set(takes.rows[usable[name]])))
        models[name], unseen[name] = _fit_branch(name, material, usable[name], held, plan.seed, threads)
    labels = {name: materials[name].takes.labels[answers.known] for name, answers in unseen.items()}
    accuracy = {
        name: float((a.discounted[a.known].argmax(axis=1) == labels[name]).mean()) for name, a in unseen.items()
    }
    gate = None
    if keeper := _gate_branch(plan, plan.calibration, accuracy):
        neutral = plan.labels.index(NEUTRAL)
        looks_neutral = unseen[keeper].plain[unseen[keeper].known, neutral]
        fitted = calibrate.rest_threshold(looks_neutral, labels[keeper] == neutral)
        gate = Gate(keeper, plan.calibration.rest_above or fitted)
    return Fitted(models, _weights(plan.calibration, materials, unseen), gate, accuracy)


def _require_examples(plan: Plan, name: str, material: Material, usable: Array, first: int = 0) -> None:
    """Of each label from the `first` on."""
    counts = np.bincount(material.takes.labels[usable & material.takes.original], minlength=len(plan.labels))
    kind = " with a picture of the same person at rest" if material.part.relative else ""
    if not counts.any():
        raise MienError(f"{name} has no example{kind}; {faces.ADD_RESTS if kind else 'add some'}")
    for label, count in list(zip(plan.labels, counts, strict=True))[first:]:
        if count < LEAST_EXAMPLES:
            raise MienError(
                f"{name} has {count} of the {LEAST_EXAMPLES} examples of {label!r}{kind} that it needs to learn from; "
                "add more, check the spelling, or remove that label's rows"
            )


def _fit_one(learner: Learner, examples: Examples, seed: int) -> Model:
    return learner.fit(examples, seed)


def _fit_branch(
    name: str, material: Material, usable: Array, held: list[Array], seed: int, threads: int
) -> tuple[Model, _Unseen]:
    """With several inner folds, the final model learns from all of them. With one, it is that fold's."""
    masks = [usable & ~out for out in held] + [usable] * (len(held) > 1)
    jobs = ((material.part.learner, material.examples(mask), seed) for mask in masks)
    models: Iterator[Model] = workers.run(_fit_one, jobs, len(masks), threads, name)
    logits, resting = np.zeros((2, *material.takes.targets.shape))
    for out, model in zip([*held, None], models, strict=False):
        if out is not None:
            logits[usable & out] = material.logits(model, usable & out)
            if material.rests is not None:
                resting[usable & out] = material.logits(model, usable & out, of_rest=True)
    known = usable & np.any(held, axis=0)
    if not known.any():
        raise MienError(f"{name} has no validation example that could be read; use the whole dataset")
    model.temperature = calibrate.temperature(logits[known], material.takes.labels[known])
    plain, at_rest = softmax(logits / model.temperature), softmax(resting / model.temperature)
    return model, _Unseen(known, plain, material.discounted(plain, at_rest, np.ones_like(known)))


def _weights(recipe: Recipe, materials: dict[str, Material], unseen: dict[str, _Unseen]) -> dict[str, Array]:
    trust = {name: branch.trust for name, branch in recipe.branches.items()}
    if recipe.weights == "fitted":
        shared = np.all([answers.known for answers in unseen.values()], axis=0)
        labels = next(iter(materials.values())).takes.labels[shared]
        return calibrate.fitted_weights(
            {n: a.discounted[shared] for n, a in unseen.items()}, labels, recipe.fusion, trust
        )
    recalls = {
        n: calibrate.recall(a.discounted[a.known], materials[n].takes.labels[a.known]) for n, a in unseen.items()
    }
    return calibrate.fusion_weights(recalls, trust)


def _gate_branch(plan: Plan, recipe: Recipe, accuracy: dict[str, float]) -> str | None:
    """The default bundle's gate has seen far more faces, but it would call some labels of the user's own neutral."""
    if NEUTRAL not in plan.labels:
        return None
    stills = [name for name, part in plan.parts.items() if not part.relative and not plan.standard_labels]
    return recipe.gate or max(stills, key=accuracy.__getitem__, default=None)


def tuned(plan: Plan, fitted: Fitted, materials: dict[str, Material], keep_neutral: float) -> Fitted:
    """Calibrate the fusion as a whole, on validation takes that every branch answers."""
    takes, neutral = next(iter(materials.values())).takes, plan.labels.index(NEUTRAL)
    assert takes.validation is not None
    given = [answers(materials[name], fitted, name, takes.validation) for name in fitted.weights]
    fused, labels = fuse(given, list(fitted.weights.values()), plan.fusion), takes.labels[takes.validation]
    odds = calibrate.neutral_odds(fused[labels == neutral], neutral, keep_neutral)
    priors = [odds if label == NEUTRAL else 1.0 for label in plan.labels]
    return replace(fitted, tuning=Tuning(priors, 1 / calibrate.temperature(np.log(fused * priors), labels)))


def answers(material: Material, fitted: Fitted, name: str, chosen: Array) -> Array:
    """A fitted branch's probabilities on the chosen takes, as they enter the fusion."""
    model = fitted.models[name]
    probabilities = softmax(material.logits(model, chosen) / model.temperature)
    if material.rests is not None:
        resting = softmax(material.logits(model, chosen, of_rest=True) / model.temperature)
        probabilities = material.discounted(probabilities, resting, chosen)
    if fitted.tuning:
        return np.where(material.takes.rested[chosen, None], fitted.tuning.apply(probabilities), probabilities)
    return probabilities
