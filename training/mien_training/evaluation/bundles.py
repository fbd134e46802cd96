"""This module scores a bundle on labelled rows with the daemon's scorer, but with no tracking and no policy."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mien.arrays import Array
from mien.capture.images import is_still
from mien.errors import MienError
from mien.model.labels import LABELS
from mien.perception.scorer import Prediction
from mien.pipeline.models import Models
from mien_training import datasets, faces
from mien_training.datasets import ferplus
from mien_training.datasets.rows import Row
from mien_training.evaluation.scores import Outcome, Scores


def evaluate(models: Models, rows: Sequence[Row]) -> Scores:
    manifest = models.bundle.manifest
    models.load()

    @lru_cache(maxsize=64)
    def reference_of(path: Path) -> Prediction:
        return _predict(models, faces.reference_shot(path, models.finder), None)

    weights = {name: np.array(branch.weights) for name, branch in manifest.branches.items()}
    outcomes, problems = [], []
    for row in tqdm(rows, "scoring", unit="row", leave=False, disable=None):
        try:
            frames = list(_answers(models, row, reference_of))
        except MienError as error:
            outcomes.append(Outcome(row.label))
            problems.append(str(error))
        else:
            answers = {name: np.array([frame[name] for frame in frames]) for name in frames[0]}
            outcomes.append(Outcome(row.label, answers, weights))
    if len(problems) == len(rows):
        raise MienError(f"no row could be read (a CSV's paths are relative to it); the first: {problems[0]}")
    return Scores(f"the bundle {manifest.name} as it is", manifest.labels, manifest.fusion, outcomes, problems)


def rows_to_score(models: Models, paths: Sequence[Path]) -> list[Row]:
    """Return every row of the datasets, or the test part of those that have one."""
    labels = models.bundle.manifest.labels
    found = datasets.read(paths, labels, lend=models.bundle.needs_reference)
    if extra := found.unlabelled:
        raise MienError(f"{extra} has no labels to score; name a CSV, a folder for each label, CK+, JAFFE or FERPlus")
    rows = [row for row in found.rows if row.part in (None, "test")] + (
        ferplus.test_rows(found.ferplus) if found.ferplus else []
    )
    for row in rows:
        if row.label not in labels and row.label not in LABELS:
            raise MienError(f"{row.place}: the label {row.label!r} is not the model's; use one of {', '.join(labels)}")
    if not rows:
        raise MienError(f"{paths[0]} lists no test picture; copy all of it again")
    return rows


def _predict(models: Models, shot: faces.Shot, reference: Prediction | None) -> Prediction:
    return models.scorer.predict(shot.image, [shot.face], [reference])[0]


def _answers(models: Models, row: Row, reference_of: Callable[[Path], Prediction]) -> Iterator[dict[str, Array]]:
    """Yield each voting frame's probabilities, by branch. A first frame that is the neutral reference has no vote."""
    reference, source = None, row.neutral or (None if is_still(row.path) else row.path)
    if source and (row.neutral or models.bundle.needs_reference or reference_of(source).looks_neutral):
        reference = reference_of(source)
    shots = faces.shots(row, models.finder)
    first = next(shots)
    if models.bundle.needs_reference and not reference:
        raise faces.no_reference(row)
    if reference and source == row.path:
        first = next(shots, first)
    for shot in chain([first], shots):
        branches = _predict(models, shot, reference).branches
        yield {name: models.scorer.adjusted(name, answer, reference) for name, answer in branches.items()}
