"""This module renders pairs of a neutral and an expressive face, and measures them with the real landmarks and flow."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

from mien.arrays import Array
from mien.capture.images import read_image
from mien.errors import MienError
from mien.face import networks
from mien.files import sha256
from mien.flow import open_flow
from mien.model.features import AlignedFace, align_face, views_of
from mien.model.labels import LABELS, NEUTRAL
from mien.perception.finder import Finder
from mien.pipeline.options import Options
from mien_training import faces, store, workers
from mien_training.datasets.facekit import FaceKit
from mien_training.datasets.london import Person
from mien_training.samples import Column, Samples
from mien_training.synthesis import facs
from mien_training.synthesis.camera import Camera
from mien_training.synthesis.mixed_flow import MixedFlow
from mien_training.synthesis.puppet import Puppet, portrait

REVISION = 1  # This rises whenever the rendering changes, so that cached pairs are rendered again.
SITTING = (NEUTRAL, NEUTRAL, *LABELS) * 2  # Each draw of a person's muscles and wrinkles shows these labels.
CAMERAS = 2  # This many cameras film each such draw.
RESTS = 4
REAL_SMILE_SHARE = 0.3
TURN_DEG, REST_TURN_DEG = 5.0, 3.0


@dataclass(frozen=True)
class _Job:
    kit: FaceKit
    columns: list[Column]
    sittings: int
    seed: int
    flow: str


def samples(
    kit: FaceKit,
    train: Sequence[Person],
    validation: Sequence[Person],
    count: int,
    columns: set[Column],
    seed: int,
    options: Options,
) -> Samples:
    """Return about `count` pairs for each person. People whose pairs are cached are not rendered again."""
    with closing(open_flow(options.flow)) as flow:
        job = _Job(kit, sorted(columns, key=repr), -(-count // (len(SITTING) * CAMERAS)), seed, flow.name)
    how = joblib.hash([networks.VERSION, REVISION, kit, job.sittings, seed, job.flow])
    keys = {
        person: [joblib.hash([how, person.number, sha256(person.resting), repr(c)]) for c in [None, *job.columns]]
        for person in [*train, *validation]
    }
    with store.opened() as kept:
        todo = [person for person in keys if not all(map(kept.has, keys[person]))]
        results = workers.run(
            _measure, ((person, job) for person in todo), len(todo), options.threads or 1, "synthesising"
        )
        for person, arrays in zip(todo, results, strict=True):
            kept.put(dict(zip(keys[person], arrays, strict=True)))
        labels, *values = (list(map(kept.get, same)) for same in zip(*keys.values(), strict=True))
    subjects = np.repeat([person.number for person in keys], list(map(len, labels)))
    every = np.ones(len(subjects), bool)
    return Samples(
        rows=np.arange(len(subjects)),
        moments=np.zeros(len(subjects)),
        subjects=subjects,
        targets=np.eye(len(LABELS), dtype=np.float32)[np.concatenate(labels)],
        asked=np.ones((len(subjects), len(LABELS)), bool),
        draws=np.ones(len(subjects)),
        uncovered=every,
        learn=every,
        original=every,
        has_reference=every,
        columns=dict(zip(job.columns, map(np.concatenate, values), strict=True)),
        validation=np.isin(subjects, [person.number for person in validation]),
    )


def _measure(person: Person, job: _Job) -> list[Array]:
    """Return the labels of a person's pairs, and then the values of each column."""
    random, samples = np.random.default_rng([job.seed, person.number]), []
    with closing(open_flow(job.flow)) as in_use:
        engine = MixedFlow(in_use)
        for label, reference, face in _pairs(person, job, random):
            values = [
                c.feature.submit([reference if c.of_reference else face], [reference], engine).result()[0]
                for c in job.columns
            ]
            samples.append([LABELS.index(label), *values])
    labels, *columns = map(np.array, zip(*samples, strict=True))
    return [labels, *map(store.compact, columns)]


def _pairs(person: Person, job: _Job, random: np.random.Generator) -> Iterator[tuple[str, AlignedFace, AlignedFace]]:
    finder, views = faces.shared_finder("onnxruntime"), views_of(column.feature for column in job.columns)
    resting = portrait_of(person.resting, finder)
    smiling = portrait_of(person.smiling, finder) if person.smiling else None
    (landmarks, *_) = finder.find(resting)

    def seen(image: Array, camera: Camera) -> list[AlignedFace]:
        shot = camera.film(image, finder.mesh, random)
        return [align_face(*shot, views)] if shot else []

    for _ in range(job.sittings):
        puppet = Puppet(job.kit, resting, landmarks, random)
        poses = random.normal(0, REST_TURN_DEG, (RESTS - 1, 2))
        neutral_portraits = [
            resting,
            *(puppet.render(facs.sample(NEUTRAL, random, silent=True), *pose) for pose in poses),
        ]
        shown = [
            smiling
            if label == "happiness" and smiling is not None and random.random() < REAL_SMILE_SHARE
            else puppet.render(facs.sample(label, random), *random.normal(0, TURN_DEG, 2))
            for label in SITTING
        ]
        for camera in [Camera.sample(random) for _ in range(CAMERAS)]:
            references = [aligned for image in neutral_portraits for aligned in seen(image, camera)]
            for label, image in zip(SITTING, shown, strict=True):
                for face in seen(image, camera) if references else ():
                    yield label, references[random.integers(len(references))], face


def portrait_of(path: Path, finder: Finder) -> Array:
    image = read_image(path)
    found = finder.find(image)
    if not found:
        raise MienError(f"{path} shows no face; remove it from the dataset")
    return portrait(image, found[0])
