"""The loaded models, which all streams and stills share."""

import itertools
import logging
from collections.abc import Sequence

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from mien.arrays import Array
from mien.board import jetson_release
from mien.errors import MienError
from mien.events.protocol import Face
from mien.face import models
from mien.face.find import Finder
from mien.face.landmarks import Landmarks, Mesh
from mien.flow import open_flow
from mien.model.bundle import open_bundle
from mien.model.features import look
from mien.model.scorer import Reading, Scorer
from mien.pipeline import report
from mien.pipeline.options import Options
from mien.runtime import open_runtime, probe_onnxruntime

log = logging.getLogger("mien")


class Pipeline:
    """Construction is quick and checks the options. The networks, which can take long, wait for `load`."""

    def __init__(self, options: Options) -> None:
        if options.threads:
            cv2.setNumThreads(options.threads)
            threadpool_limits(options.threads)
        self.bundle = open_bundle(options.model)
        self.labels = self.bundle.labels
        self.face_numbers = itertools.count(1)
        self.fallbacks: list[str] = []  # why a Jetson is doing on its CPU what its accelerators should
        self.options = options
        passed_over: list[str] = []
        self.runtime = open_runtime(options.runtime, options.threads or 1, passed_over)
        slower_flows: list[str] = []
        self.flow = open_flow(options.flow, slower_flows)
        if jetson_release():
            self._report(passed_over + slower_flows * (self.flow.name == "cpu"))

    @property
    def description(self) -> str:
        return f"the model {self.bundle.manifest.name}, {self.runtime.name} and {self.flow.name} flow"

    @property
    def prepared(self) -> bool:
        """Whether `load` has nothing to fetch or build."""
        return models.intact() and all(map(self.runtime.has_built, self.bundle.networks()))

    def load(self) -> None:
        models.ensure()
        try:
            self._load_networks()
        except MienError as error:
            if (self.options.runtime, self.runtime.name) != ("auto", "tensorrt"):
                raise
            self._report([f"the tensorrt runtime is unusable: {error}"])
            self.runtime.close()
            probe_onnxruntime()
            self.runtime = open_runtime("onnxruntime", self.options.threads or 1)
            self._load_networks()

    def _load_networks(self) -> None:
        self.finder = Finder(self.runtime)
        # The narrow mesh shifts each face's points slightly, which harms their places more than their motion.
        self.follower = self.finder.mesh if self.bundle.reads_shape else Mesh(self.runtime, "narrow")
        self.scorer = Scorer(self.bundle, self.runtime, self.flow)
        if self.runtime.name == "tensorrt":  # a GPU that fails every call should do so now, while `auto` has a choice
            self.finder.find(np.zeros((64, 64, 3), np.uint8))

    def _report(self, fallbacks: list[str]) -> None:
        for fallback in fallbacks:
            log.warning("using the CPU, because %s", fallback)
        self.fallbacks += fallbacks

    def close(self) -> None:
        self.flow.close()
        self.runtime.close()

    def read(self, image: Array, faces: Sequence[Landmarks], rests: Sequence[Reading | None]) -> list[Reading]:
        pairs = zip(faces, rests, strict=True)
        sights = [look(image, face, self.scorer.views, rest.sight if rest else None) for face, rest in pairs]
        return self.scorer.score(sights, rests)

    def resting(self, image: Array, name: str = "the neutral image") -> Reading:
        """The largest face of a still, as a resting reference."""
        faces = self.finder.find(image)
        if not faces:
            raise MienError(f"{name} shows no face; use a frontal picture of the person at rest")
        return self.read(image, faces[:1], [None])[0]

    def classify(self, image: Array, rest: Reading | None = None) -> list[Face]:
        """The faces of a still, largest first and numbered from 1. `rest` belongs to the largest.

        Where the bundle needs a resting face, its gate answers for the others.
        """
        if self.bundle.needs_rest and not rest:
            raise MienError(
                f"the model {self.bundle.manifest.name} compares a face with itself at rest, which a still alone "
                "does not show; give a neutral picture too"
            )
        faces = self.finder.find(image)
        readings = self.read(image, faces, [None if row else rest for row in range(len(faces))])
        answers = [reading.appearance if reading.fused is None else reading.fused for reading in readings]
        return [
            report.face(number, found, image, self.labels, scores, self.labels[scores.argmax()])
            for number, (found, scores) in enumerate(zip(faces, answers, strict=True), 1)
        ]
