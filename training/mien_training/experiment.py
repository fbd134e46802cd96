"""From what the user named to a plan, and each branch's material."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from mien.capture.images import is_still
from mien.errors import MienError
from mien.model.bundle import open_bundle
from mien.model.labels import LABELS, NEUTRAL
from mien.pipeline.options import Options
from mien_training import datasets, faces, plan, recipe, splits
from mien_training.branch_inputs import BranchInputs
from mien_training.datasets import Datasets, facekit, ferplus, london
from mien_training.datasets.rows import Row, labels_of
from mien_training.measure import measure
from mien_training.plan import Plan
from mien_training.recipe import Recipe
from mien_training.samples import Samples

MIRROR_UP_TO = 4000  # rows; more than that need no doubling
MOST_LABELS = 64

log = logging.getLogger("mien")


@dataclass(frozen=True)
class Request:
    datasets: Sequence[Path]
    recipe: str | None  # a built-in one or a file
    base: Path | None  # a bundle to adapt, or `default`
    seed: int | None
    options: Options


@dataclass(frozen=True)
class Experiment:
    """Read and checked, but not yet measured."""

    plan: Plan
    rows: list[Row]
    found: Datasets
    options: Options

    @property
    def recipe(self) -> Recipe | None:
        return self.plan.calibration if isinstance(self.plan.calibration, Recipe) else None


@dataclass(frozen=True)
class Measurements:
    branch_inputs: dict[str, BranchInputs]
    problems: dict[int, str]  # by row
    credits: dict[str, list[str]]  # by branch
    synthetic: dict[
        str, BranchInputs
    ]  # every branch's on the synthetic takes, where the recipe's `keep_neutral` needs it


def prepare(request: Request, *, with_test_rows: bool = False) -> Experiment:
    if request.recipe and request.base:
        raise MienError("--from takes its branches from the bundle; leave out --recipe")
    if request.base:
        return _adapting(request, request.base, with_test_rows)
    chosen = recipe.load(request.recipe or "default")
    chosen = chosen if request.seed is None else msgspec.structs.replace(chosen, seed=request.seed)
    found = datasets.read(request.datasets, lend=any(b.relative or b.rest_discount for b in chosen.branches.values()))
    if not chosen.on_own_data:
        if found.rows and request.recipe in (None, "default") and not (found.ferplus or found.london or found.facekit):
            log.info("the default recipe is for its own three datasets, so this adapts the default bundle instead")
            return _adapting(request, None, with_test_rows)
        return Experiment(plan.from_recipe(chosen, list(LABELS)), _upstream_rows(chosen, found), found, request.options)
    pretrains = bool(found.rows) and any(branch.has_head for branch in chosen.branches.values())
    rows = _own_rows(found, with_ferplus=not pretrains, with_test_rows=with_test_rows)
    if chosen.max_rows and len(spare := [row for row in rows if row.part != "test"]) > chosen.max_rows:
        log.info("taking %d of the %d rows, as the recipe's max_rows says", chosen.max_rows, len(spare))
        rows = splits.at_most(spare, chosen.max_rows, chosen.seed) + [row for row in rows if row.part == "test"]
    if len(labels := _labels(rows)) < 2:
        raise MienError(f"every row is labelled {labels[0]!r}; a classifier needs at least two labels")
    relative = [name for name, branch in chosen.branches.items() if branch.relative]
    if relative and all(is_still(row.path) and not row.neutral for row in rows):
        raise MienError(
            f"{relative[0]} needs a picture of each person at rest, and no row has one; {faces.ADD_REFERENCES}"
        )
    return Experiment(plan.from_recipe(chosen, labels), rows, found, request.options)


def measurements(experiment: Experiment) -> Measurements:
    parts, chosen = experiment.plan.parts, experiment.recipe
    synthetic = [name for name in parts if chosen and chosen.branches[name].data == "synthetic"]
    sources: dict[str, tuple[Samples, list[str]]] = {}
    problems: dict[int, str] = {}
    if real := [name for name in parts if name not in synthetic]:
        columns = {column for name in real for column in parts[name].columns}
        mirror = experiment.plan.standard_labels and len(experiment.rows) <= MIRROR_UP_TO
        samples, problems = measure(experiment.rows, experiment.plan.labels, columns, experiment.options, mirror=mirror)
        credits = experiment.found.credits + [ferplus.CREDIT] * any(row.votes for row in experiment.rows)
        sources |= dict.fromkeys(real, (samples, credits))
        unreferenced = sorted(set(samples.rows[~samples.has_reference].tolist()))
        if all(part.relative for part in parts.values()):
            problems |= {index: str(faces.no_reference(experiment.rows[index])) for index in unreferenced}
        elif unreferenced and any(parts[name].relative for name in real):
            log.info("%d rows have no picture at rest, and serve only the still-image branches", len(unreferenced))
    if chosen and synthetic:
        pairs = _synthesise(experiment, chosen, list(parts) if chosen.keep_neutral else synthetic)
        sources |= dict.fromkeys(synthetic, (pairs, [london.CREDIT, facekit.CREDIT]))
    if chosen and experiment.found.ferplus and experiment.found.rows:
        _pretrain_heads(experiment, chosen, experiment.found.ferplus)
    branch_inputs = {name: BranchInputs.of(part, sources[name][0]) for name, part in parts.items()}
    common = {}
    if chosen and chosen.keep_neutral:
        common = branch_inputs | {name: BranchInputs.of(parts[name], pairs) for name in real}
    used = {name: list(dict.fromkeys([*part.learner.credits, *sources[name][1]])) for name, part in parts.items()}
    return Measurements(branch_inputs, dict(sorted(problems.items())), used, common)


def _adapting(request: Request, base: Path | None, with_test_rows: bool) -> Experiment:
    bundle = open_bundle(base)
    found = datasets.read(request.datasets, bundle.manifest.labels, lend=True)
    rows = _own_rows(found, with_ferplus=True, with_test_rows=with_test_rows)
    if NEUTRAL in bundle.manifest.labels and NEUTRAL not in _labels(rows) and not with_test_rows:
        # What the site's people look like at rest is half of what there is to learn.
        references = {row.neutral: row for row in rows if row.neutral and row.neutral != row.path}
        rows += [replace(row, path=reference, label=NEUTRAL) for reference, row in references.items()]
    if len(labels := _labels(rows)) < 2:
        raise MienError(f"every row is labelled {labels[0]!r}; add the same people at rest, labelled {NEUTRAL}")
    return Experiment(plan.from_bundle(bundle, labels, request.seed or 0), rows, found, request.options)


def _labels(rows: Sequence[Row]) -> list[str]:
    if len(labels := labels_of(rows)) > MOST_LABELS:
        raise MienError(f"there are {len(labels)} different labels, and the limit is {MOST_LABELS}; check that column")
    return labels


def _own_rows(found: Datasets, *, with_ferplus: bool, with_test_rows: bool) -> list[Row]:
    if extra := found.london or found.facekit:
        raise MienError(f"{extra} serves only recipes with synthetic data; leave it out")
    if not (found.ferplus and with_ferplus):
        return found.rows
    if found.rows:
        raise MienError(
            f"this recipe has no network that {found.ferplus} could start off; name it alone, or leave it out"
        )
    return ferplus.training_rows(found.ferplus) + (ferplus.test_rows(found.ferplus) if with_test_rows else [])


def _upstream_rows(chosen: Recipe, found: Datasets) -> list[Row]:
    kinds = {branch.data for branch in chosen.branches.values()}
    needs = {"FERPlus": found.ferplus} if "ferplus" in kinds else {}
    needs |= {"the London set": found.london, "ICT-FaceKit": found.facekit} if "synthetic" in kinds else {}
    if missing := [name for name, folder in needs.items() if not folder]:
        raise MienError(f"the recipe {chosen.name} also needs {' and '.join(missing)}; see docs/training.md")
    if found.rows:
        raise MienError(f"the recipe {chosen.name} has no use for {found.rows[0].place}; train it, then use --from")
    return ferplus.training_rows(found.ferplus) if found.ferplus and "ferplus" in kinds else []


def _pretrain_heads(experiment: Experiment, chosen: Recipe, root: Path) -> None:
    from mien_training.learners.head import HeadLearner

    for name, part in experiment.plan.parts.items():
        if isinstance(part.learner, HeadLearner):
            present = [row for row in ferplus.training_rows(root) if row.path.is_file()]
            rows = splits.at_most(present, part.learner.settings.ferplus_rows, 0)
            log.info("starting the head of %s off on %d of FERPlus's %d pictures", name, len(rows), len(present))
            samples, problems = measure(rows, LABELS, set(part.columns), experiment.options)
            for problem in problems.values():
                log.warning("%s", problem)
            examples = BranchInputs.of(part, samples).examples(np.ones(len(samples.rows), bool))
            part.learner.pretrain(examples, ferplus.CREDIT, chosen.seed)


def _synthesise(experiment: Experiment, chosen: Recipe, names: list[str]) -> Samples:
    from mien_training.synthesis import pairs

    assert experiment.found.london and experiment.found.facekit
    train, validation = (london.people(experiment.found.london, split) for split in ("train", "validation"))
    if len(train) < 2 or not validation:
        raise MienError("the London set has too few people; it needs at least four")
    columns = {column for name in names for column in experiment.plan.parts[name].columns}
    log.info("rendering %d pairs of each of %d people", chosen.pairs_per_person, len(train + validation))
    kit, threads = facekit.load(experiment.found.facekit), experiment.options.threads or 1
    return pairs.samples(kit, train, validation, chosen.pairs_per_person, columns, chosen.seed, threads)
