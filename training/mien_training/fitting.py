"""Fitting every branch of a plan, and then what joins them, on answers to examples that the branch had not seen."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mien.arrays import Array
from mien.errors import MienError
from mien.model.fusion import Tuning, fuse, softmax
from mien.model.labels import NEUTRAL
from mien.model.manifest import Gate
from mien_calibration import probabilities as calibrate
from mien_training import faces, splits, workers
from mien_training.branch_inputs import BranchInputs
from mien_training.learners.contract import Examples, Learner, Model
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


def fit(plan: Plan, branch_inputs: dict[str, BranchInputs], threads: int, among: Array | None = None) -> Fitted:
    """Nothing here looks at a take outside `among`."""
    usable = {name: m.able & m.samples.learn & (True if among is None else among) for name, m in branch_inputs.items()}
    if isinstance(plan.calibration, Inherited):
        for name, branch in branch_inputs.items():
            _require_examples(plan, name, branch, usable[name], first=plan.calibration.known_labels)
        models = {name: m.part.learner.fit(m.examples(usable[name]), plan.seed) for name, m in branch_inputs.items()}
        return Fitted(models, plan.calibration.weights, plan.calibration.gate, {}, plan.calibration.tuning)
    for name, branch in branch_inputs.items():
        _require_examples(plan, name, branch, usable[name])
        if len(set(branch.samples.subjects[usable[name]])) < LEAST_SUBJECTS:
            raise MienError(f"{name} has one subject to learn from; add more people, or adapt a model with --from")
    models, unseen = {}, {}
    for name, branch in branch_inputs.items():
        samples = branch.samples
        if samples.validation is None:
            peers = [usable[other] for other in branch_inputs if branch_inputs[other].samples is samples]
            held = splits.inner(samples, peers, plan.seed)
        else:
            held = [samples.validation]
            _require_examples(plan, name, branch, usable[name] & ~samples.validation)
        log.info("training %s on %d rows", name, len(set(samples.rows[usable[name]])))
        models[name], unseen[name] = _fit_branch(name, branch, usable[name], held, plan.seed, threads)
    labels = {name: branch_inputs[name].samples.labels[answers.known] for name, answers in unseen.items()}
    accuracy = {
        name: float((a.discounted[a.known].argmax(axis=1) == labels[name]).mean()) for name, a in unseen.items()
    }
    gate = None
    if gate_owner := _gate_branch(plan, plan.calibration, accuracy):
        neutral = plan.labels.index(NEUTRAL)
        looks_neutral = unseen[gate_owner].plain[unseen[gate_owner].known, neutral]
        fitted = calibrate.rest_threshold(looks_neutral, labels[gate_owner] == neutral)
        gate = Gate(gate_owner, plan.calibration.rest_above or fitted)
    return Fitted(models, _weights(plan.calibration, branch_inputs, unseen), gate, accuracy)


def _require_examples(plan: Plan, name: str, branch: BranchInputs, usable: Array, first: int = 0) -> None:
    """Of each label from the `first` on."""
    counts = np.bincount(branch.samples.labels[usable & branch.samples.original], minlength=len(plan.labels))
    kind = " with a picture of the same person at rest" if branch.part.relative else ""
    if not counts.any():
        raise MienError(f"{name} has no example{kind}; {faces.ADD_REFERENCES if kind else 'add some'}")
    for label, count in list(zip(plan.labels, counts, strict=True))[first:]:
        if count < LEAST_EXAMPLES:
            raise MienError(
                f"{name} has {count} of the {LEAST_EXAMPLES} examples of {label!r}{kind} that it needs to learn from; "
                "add more, check the spelling, or remove that label's rows"
            )


def _fit_one(learner: Learner, examples: Examples, seed: int) -> Model:
    return learner.fit(examples, seed)


def _fit_branch(
    name: str, branch: BranchInputs, usable: Array, held: list[Array], seed: int, threads: int
) -> tuple[Model, _Unseen]:
    """With several inner folds, the final model learns from all of them. With one, it is that fold's."""
    masks = [usable & ~out for out in held] + [usable] * (len(held) > 1)
    jobs = ((branch.part.learner, branch.examples(mask), seed) for mask in masks)
    models: Iterator[Model] = workers.run(_fit_one, jobs, len(masks), threads, name)
    logits, resting = np.zeros((2, *branch.samples.targets.shape))
    for out, model in zip([*held, None], models, strict=False):
        if out is not None:
            logits[usable & out] = branch.logits(model, usable & out)
            if branch.references is not None:
                resting[usable & out] = branch.logits(model, usable & out, of_reference=True)
    known = usable & np.any(held, axis=0)
    if not known.any():
        raise MienError(f"{name} has no validation example that could be read; use the whole dataset")
    model.temperature = calibrate.temperature(logits[known], branch.samples.labels[known])
    plain, at_rest = softmax(logits / model.temperature), softmax(resting / model.temperature)
    return model, _Unseen(known, plain, branch.adjusted(plain, at_rest, np.ones_like(known), None))


def _weights(recipe: Recipe, branch_inputs: dict[str, BranchInputs], unseen: dict[str, _Unseen]) -> dict[str, Array]:
    trust = {name: branch.trust for name, branch in recipe.branches.items()}
    if recipe.weights == "fitted":
        shared = np.all([answers.known for answers in unseen.values()], axis=0)
        labels = next(iter(branch_inputs.values())).samples.labels[shared]
        return calibrate.fitted_weights(
            {n: a.discounted[shared] for n, a in unseen.items()}, labels, recipe.fusion, trust
        )
    recalls = {
        n: calibrate.recall(a.discounted[a.known], branch_inputs[n].samples.labels[a.known]) for n, a in unseen.items()
    }
    return calibrate.fusion_weights(recalls, trust)


def _gate_branch(plan: Plan, recipe: Recipe, accuracy: dict[str, float]) -> str | None:
    """The default bundle's gate has seen far more faces, but it would call some labels of the user's own neutral."""
    if NEUTRAL not in plan.labels:
        return None
    stills = [name for name, part in plan.parts.items() if not part.relative and not plan.standard_labels]
    return recipe.gate or max(stills, key=accuracy.__getitem__, default=None)


def tuned(plan: Plan, fitted: Fitted, branch_inputs: dict[str, BranchInputs], keep_neutral: float) -> Fitted:
    """Calibrate the fusion as a whole, on validation takes that every branch answers."""
    samples, neutral = next(iter(branch_inputs.values())).samples, plan.labels.index(NEUTRAL)
    assert samples.validation is not None
    given = [answers(branch_inputs[name], fitted, name, samples.validation) for name in fitted.weights]
    fused, labels = fuse(given, list(fitted.weights.values()), plan.fusion), samples.labels[samples.validation]
    odds = calibrate.neutral_odds(fused[labels == neutral], neutral, keep_neutral)
    priors = [odds if label == NEUTRAL else 1.0 for label in plan.labels]
    return replace(fitted, tuning=Tuning(priors, 1 / calibrate.temperature(np.log(fused * priors), labels)))


def answers(branch: BranchInputs, fitted: Fitted, name: str, chosen: Array) -> Array:
    """A fitted branch's probabilities on the chosen takes, as they enter the fusion."""
    model, at_rest = fitted.models[name], None
    probabilities = softmax(branch.logits(model, chosen) / model.temperature)
    if branch.references is not None:
        at_rest = softmax(branch.logits(model, chosen, of_reference=True) / model.temperature)
    return branch.adjusted(probabilities, at_rest, chosen, fitted.tuning)
