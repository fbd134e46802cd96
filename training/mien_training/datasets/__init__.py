"""This package recognises the layout of each dataset, and reads it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien.errors import MienError
from mien.model.labels import DATASET_TABLE
from mien_training.datasets import ckplus, cremad, facekit, fairface, ferplus, folders, jaffe, london
from mien_training.datasets.rows import Row, Spelling, lend_references
from mien_training.datasets.table import read_table

log = logging.getLogger("mien")


@dataclass
class Datasets:
    """It holds the datasets that the user named. FERPlus is apart, as it may serve only for pretraining."""

    rows: list[Row] = field(default_factory=list)
    credits: list[str] = field(default_factory=list)
    ferplus: Path | None = None
    fairface: Path | None = None
    london: Path | None = None
    facekit: Path | None = None

    @property
    def unlabelled(self) -> Path | None:
        """Return a dataset that has no labels of its own, if one was named."""
        return self.fairface or self.london or self.facekit


def read(paths: Sequence[Path], known_labels: Sequence[str] = (), *, lend: bool = False) -> Datasets:
    """Read the datasets. With `lend`, a subject's neutral rows serve where a row names no neutral reference."""
    found, spell = Datasets(), Spelling(known_labels)
    for path in dict.fromkeys(paths):
        if ferplus.matches(path):
            found.ferplus = path
        elif fairface.matches(path):
            found.fairface = path
        elif london.matches(path):
            found.london = path
        elif facekit.matches(path):
            found.facekit = path
        else:
            rows, credit = _rows(path)
            rows = [replace(row, label=spell(row.label)) for row in rows]
            found.rows += lend_references(rows) if lend else rows
            found.credits.append(credit)
    found.rows = _once_each(found.rows)
    return found


def _rows(path: Path) -> tuple[list[Row], str]:
    if (path / DATASET_TABLE).is_file():
        path /= DATASET_TABLE
    if not path.is_dir():
        return read_table(path), "A table of the user's own."
    for layout in (ckplus, cremad, jaffe):
        if layout.matches(path):
            return layout.rows(path), layout.CREDIT
    return folders.rows(path), "Folders of the user's own."


def _once_each(rows: Sequence[Row]) -> list[Row]:
    """Return the rows without repeats, since a row listed twice could be trained on and then tested on."""
    kept: dict[tuple[Path, Path | None, str], Row] = {}
    for row in rows:
        first = kept.setdefault((row.path, row.neutral, row.label), row)
        if first.subject != row.subject:
            raise MienError(f"{row.place}: {row.path} is also listed under {first.subject!r}; give it one subject")
    if len(kept) < len(rows):
        log.warning("%d rows repeat an earlier one, and count once", len(rows) - len(kept))
    return list(kept.values())
