"""This module finds the face that a dataset row is about, frame by frame."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.capture import recordings
from mien.capture.images import is_still, read_image
from mien.errors import MienError
from mien.face.landmarks import Landmarks
from mien.face.roi import RotatedRoi
from mien.perception.finder import Finder
from mien.runtime import open_runtime
from mien_training.datasets.rows import Row

ENLARGED = 96  # Enlarging a small crop first keeps alignment from blurring what little detail there is.
ADD_REFERENCES = "name such pictures in a `neutral` column, or use a recipe for stills, such as ftms"


class Shot(NamedTuple):
    image: Array
    face: Landmarks


@cache
def shared_finder(runtime: str) -> Finder:
    """Return this process's finder, which is loaded on the first call."""
    cv2.setNumThreads(1)  # Its images are too small to share out.
    return Finder(open_runtime(runtime))


def shots(row: Row, finder: Finder, most: int | None = None) -> Iterator[Shot]:
    """Yield the largest face of each frame that has one, or raise a `MienError` if none has.

    With `most`, only that many frames are read, spread evenly over the clip.
    """
    if row.crop:
        image = read_image(row.path)
        side = max(len(image), ENLARGED)
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_CUBIC)
        yield Shot(
            image, finder.mesh.fit_known(image, RotatedRoi(side * row.crop.x, side * row.crop.y, side * row.crop.side))
        )
    else:
        yield from _shots(row.path, finder, most)


def reference_shot(path: Path, finder: Finder) -> Shot:
    return next(_shots(path, finder))


def mirrored(shot: Shot, finder: Finder) -> Shot:
    """Return the mirror image, measured afresh so that it has landmark noise of its own."""
    image, (x, y, side, angle) = cv2.flip(shot.image, 1), shot.face.region
    return Shot(image, finder.mesh.fit_known(image, RotatedRoi(image.shape[1] - x, y, side, -angle)))


def _shots(path: Path, finder: Finder, most: int | None = None) -> Iterator[Shot]:
    wanted, found = None, False
    if most and not is_still(path):
        wanted = np.linspace(0, sum(1 for _ in recordings.frames(path)) - 1, most).round()
    for index, (image, _) in enumerate(recordings.frames(path)):
        if (wanted is None or index in wanted) and (faces := finder.find(image)):
            found = True
            yield Shot(image, faces[0])
    if not found:
        raise MienError(f"{path} shows no face; check the picture, or remove its row")


def no_reference(row: Row) -> MienError:
    return MienError(f"{row.path} has no picture of its subject at rest, which this model needs; name one as `neutral`")
