"""A dataset as a CSV of `path,label,subject[,neutral]`, read as people and spreadsheets save it."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mien.errors import MienError

COLUMNS = ("path", "label", "subject", "neutral")
REQUIRED = {"path", "label"}
SYNONYMS = {
    "angry": "anger",
    "contemptuous": "contempt",
    "disgusted": "disgust",
    "afraid": "fear",
    "fearful": "fear",
    "scared": "fear",
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
}


@dataclass(frozen=True)
class Row:
    path: Path
    label: str
    subject: str
    neutral: Path | None


def read_table(path: Path, labels: Sequence[str]) -> list[Row]:
    try:
        rows = list(_rows(path, path.read_text("utf-8-sig"), labels))
    except OSError as error:
        raise MienError(
            f"cannot read {path} ({error.strerror}); name a CSV file with path and label columns"
        ) from error
    except (UnicodeError, csv.Error) as error:
        raise MienError(f"{path} is not a CSV in UTF-8 ({error}); save it as 'CSV UTF-8'") from error
    if not rows:
        raise MienError(f"{path} has a header but no rows; add one for each image or clip")
    return rows


def _rows(path: Path, text: str, labels: Sequence[str]) -> Iterator[Row]:
    spellings = {word: label for word, label in SYNONYMS.items() if label in labels}
    spellings |= {label.casefold(): label for label in labels}
    header, records = _after_header(path, text)
    for line, cells in records:
        if not any(cells) or [cell.casefold() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise MienError(f"{path}, line {line}: more cells than the header has; put the path in double quotes")
        named = dict(zip(header, cells, strict=False))
        media, label, subject, neutral = (named.get(column, "") for column in COLUMNS)
        if not media:
            raise MienError(f"{path}, line {line}: the path is empty; fill it in or remove the row")
        if label.casefold() not in spellings:
            raise MienError(
                f"{path}, line {line}: the label {label!r} is not the model's; use one of {', '.join(labels)}"
            )
        resting = _beside(path, neutral) if neutral else None
        yield Row(_beside(path, media), spellings[label.casefold()], subject, resting)


def _after_header(path: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header may follow a title, and shows which delimiter the file uses."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            header = [cell.strip().casefold() for cell in cells]
            if set(header) >= REQUIRED:
                if twice := [column for column in COLUMNS if header.count(column) > 1]:
                    raise MienError(f"{path} has two columns named {twice[0]}; rename one")
                return header, ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    raise MienError(f"{path} has no header row; start it with: {','.join(COLUMNS)}")


def _beside(table: Path, name: str) -> Path:
    return table.parent / name.replace("\\", "/")
