"""This module pairs a talking clip's frames with the same person's calm face, as varied cameras would see both."""

import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.capture import recordings
from mien.errors import MienError
from mien.face.crop import cut
from mien.perception.finder import Finder
from mien.perception.mesh import Mesh
from mien.runtime import open_runtime
from mien_training.datasets.rows import Row
from mien_training.faces import Shot
from mien_training.synthesis.camera import FACE_SHARE, Camera

FRAMES = 16  # This many are taken from a clip, evenly spaced.
CAMERAS = 2  # Each takes a quarter of the frames. The other half stay as they were filmed.
PORTRAIT_PX = 288


def pairs(row: Row, finder: Finder, runtime: str) -> Iterator[tuple[Shot, Shot | None]]:
    """Yield each frame with its neutral reference, or with None where the row names no calm clip."""
    random, mesh = np.random.default_rng(zlib.crc32(row.path.name.encode())), _tracking_mesh(runtime)
    shots = _followed(row.path, finder, mesh)
    references = _lips_closed(row.neutral, finder, mesh) if row.neutral else []

    def any_reference() -> Shot | None:
        return references[random.integers(len(references))] if references else None

    for shot in shots[::2]:
        yield shot, any_reference()
    for turn in range(CAMERAS):
        camera, reference = Camera.sample(random), any_reference()
        filmed_reference = reference and camera.film(_portrait(reference), mesh, random)
        for shot in shots[1::2][turn::CAMERAS]:
            if (filmed := camera.film(_portrait(shot), mesh, random)) and (filmed_reference or not reference):
                yield filmed, filmed_reference


@cache
def _tracking_mesh(runtime: str) -> Mesh:
    """Return the narrow mesh, which measures live video. Its landmarks differ slightly from a still's."""
    return Mesh(open_runtime(runtime), "narrow")


def _followed(path: Path, finder: Finder, mesh: Mesh) -> list[Shot]:
    """Find the largest face once, and follow it through evenly spaced frames."""
    count = recordings.measure(path).frames or sum(1 for _ in recordings.frames(path))
    wanted = set(np.linspace(0, count - 1, FRAMES).round().tolist())
    shots: list[Shot] = []
    for index, (image, _) in enumerate(recordings.frames(path)):
        if index in wanted:
            faces = mesh.refine(image, [shot.face.region for shot in shots[-1:]]) or finder.find(image)
            shots += [Shot(image, face) for face in faces[:1]]
    if not shots:
        raise MienError(f"{path} shows no face; check the clip, or remove it")
    return shots


@lru_cache(maxsize=2)
def _lips_closed(path: Path, finder: Finder, mesh: Mesh) -> list[Shot]:
    """Return the half of a calm clip's frames that the daemon would most likely keep as references."""
    shots = sorted(_followed(path, finder, mesh), key=lambda shot: shot.face.lip_gap)
    return shots[: (len(shots) + 1) // 2]


def _portrait(shot: Shot) -> Array:
    region = shot.face.region
    return cut(shot.image, region._replace(side=region.side / FACE_SHARE), PORTRAIT_PX)
