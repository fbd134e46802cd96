"""This module reads the extended Cohn-Kanade set, whose sequences run from neutral to an expression's peak."""

from pathlib import Path

from mien.errors import MienError
from mien.model.labels import LABELS
from mien_training.datasets.rows import Row

CREDIT = "CK+ (Lucey et al., 2010), which its owners give out for research."
IMAGES, EMOTIONS = "cohn-kanade-images", "Emotion"
CODES = dict(enumerate(LABELS))  # Its numbering is the standard order.


def matches(root: Path) -> bool:
    return (root / IMAGES).is_dir()


def rows(root: Path) -> list[Row]:
    """Return the labelled sequences. The landmark files go unread, since a robot would not have their tracker."""
    found = []
    for file in sorted((root / EMOTIONS).glob("*/*/[!.]*_emotion.txt")):
        try:
            label = CODES[float(file.read_text("utf-8-sig"))]  # type: ignore[index]
        except (ValueError, KeyError) as error:
            raise MienError(f"{file} does not hold a number from 0 to 7; copy it from CK+ again") from error
        sequence = root / IMAGES / file.parent.relative_to(root / EMOTIONS)
        found.append(Row(sequence, label, sequence.parent.name, sequence, place=str(file)))
    if not found:
        raise MienError(f"{root} has no labels under {EMOTIONS}/; unpack CK+'s Emotion_labels.zip beside {IMAGES}/")
    return found
