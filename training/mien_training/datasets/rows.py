"""What every layout is read into."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mien.model.labels import LABELS, NEUTRAL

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
Part = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Row:
    path: Path  # a still, a video or a folder of frames
    label: str
    subject: str  # empty if unknown
    neutral: Path | None = None  # the same person at rest; of a clip, its first frame
    votes: dict[str, float] | None = None  # each label's share, where several people labelled it
    part: Part | None = None  # where the dataset has a split of its own
    cropped: bool = False  # the picture is known to be one face, and nothing else
    place: str = field(default="", compare=False)  # where it is listed, for errors


class Spelling:
    """Gives each label one spelling: the model's own, a standard one, or else the first that was seen."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._labels = SYNONYMS | {label.casefold(): label for label in (*LABELS, *known)}

    def __call__(self, word: str) -> str:
        return self._labels.setdefault(word.casefold(), word)


def labels_of(rows: Iterable[Row]) -> list[str]:
    """The standard ones first, in their usual order."""
    found = {row.label for row in rows}
    return [label for label in LABELS if label in found] + sorted(found - set(LABELS))


def lend_references(rows: Sequence[Row]) -> list[Row]:
    """Give a row that names no resting picture one of its subject's neutral rows, but never itself."""
    references = defaultdict(list)
    for row in rows:
        if row.subject and row.label == NEUTRAL and row.path.exists():
            references[row.subject].append(row.path)
    return [
        replace(row, neutral=row.neutral or next((path for path in references[row.subject] if path != row.path), None))
        for row in rows
    ]


def listing(folder: Path) -> list[Path]:
    """Without what file managers leave behind."""
    litter = ("thumbs.db", "desktop.ini", "__macosx")
    return sorted(path for path in folder.iterdir() if not (path.name[0] == "." or path.name.lower() in litter))
