"""This module reads ICT-FaceKit, which is a 3-D head and its expression shapes."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.arrays import Array

CREDIT = "ICT-FaceKit (USC Institute for Creative Technologies), MIT licence."
FOLDER = "FaceXModel"
FACE_VERTICES = 6706  # The later vertices are the skull, teeth and eyeballs.


@dataclass(frozen=True)
class FaceKit:
    """All lengths are in centimetres, along the image's axes: x right, y down and z away."""

    vertices: Array  # They are (n, 3), and show the neutral face.
    shapes: dict[str, Array]  # Each is (n, 3) offsets at full strength.
    identities: Array  # They are (modes, n, 3) offsets of one standard deviation.
    landmarks: Array  # They index the vertices of the 68 points.


def matches(root: Path) -> bool:
    return (root / FOLDER / "generic_neutral_mesh.obj").is_file()


def load(root: Path) -> FaceKit:
    folder = root / FOLDER
    index = json.loads((folder / "vertex_indices.json").read_bytes())
    neutral = _vertices(folder / "generic_neutral_mesh.obj")
    names = [*index["expressions"], "cheekRaiser_L", "cheekRaiser_R"]
    shapes = {name: _vertices(folder / f"{name}.obj") - neutral for name in names}
    identities = np.array([_vertices(path) - neutral for path in sorted(folder.glob("identity*.obj"))])
    return FaceKit(neutral, shapes, identities, np.array(index["idx_to_landmark_verts"]))


def _vertices(path: Path) -> Array:
    with path.open() as file:
        lines = (line for line in file if line.startswith("v "))
        return np.loadtxt(lines, usecols=(1, 2, 3), max_rows=FACE_VERTICES) * (1, -1, -1)
