"""Synthetic pairs of a resting and an expressive face, measured by the real landmarks and flow."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mien.arrays import Array
from mien.capture.images import read_image
from mien.errors import MienError
from mien.face.crop import Square
from mien.face.find import Finder
from mien.flow.cpu import CpuFlow
from mien.model.features import look, views_of
from mien.model.labels import LABELS, NEUTRAL
from mien.runtime import open_runtime
from mien_training.datasets.facekit import FaceKit
from mien_training.datasets.london import Person
from mien_training.synthesis import facs
from mien_training.synthesis.camera import Camera
from mien_training.synthesis.puppet import Puppet, portrait
from mien_training.takes import Column, Takes

RESTING_TAKES = 6
REAL_SMILE_SHARE = 0.3
TURN_DEG = 3.0


def takes(
    kit: FaceKit, train: Sequence[Person], validation: Sequence[Person], count: int, columns: set[Column], seed: int
) -> Takes:
    """About `count` pairs a person, spread evenly over the labels."""
    finder = Finder(open_runtime("onnxruntime"))
    # A network that has seen one engine's flow does worse on another's.
    engines = [CpuFlow(), CpuFlow(), CpuFlow(patch_stride=3, refinements=5), CpuFlow(patch_stride=4, refinements=0)]
    views = views_of(column.feature for column in columns)
    inputs: dict[Column, list[Array]] = {column: [] for column in columns}
    labels, subjects = [], []
    for person in tqdm([*train, *validation], desc="synthesising", unit="person", disable=None):
        random = np.random.default_rng([seed, person.number])
        for label, *portraits in _pairs(kit, person, count, finder, random):
            camera, sights = Camera.sample(random), []
            region = Square(camera.size / 2, camera.size / 2, 0.82 * camera.size)
            for shot in (camera.shoot(image, random) for image in portraits):
                sights += [look(shot, face, views) for face in finder.mesh.settle(shot, [region])]
            if len(sights) == 2:
                engine = engines[random.integers(len(engines))]
                for column, values in inputs.items():
                    values.append(column.feature.submit([sights[not column.of_rest]], sights[:1], engine).result()[0])
                labels.append(LABELS.index(label))
                subjects.append(person.number)
    every = np.ones(len(labels), bool)
    return Takes(
        rows=np.arange(len(labels)),
        moments=np.zeros(len(labels)),
        subjects=np.array(subjects),
        targets=np.eye(len(LABELS), dtype=np.float32)[labels],
        learn=every,
        original=every,
        rested=every,
        columns={column: np.array(values) for column, values in inputs.items()},
        validation=np.isin(subjects, [person.number for person in validation]),
    )


def _pairs(
    kit: FaceKit, person: Person, count: int, finder: Finder, random: np.random.Generator
) -> Iterator[tuple[str, Array, Array]]:
    resting = _portrait(person.resting, finder)
    smiling = _portrait(person.smiling, finder) if person.smiling else None
    puppet = Puppet(kit, resting, finder.find(resting)[0])

    def perform(label: str) -> Array:
        return puppet.render(facs.sample(label, random), *random.normal(0, TURN_DEG, 2))

    rests = [resting, *(perform(NEUTRAL) for _ in range(RESTING_TAKES))]
    for index in range(count):
        label, rest = LABELS[index % len(LABELS)], rests[random.integers(len(rests))]
        if label == "happiness" and smiling is not None and random.random() < REAL_SMILE_SHARE:
            yield label, rest, smiling
        else:
            yield label, rest, perform(label)


def _portrait(path: Path, finder: Finder) -> Array:
    image = read_image(path)
    faces = finder.find(image)
    if not faces:
        raise MienError(f"{path} shows no face; remove it from the dataset")
    return portrait(image, faces[0])
