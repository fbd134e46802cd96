"""This module reads JAFFE, which is one folder of stills named like KA.AN1.39.tiff."""

import re
from pathlib import Path

from mien.capture.images import is_still
from mien.errors import MienError
from mien_training.datasets.rows import Row, lend_references, listing

CREDIT = "JAFFE (Lyons, Kamachi and Gyoba), which its owners give out for research."
CODES = {
    "AN": "anger",
    "DI": "disgust",
    "FE": "fear",
    "HA": "happiness",
    "NE": "neutral",
    "SA": "sadness",
    "SU": "surprise",
}
NAME = re.compile(rf"(\w+)\.({'|'.join(CODES)})\d+\.\d+", re.IGNORECASE)


def matches(root: Path) -> bool:
    return any(NAME.fullmatch(path.stem) for path in root.iterdir())


def rows(root: Path) -> list[Row]:
    found = []
    for path in filter(is_still, listing(root)):
        if not (name := NAME.fullmatch(path.stem)):
            raise MienError(f"{path} is not named as JAFFE's pictures are (KA.AN1.39.tiff); rename or move it")
        found.append(Row(path, CODES[name[2].upper()], name[1].upper(), place=str(path)))
    return lend_references(found)
