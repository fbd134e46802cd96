"""Scoring a bundle on labelled rows, through the same pipeline that serves robots."""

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
from mien.model.scorer import Reading
from mien.pipeline.pipeline import Pipeline
from mien_training import datasets, faces
from mien_training.datasets import ferplus
from mien_training.datasets.rows import Row
from mien_training.evaluation.scores import Outcome, Scores


def evaluate(pipeline: Pipeline, paths: Sequence[Path]) -> Scores:
    manifest = pipeline.bundle.manifest
    rows = _rows(pipeline, paths)
    pipeline.load()

    @lru_cache(maxsize=64)
    def resting(path: Path) -> Reading:
        return _read(pipeline, faces.resting_shot(path, pipeline.finder), None)

    weights = {name: np.array(branch.weights) for name, branch in manifest.branches.items()}
    outcomes, problems = [], []
    for row in tqdm(rows, "scoring", unit="row", leave=False, disable=None):
        try:
            frames = list(_answers(pipeline, row, resting))
        except MienError as error:
            outcomes.append(Outcome(row.label))
            problems.append(str(error))
        else:
            answers = {name: np.array([frame[name] for frame in frames]) for name in frames[0]}
            outcomes.append(Outcome(row.label, answers, weights))
    if len(problems) == len(rows):
        raise MienError(f"no row could be read (a CSV's paths are relative to it); the first: {problems[0]}")
    return Scores(f"the bundle {manifest.name} as it is", manifest.labels, manifest.fusion, outcomes, problems)


def _rows(pipeline: Pipeline, paths: Sequence[Path]) -> list[Row]:
    labels = pipeline.bundle.manifest.labels
    found = datasets.read(paths, labels, lend=pipeline.bundle.needs_rest)
    if extra := found.london or found.facekit:
        raise MienError(f"{extra} has no labels to score; name a CSV, a folder for each label, CK+, JAFFE or FERPlus")
    rows = found.rows + (ferplus.test_rows(found.ferplus) if found.ferplus else [])
    for row in rows:
        if row.label not in labels and row.label not in LABELS:
            raise MienError(f"{row.place}: the label {row.label!r} is not the model's; use one of {', '.join(labels)}")
    if not rows:
        raise MienError(f"{paths[0]} lists no test picture; copy its label.csv again")
    return rows


def _read(pipeline: Pipeline, shot: faces.Shot, rest: Reading | None) -> Reading:
    return pipeline.read(shot.image, [shot.face], [rest])[0]


def _answers(pipeline: Pipeline, row: Row, resting: Callable[[Path], Reading]) -> Iterator[dict[str, Array]]:
    """Each voting frame's probabilities, by branch. A first frame that serves as the clip's rest has no vote."""
    rest, source = None, row.neutral or (None if is_still(row.path) else row.path)
    if source and (row.neutral or pipeline.bundle.needs_rest or resting(source).at_rest):
        rest = resting(source)
    shots = faces.shots(row, pipeline.finder)
    first = next(shots)
    if pipeline.bundle.needs_rest and not rest:
        raise faces.no_rest(row)
    if rest and source == row.path:
        first = next(shots, first)
    for shot in chain([first], shots):
        branches = _read(pipeline, shot, rest).branches
        yield {name: pipeline.scorer.discounted(name, answer, rest) for name, answer in branches.items()}
