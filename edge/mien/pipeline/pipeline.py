"""The loaded models, which all streams and stills share."""

import itertools
from collections.abc import Sequence
from functools import cached_property

import cv2
from threadpoolctl import threadpool_limits

from mien.arrays import Array
from mien.errors import MienError
from mien.events.protocol import Face
from mien.face.find import Finder
from mien.face.landmarks import Landmarks
from mien.flow import open_flow
from mien.model.bundle import open_bundle
from mien.model.features import look
from mien.model.scorer import Reading, Scorer
from mien.pipeline import report
from mien.pipeline.options import Options
from mien.runtime import open_runtime


class Pipeline:
    """Construction is quick and checks the options. The networks, which can take long, wait for `load` or use."""

    def __init__(self, options: Options) -> None:
        if options.threads:
            cv2.setNumThreads(options.threads)
            threadpool_limits(options.threads)
        self.bundle = open_bundle(options.model)
        self.labels = self.bundle.manifest.labels
        self.runtime = open_runtime(options.runtime, options.threads or 1)
        self.flow = open_flow(options.flow)
        self.face_numbers = itertools.count(1)

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.runtime)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.bundle, self.runtime, self.flow)

    def load(self) -> None:
        _ = self.finder, self.scorer

    def close(self) -> None:
        self.flow.close()
        self.runtime.close()

    def read(self, image: Array, faces: Sequence[Landmarks], rests: Sequence[Reading | None]) -> list[Reading]:
        return self.scorer.score([look(image, face, self.scorer.views) for face in faces], rests)

    def resting(self, image: Array, name: str = "the neutral image") -> Reading:
        """The largest face of a still, as a resting reference."""
        faces = self.finder.find(image)
        if not faces:
            raise MienError(f"{name} shows no face; use a frontal picture of the person at rest")
        return self.read(image, faces[:1], [None])[0]

    def classify(self, image: Array, rest: Reading | None = None) -> list[Face]:
        """The faces of a still, largest first and numbered from 1. `rest` belongs to the largest."""
        faces = self.finder.find(image)
        readings = self.read(image, faces, [None if row else rest for row in range(len(faces))])
        return [
            report.face(number, found, image, self.labels, reading.fused, self.labels[reading.fused.argmax()])
            for number, (found, reading) in enumerate(zip(faces, readings, strict=True), 1)
        ]
