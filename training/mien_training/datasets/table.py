"""A dataset as a CSV of `path,label,subject[,neutral]`, read as people and spreadsheets save it."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from mien.errors import MienError
from mien.model.labels import DATASET_COLUMNS
from mien_training.datasets.rows import Row

REQUIRED = {"path", "label"}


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
    header, records = _after_header(path, text)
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
        resting = _beside(path, neutral) if neutral else None
        yield Row(_beside(path, media), label, subject, resting, place=f"{path}, line {line}")


def _after_header(path: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header may follow a title, and shows which delimiter the file uses."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            header = [cell.strip().casefold() for cell in cells]
            if set(header) >= REQUIRED:
                if twice := [column for column in DATASET_COLUMNS if header.count(column) > 1]:
                    raise MienError(f"{path} has two columns named {twice[0]}; rename one")
                return header, ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    raise MienError(f"{path} has no header row; start it with: {','.join(DATASET_COLUMNS)}")


def _beside(table: Path, name: str) -> Path:
    return table.parent / name.replace("\\", "/")
