"""This module tells a misspelt column of a dataset's CSV from an extra one, such as `age`."""

import difflib
import re
from collections.abc import Collection

from mien.model.labels import DATASET_COLUMNS

# These words say what form a value has, and not what it means: `subject_id` is still the subject.
FORMS = "(?:id|no|num|number|code|name|file|path|img|image|picture|photo|frame|video|clip)s?"
LEAST_LIKENESS = 0.8  # `lable` reaches it, and `level` and `object` do not.
MOST_EXTRA_LETTERS = 2  # `subjects` is a slip, and `subject_age` is something else.


def meant_by(column: str, header: Collection[str]) -> str | None:
    """Return the known column that this one is, or is close to. All names are in lower case."""
    if column in DATASET_COLUMNS:
        return column
    letters = "".join(filter(str.isalpha, column))
    for known in sorted(DATASET_COLUMNS, key=lambda name: name == "path"):  # `neutral_path` means `neutral`.
        forms = rf"(?:{FORMS})*"
        if re.fullmatch(rf"{forms}(?:{known}s?|{known[:4]}){forms}", letters) or _misspelt(letters, known):
            return known
        # `my_neutral` stands in for a missing column, but `subject_sex` only describes the subject.
        if known in letters and known not in header and known != "subject":
            return known
    return None


def _misspelt(letters: str, known: str) -> bool:
    word = re.sub(rf"(?:{FORMS})+$", "", letters) or letters
    likeness = difflib.SequenceMatcher(None, word, known).ratio()
    return likeness >= LEAST_LIKENESS and len(word) - len(known) <= MOST_EXTRA_LETTERS
