"""All cameras and stills share one set of loaded models."""

import itertools
import logging

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from mien.board import jetson_release
from mien.errors import MienError
from mien.face import networks
from mien.flow import open_flow
from mien.model.bundle import open_bundle
from mien.perception.finder import Finder
from mien.perception.mesh import Mesh
from mien.perception.scorer import Scorer
from mien.pipeline.options import Options
from mien.policy.expression import PolicyConfig
from mien.runtime import open_runtime, probe_onnxruntime

log = logging.getLogger("mien")


class Models:
    """Construction is quick and checks the options. The networks, which can take long, wait for `load`."""

    def __init__(self, options: Options) -> None:
        if options.threads:
            cv2.setNumThreads(options.threads)
            threadpool_limits(options.threads)
        self.bundle = open_bundle(options.model)
        self.labels = self.bundle.labels
        self.policy_config = PolicyConfig(
            self.labels, self.bundle.manifest.labels, self.bundle.temporal, options.sensitivity
        )
        self.face_numbers = itertools.count(1)
        self.fallbacks: list[str] = []  # Each says why a Jetson does on its CPU what its accelerators should.
        self.options = options
        passed_over: list[str] = []
        self.runtime = open_runtime(options.runtime, options.threads or 1, passed_over)
        slower_flows: list[str] = []
        self.flow = open_flow(options.flow, slower_flows)
        if jetson_release():
            self._report(passed_over + slower_flows if self.flow.name == "cpu" else passed_over)

    @property
    def description(self) -> str:
        return f"the model {self.bundle.manifest.name}, {self.runtime.name} and {self.flow.name} flow"

    @property
    def prepared(self) -> bool:
        """Return whether `load` has nothing to fetch or build."""
        return networks.intact() and all(map(self.runtime.has_built, self.bundle.networks()))

    def load(self) -> None:
        networks.ensure()
        if (trained_with := self.bundle.manifest.face_models) != networks.VERSION:
            log.warning(
                "%s was trained with the face models %s and runs with %s, which may cost accuracy; train it again",
                *(self.bundle.manifest.name, trained_with, networks.VERSION),
            )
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
        # The narrow mesh shifts each face's points slightly, which matters more to their places than to their motion.
        self.tracking_mesh = self.finder.mesh if self.bundle.reads_shape else Mesh(self.runtime, "narrow")
        self.scorer = Scorer(self.bundle, self.runtime, self.flow)
        if self.runtime.name == "tensorrt":  # A GPU that always fails should do so while `auto` can still fall back.
            self.finder.find(np.zeros((64, 64, 3), np.uint8))

    def _report(self, fallbacks: list[str]) -> None:
        for fallback in fallbacks:
            log.warning("using the CPU, because %s", fallback)
        self.fallbacks += fallbacks

    def close(self) -> None:
        self.flow.close()
        self.runtime.close()
