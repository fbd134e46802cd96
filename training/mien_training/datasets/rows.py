"""Every dataset is read into rows, whatever its layout."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mien.face.roi import RotatedRoi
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
    path: Path  # It is a still, a video or a folder of frames.
    label: str
    subject: str  # It is empty if the person is unknown.
    neutral: Path | None = None  # This is the neutral reference. Of a clip, the first frame serves.
    votes: dict[str, float] | None = None  # It holds each label's share, where several people labelled the row.
    part: Part | None = None  # It is set where the dataset has a split of its own.
    crop: RotatedRoi | None = None  # The face is known to be here, in shares of a square picture's side.
    talking: bool = False  # It is a clip of speech that shows its label throughout. `neutral` is then calm speech.
    unasked: tuple[str, ...] = ()  # Its raters could not give these labels, so it is no evidence against them.
    groups: dict[str, str] = field(default_factory=dict, compare=False)  # Scores are grouped by these, such as age.
    place: str = field(default="", compare=False)  # Errors name this as where the row is listed.

    @property
    def shares(self) -> dict[str, float]:
        """Return the target to learn. It is empty for a picture that has no label."""
        return {self.label: 1.0} if self.votes is None else self.votes


class Spelling:
    """It gives each label one spelling: the model's own, a standard one, or else the first that was seen."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._labels = SYNONYMS | {label.casefold(): label for label in (*LABELS, *known)}

    def __call__(self, word: str) -> str:
        return self._labels.setdefault(word.casefold(), word)


def labels_of(rows: Iterable[Row]) -> list[str]:
    """Return the rows' labels, with the standard ones first and in their usual order."""
    found = {row.label for row in rows}
    return [label for label in LABELS if label in found] + sorted(found - set(LABELS))


def lend_references(rows: Sequence[Row]) -> list[Row]:
    """Give a row that names no neutral reference one of its subject's neutral rows, but never itself."""
    references = defaultdict(list)
    for row in rows:
        if row.subject and row.label == NEUTRAL and row.path.exists():
            references[row.subject].append(row.path)
    return [
        replace(row, neutral=row.neutral or next((path for path in references[row.subject] if path != row.path), None))
        for row in rows
    ]


def listing(folder: Path) -> list[Path]:
    """Return a folder's sorted entries, without hidden files and those that file managers leave behind."""
    litter = ("thumbs.db", "desktop.ini", "__macosx")
    return sorted(path for path in folder.iterdir() if not (path.name[0] == "." or path.name.lower() in litter))
