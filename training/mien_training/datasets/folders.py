"""This module reads a folder for each label, which holds stills and videos directly or in a folder for each person."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from mien.errors import MienError
from mien_training.datasets.rows import Row, listing

SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}

log = logging.getLogger("mien")


def rows(root: Path) -> list[Row]:
    classes = [path for path in listing(root) if path.is_dir()]
    if any(path.name.lower() in SPLITS for path in classes):
        raise MienError(f"{root} is divided into {', '.join(path.name for path in classes)}; name one of those")
    found = []
    for folder in classes:
        if not (entries := listing(folder)):
            raise MienError(f"{folder} is empty; put that label's pictures in it, or remove it")
        for entry in entries:
            subject, paths = (entry.name, listing(entry)) if entry.is_dir() else ("", [entry])
            found += [Row(path, folder.name, subject, place=str(folder)) for path in paths]
    if not found:
        raise MienError(f"{root} is not a dataset; name a CSV, a folder with a folder for each label, CK+ or JAFFE")
    if all(row.subject for row in found):
        return found
    named = [replace(row, subject=row.subject or _first_word(row.path)) for row in found]
    if _are_people(named):
        return named
    log.warning("the names in %s do not say who is who, so each file counts as another person", root)
    return [replace(row, subject=row.subject or str(row.path)) for row in found]


def _first_word(path: Path) -> str:
    return "" if path.stem.isdecimal() else re.split(r"[ _.-]", path.stem)[0]


def _are_people(named: list[Row]) -> bool:
    """Return whether the subjects taken from file names are people.

    People come several to a label, and most show several labels. Words such as `img` or `happy` do not.
    """
    pairs = {(row.subject, row.label) for row in named}
    people, labels = (Counter(column) for column in zip(*pairs, strict=True))
    return "" not in people and min(labels.values()) > 1 and 2 * sum(n > 1 for n in people.values()) >= len(people)
