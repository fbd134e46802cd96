"""This module reads FERPlus, whose 48-pixel faces each have the votes of ten crowd workers."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mien.errors import MienError
from mien.face.roi import RotatedRoi
from mien.model.labels import LABELS
from mien_training.datasets.rows import Part, Row

CREDIT = (
    "FERPlus (Barsoum et al., 2016): labels by crowd workers, MIT licence, Microsoft. "
    "Its images came from web search, and their rights were never cleared."
)
COLUMNS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt")
FOLDERS: dict[Part, str] = {"train": "FER2013Train", "validation": "FER2013Valid", "test": "FER2013Test"}
FACE = RotatedRoi(0.5, 52 / 96, 1.375)  # This is the median region of its faces, in shares of a picture's side.
CONTEMPT_HELD_OUT = 6  # One in this many is held out, since common copies lack nearly all validation contempt.


def matches(root: Path) -> bool:
    return any((root / folder / "label.csv").is_file() for folder in FOLDERS.values())


def training_rows(root: Path) -> list[Row]:
    """Return the rows of the training and validation parts."""
    train = list(_rows(root, "train"))
    contempt = [row.path for row in train if row.label == "contempt" and row.path.is_file()]
    held = set(contempt[::CONTEMPT_HELD_OUT])
    return [
        *(replace(row, part="validation") if row.path in held else row for row in train),
        *_rows(root, "validation"),
    ]


def test_rows(root: Path) -> list[Row]:
    return list(_rows(root, "test"))


def _rows(root: Path, part: Part) -> Iterator[Row]:
    """Yield a part's rows, each labelled with the expression that has most votes.

    Only the test part keeps pictures whose commonest vote was "unknown" or "not a face".
    """
    table = root / FOLDERS[part] / "label.csv"
    with table.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        for line, cells in enumerate(csv.reader(file), 1):
            if not any(cells):
                continue
            try:
                *counts, unknown, not_a_face = map(int, cells[2:])
                votes = dict(zip(COLUMNS, counts, strict=True))
            except ValueError as error:
                raise MienError(
                    f"{table}, line {line}: not a name, a box and ten counts; write it again with FERPlus's script"
                ) from error
            if sum(counts) and (part == "test" or max(counts) >= max(unknown, not_a_face)):
                shares = {label: votes[label] / sum(counts) for label in LABELS}
                label, path = max(shares, key=shares.__getitem__), table.with_name(cells[0])
                yield Row(path, label, cells[0], votes=shares, part=part, crop=FACE, place=f"{table}, line {line}")
