"""Synthetic pairs of a resting and an expressive face, measured by the real landmarks and flow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

from mien.arrays import Array
from mien.capture.images import read_image
from mien.errors import MienError
from mien.face import networks
from mien.face.roi import RotatedRoi
from mien.files import sha256
from mien.flow.contract import FlowEngine
from mien.flow.cpu import CpuFlow
from mien.model.features import AlignedFace, align_face, views_of
from mien.model.labels import LABELS, NEUTRAL
from mien.perception.finder import Finder
from mien_training import faces, store, workers
from mien_training.datasets.facekit import FaceKit
from mien_training.datasets.london import Person
from mien_training.samples import Column, Samples
from mien_training.synthesis import facs
from mien_training.synthesis.block_flow import BlockFlow
from mien_training.synthesis.camera import Camera
from mien_training.synthesis.puppet import Puppet, portrait

SITTING = (NEUTRAL, NEUTRAL, *LABELS) * 2  # what one draw of a person's muscles and wrinkles performs
CAMERAS = 2  # for each sitting
RESTS = 4
REAL_SMILE_SHARE = 0.3
TURN_DEG, REST_TURN_DEG = 5.0, 3.0


@dataclass(frozen=True)
class _Job:
    kit: FaceKit
    columns: list[Column]
    sittings: int
    seed: int


def samples(
    kit: FaceKit,
    train: Sequence[Person],
    validation: Sequence[Person],
    count: int,
    columns: set[Column],
    seed: int,
    threads: int,
) -> Samples:
    """About `count` pairs a person. People whom an earlier run rendered in the same way are not rendered again."""
    job = _Job(kit, sorted(columns, key=repr), -(-count // (len(SITTING) * CAMERAS)), seed)
    how = joblib.hash(
        [
            networks.VERSION,
            kit,
            job.sittings,
            seed,
            [sha256(path) for path in sorted(Path(__file__).parent.glob("*.py"))],
        ]
    )
    keys = {
        person: [joblib.hash([how, person.number, sha256(person.resting), repr(c)]) for c in [None, *job.columns]]
        for person in [*train, *validation]
    }
    with store.opened() as kept:
        todo = [person for person in keys if not all(map(kept.has, keys[person]))]
        results = workers.run(_measure, ((person, job) for person in todo), len(todo), threads, "synthesising")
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
        learn=every,
        original=every,
        has_reference=every,
        columns=dict(zip(job.columns, map(np.concatenate, values), strict=True)),
        validation=np.isin(subjects, [person.number for person in validation]),
    )


def _measure(person: Person, job: _Job) -> list[Array]:
    """The labels, and then each column."""
    # A network that has seen one engine's flow does worse on another's.
    engines: list[FlowEngine] = [CpuFlow(), CpuFlow(), CpuFlow(3, 5), CpuFlow(4, 0), BlockFlow(5), BlockFlow(7)]
    random = np.random.default_rng([job.seed, person.number])
    samples = []
    for label, resting_face, face in _pairs(person, job, random):
        engine = engines[random.integers(len(engines))]
        values = [
            c.feature.submit([resting_face if c.of_reference else face], [resting_face], engine).result()[0]
            for c in job.columns
        ]
        samples.append([LABELS.index(label), *values])
    labels, *columns = map(np.array, zip(*samples, strict=True))
    return [labels, *map(store.compact, columns)]


def _pairs(person: Person, job: _Job, random: np.random.Generator) -> Iterator[tuple[str, AlignedFace, AlignedFace]]:
    finder, views = faces.shared_finder("onnxruntime"), views_of(column.feature for column in job.columns)
    resting = _portrait(person.resting, finder)
    smiling = _portrait(person.smiling, finder) if person.smiling else None
    (landmarks, *_) = finder.find(resting)

    def seen(image: Array, camera: Camera) -> list[AlignedFace]:
        shot, region = camera.shoot(image, random), RotatedRoi(camera.size / 2, camera.size / 2, 0.82 * camera.size)
        return [align_face(shot, face, views) for face in finder.mesh.refine(shot, [region])]

    for _ in range(job.sittings):
        puppet = Puppet(job.kit, resting, landmarks, random)
        poses = random.normal(0, REST_TURN_DEG, (RESTS - 1, 2))
        resting_portraits = [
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
            references = [aligned for resting_face in resting_portraits for aligned in seen(resting_face, camera)]
            for label, image in zip(SITTING, shown, strict=True):
                for face in seen(image, camera) if references else ():
                    yield label, references[random.integers(len(references))], face


def _portrait(path: Path, finder: Finder) -> Array:
    image = read_image(path)
    found = finder.find(image)
    if not found:
        raise MienError(f"{path} shows no face; remove it from the dataset")
    return portrait(image, found[0])
