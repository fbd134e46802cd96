"""This module reads a CSV of `path,label,subject[,neutral]`, as people and spreadsheets save it."""

import csv
import io
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from mien.errors import MienError
from mien.model.labels import DATASET_COLUMNS
from mien_training.datasets.columns import meant_by
from mien_training.datasets.rows import Row

REQUIRED = {"path", "label"}
Record = tuple[int, list[str]]  # It holds a line's number and its cells.

log = logging.getLogger("mien")


def read_table(path: Path) -> list[Row]:
    try:
        rows = list(_rows(path, path.read_text("utf-8-sig")))
    except OSError as error:
        raise MienError(f"cannot read {path} ({error.strerror}); name a CSV or a dataset's folder") from error
    except (UnicodeError, csv.Error) as error:
        raise MienError(f"{path} is not a CSV in UTF-8 ({error}); save it as 'CSV UTF-8'") from error
    if not rows:
        raise MienError(f"{path} has a header but no rows; add one for each image or clip")
    return rows


def _rows(path: Path, text: str) -> Iterator[Row]:
    found = _after_header(text, set) or _after_header(text, lambda names: {meant_by(name, names) for name in names})
    if not found:
        raise MienError(f"{path} has no header row; start it with: {','.join(DATASET_COLUMNS)}")
    titles, records = found
    header = [title.casefold() for title in titles]
    _check_columns(path, titles, header)
    for line, cells in records:
        if not any(cells) or [cell.casefold() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise MienError(f"{path}, line {line}: more cells than the header has; put the path in double quotes")
        named = dict(zip(header, cells, strict=False))
        media, label, subject, neutral = (named.get(column, "") for column in DATASET_COLUMNS)
        if not (media and label):
            raise MienError(
                f"{path}, line {line}: the {'label' if media else 'path'} is empty; fill it in or remove the row"
            )
        reference = _beside(path, neutral) if neutral else None
        groups = {column: cell for column, cell in named.items() if column and cell and column not in DATASET_COLUMNS}
        yield Row(_beside(path, media), label, subject, reference, groups=groups, place=f"{path}, line {line}")
    if unused := _unused_columns(titles, records):
        log.warning(
            "%s: mien does not know these columns, and only groups live scores by them: %s", path, ", ".join(unused)
        )


def _after_header(text: str, meanings: Callable[[list[str]], set[str | None]]) -> tuple[list[str], list[Record]] | None:
    """Find the first row whose cells mean the required columns. It may follow a title, and shows the delimiter."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            if meanings([cell.strip().casefold() for cell in cells]) >= REQUIRED:
                records = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
                return [cell.strip() for cell in cells], records
    return None


def _check_columns(path: Path, titles: list[str], header: list[str]) -> None:
    """Raise a `MienError` if a known column is repeated or misspelt.

    `titles` are the header's cells as they were typed, and `header` is the same in lower case.
    """
    if twice := [column for column in DATASET_COLUMNS if header.count(column) > 1]:
        raise MienError(f"{path} has two columns named {twice[0]}; rename one")
    for title, column in zip(titles, header, strict=True):
        if (known := meant_by(column, header)) not in (None, column):
            remedy = "remove it" if known in header else f"rename it to {known!r}"
            raise MienError(
                f"{path} has a column {title!r}, which is close to {known!r}; {remedy}, or give it an unrelated name"
            )


def _unused_columns(titles: list[str], records: list[Record]) -> list[str]:
    """Name each unknown column once. One without a title goes by its place, and counts only if it holds something."""
    filled = {at for _, cells in records for at, cell in enumerate(cells) if cell}
    names = [
        repr(title) if title else f"number {at + 1}"
        for at, title in enumerate(titles)
        if title.casefold() not in DATASET_COLUMNS and (title or at in filled)
    ]
    return list(dict.fromkeys(names))


def _beside(table: Path, name: str) -> Path:
    return table.parent / name.replace("\\", "/")
