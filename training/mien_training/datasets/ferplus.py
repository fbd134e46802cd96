"""FERPlus in its own layout: 48-pixel faces, each with the votes of ten crowd workers."""

import csv
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from mien.arrays import Array
from mien.capture.images import read_image
from mien.face.crop import Square
from mien.face.landmarks import Mesh
from mien.flow.cpu import CpuFlow
from mien.model.features import Pixels, look
from mien.model.labels import LABELS
from mien_training.examples import Examples

CREDIT = (
    "FERPlus (Barsoum et al., 2016): labels by crowd workers, MIT licence, Microsoft. "
    "Its images came from web search, and their rights were never cleared."
)
COLUMNS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt")
FOLDERS = {"train": "FER2013Train", "validation": "FER2013Valid", "test": "FER2013Test"}
CONTEMPT_HELD_OUT = 6  # one in this many; common copies lack nearly all of the validation set's contempt
ENLARGED = 96
FACE = Square(48, 52, 132)  # the median region of a face, once enlarged


def matches(root: Path) -> bool:
    return (root / FOLDERS["train"] / "label.csv").is_file()


def listing(root: Path, split: str) -> list[tuple[Path, Array]]:
    """The images of a split that are present and show an expression, with their share of votes by label."""
    if split == "test":
        return list(_votes(root / FOLDERS["test"]))
    train = list(_votes(root / FOLDERS["train"]))
    contempt = [path for path, votes in train if LABELS[votes.argmax()] == "contempt"]
    held = set(contempt[::CONTEMPT_HELD_OUT])
    if split == "train":
        return [row for row in train if row[0] not in held]
    return [*_votes(root / FOLDERS["validation"]), *(row for row in train if row[0] in held)]


def examples(root: Path, split: str, feature: Pixels, mesh: Mesh) -> Examples:
    """Aligned as the daemon aligns. Faces that the mesh cannot see are left out, as it would leave them."""
    inputs, targets, flow = [], [], CpuFlow()
    for path, votes in tqdm(listing(root, split), desc=f"FERPlus {split}", disable=None):
        # Enlarging first keeps alignment from blurring what little detail there is.
        image = cv2.resize(read_image(path), (ENLARGED, ENLARGED), interpolation=cv2.INTER_CUBIC)
        for face in mesh.settle(image, [FACE]):
            inputs.append(feature.submit([look(image, face, [feature.view])], [], flow).result()[0])
            targets.append(votes)
    return Examples(np.array(inputs), np.array(targets), np.arange(len(inputs)))


def _votes(folder: Path) -> Iterator[tuple[Path, Array]]:
    order = [COLUMNS.index(label) for label in LABELS]
    with (folder / "label.csv").open(newline="") as file:
        for name, _, *counts in csv.reader(file):
            votes = np.array(counts, np.float32)  # the last two are "unknown" and "not a face"
            if votes.argmax() < len(COLUMNS) and (folder / name).is_file():
                yield folder / name, votes[order] / votes[order].sum()
