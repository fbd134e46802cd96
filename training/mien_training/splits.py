"""This module divides rows between training and testing, and samples between fitting and calibration."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from mien.arrays import Array
from mien.errors import MienError
from mien_training.datasets.rows import Row
from mien_training.samples import Samples

REPEATS = 3
INNER_FOLDS = 4


def by_subject(rows: Sequence[Row], folds: int, seed: int) -> list[Array]:
    """Return a mask of each fold's test rows. No person is in both a fold's test rows and its training rows."""
    if nameless := [row for row in rows if not row.subject]:
        raise MienError(f"{nameless[0].place} names no subject; fill in that column, or use --split halves")
    if (people := len({row.subject for row in rows})) < folds:
        raise MienError(f"{folds} folds by subject need {folds} subjects, and there are {people}; add more people")
    for label, members in _groups(rows, lambda row: row.label).items():
        if len({rows[index].subject for index in members}) < 2:
            raise MienError(f"only one subject shows {label}, so no fold can both learn and test it; add more people")
    return _folds(np.array([row.label for row in rows]), np.array([row.subject for row in rows]), folds, seed)


def within_subject(rows: Sequence[Row], seed: int) -> list[Array]:
    """Return a mask of each repeat's test rows.

    One row of each person and label trains, and it differs between repeats where there are enough.
    """
    groups = _groups(rows, lambda row: (row.subject, row.label)).values()
    if not all(row.subject for row in rows) or len(groups) == len(rows):
        raise MienError("--split within-subject needs named subjects who show a label more than once; use --folds")
    random = np.random.default_rng(seed)
    orders = [random.permutation(members).tolist() for members in groups]
    return [_all_but(len(rows), (order[repeat % len(order)] for order in orders)) for repeat in range(REPEATS)]


def halves(rows: Sequence[Row], seed: int) -> list[Array]:
    """Return a mask of each repeat's test rows. Half of each label's rows train, whoever they show."""
    groups, random = _groups(rows, lambda row: row.label).values(), np.random.default_rng(seed)
    return [
        _all_but(len(rows), (index for members in groups for index in random.permutation(members)[::2].tolist()))
        for _ in range(REPEATS)
    ]


def at_most(rows: Sequence[Row], count: int, seed: int) -> list[Row]:
    """Return a random subset in its original order, thinning the commonest labels first."""
    random, ranks = np.random.default_rng(seed), np.zeros(len(rows))
    for members in _groups(rows, lambda row: row.label).values():
        ranks[members] = random.permutation(len(members)) / np.sqrt(len(members))
    return [rows[index] for index in np.sort(np.argsort(ranks, kind="stable")[:count]).tolist()]


def inner(samples: Samples, usable: Sequence[Array], seed: int) -> list[Array]:
    """Return a mask of the samples that each inner fold holds out.

    Each fold leaves every branch some of every label among its `usable` samples.
    People are kept apart where there are enough of them; failing that, rows; failing that, stretches of a clip.
    """
    among, labels = np.flatnonzero(np.any(usable, axis=0)), samples.labels
    for groups in (
        samples.subjects,
        samples.rows,
        samples.rows + np.floor(samples.moments * INNER_FOLDS) / INNER_FOLDS,
    ):
        units = np.unique(groups[among], return_inverse=True)[1]
        if units.max() > 0:
            folds = _folds(labels[among], units, min(INNER_FOLDS, units.max() + 1), seed)
            held = [~_all_but(len(labels), among[fold]) for fold in folds]
            if all(set(labels[mask & ~out]) == set(labels[mask]) for mask in usable for out in held):
                return held
    raise MienError("the examples are too few to hold some of each label out; add more of the rarest")


def _folds(labels: Array, groups: Array, count: int, seed: int) -> list[Array]:
    if np.unique(labels, return_counts=True)[1].max() < count:
        raise MienError(f"no label has the {count} examples that {count} folds need; add more")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # It warns that a rare label is not in every fold.
        splits = list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(labels, labels, groups))
    return [_all_but(len(labels), train) for train, test in splits if len(test)]


def _groups(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        groups[key(row)].append(index)
    return groups


def _all_but(count: int, indices: Iterable[int]) -> Array:
    mask = np.ones(count, bool)
    mask[list(indices)] = False
    return mask
