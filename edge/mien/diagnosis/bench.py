"""Times each stage on each back end that this machine has."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import closing

import msgspec
import numpy as np

from mien.arrays import Array
from mien.capture import recordings
from mien.clip import CLIP
from mien.errors import MienError
from mien.flow import open_flow, self_test
from mien.limits import MAX_FACES
from mien.model.features import align_face
from mien.model.manifest import Svm
from mien.model.svm import SvmKernel
from mien.pipeline.camera import CameraPipeline
from mien.pipeline.models import Models
from mien.pipeline.options import FLOWS, RUNTIMES, Options
from mien.runtime import open_runtime, probe_onnxruntime
from mien.runtime.contract import Pending
from mien.runtime.parity import Reference

WARM_UPS, LEAST_CALLS = 3, 5
CLIP_FRAMES = 90  # These show the face at rest, and then a smile.


class Timing(msgspec.Struct, frozen=True):
    stage: str
    backend: str
    faces: int
    wall_ms: float  # Both times are means, since frames differ in their work.
    cpu_ms: float
    note: str = ""


def _complete(submit: Callable[..., Pending[object]], *arrays: Array) -> None:
    submit(*arrays).result()


class Bench:
    """A bench times each stage. `devices` and `skipped` fill as `run` goes."""

    def __init__(self, options: Options, seconds: float) -> None:
        self._options, self._seconds = options, seconds
        self.devices: dict[str, str] = {}
        self.skipped: list[str] = []

    def run(self) -> Iterator[Timing]:
        with closing(Models(self._options)) as models:
            models.load()
            for chosen, names, stages in (
                (self._options.runtime, RUNTIMES, functools.partial(self._networks, models)),
                (self._options.flow, FLOWS, self._flows),
            ):
                for name in names if chosen == "auto" else [chosen]:
                    try:
                        yield from stages(name)
                    except MienError as error:
                        self.skipped.append(str(error).rpartition("; ")[0])
            yield from self._on_cpu(models)

    def _networks(self, models: Models, name: str) -> Iterator[Timing]:
        if name == "onnxruntime":
            probe_onnxruntime()
        with closing(open_runtime(name, self._options.threads or 1)) as runtime:
            self.devices[name] = runtime.description
            for graphs in models.bundle.networks():
                network, sample = runtime.load(graphs), Reference.load(graphs.reference).inputs[:1]
                for faces in sorted({1, graphs.max_batch}):
                    submit = functools.partial(_complete, network.submit, sample.repeat(faces, axis=0))
                    note = runtime.precisions[graphs.name]
                    yield self._time(f"{graphs.name} network", name, faces, submit, note)

    def _flows(self, name: str) -> Iterator[Timing]:
        with closing(open_flow(name)) as engine:
            self.devices[name] = engine.description
            note = f"{self_test.prove(engine):.2f} px error on known shifts"
            for faces in (1, MAX_FACES):
                submit = functools.partial(
                    _complete, engine.submit, *(side[:1].repeat(faces, axis=0) for side in self_test.shifted_pairs())
                )
                yield self._time("optical flow", name, faces, submit, note)

    def _on_cpu(self, models: Models) -> Iterator[Timing]:
        for name, branch in models.bundle.manifest.branches.items():
            if isinstance(branch.classifier, Svm):
                kernel = SvmKernel.load(models.bundle.folder / branch.classifier.arrays)
                for faces in (1, MAX_FACES):
                    rows = np.zeros((faces, kernel.features), np.float32)
                    yield self._time(f"{name} SVM", "numpy", faces, functools.partial(kernel.probabilities, rows))
        images = [frame.image for frame in itertools.islice(recordings.frames(CLIP), CLIP_FRAMES)]
        face = models.finder.find(images[0])[0]
        yield self._time("alignment", "opencv", 1, lambda: align_face(images[0], face, models.scorer.views))
        frames, pipeline = enumerate(itertools.cycle(images + images[::-1])), CameraPipeline(models, "bench")

        def step() -> None:
            index, image = next(frames)
            pipeline.process(image, index / 30)

        for _ in range(10):  # By then the face is confirmed and has its neutral reference.
            step()
        yield self._time("whole frame", f"{models.runtime.name} + {models.flow.name}", 1, step, "640x480")

    def _time(self, stage: str, backend: str, faces: int, call: Callable[[], object], note: str = "") -> Timing:
        for _ in range(WARM_UPS):
            call()
        calls, start_s, cpu_start_s = 0, time.perf_counter(), time.process_time()
        while calls < LEAST_CALLS or time.perf_counter() - start_s < self._seconds:
            call()
            calls += 1
        wall_s, cpu_s = (time.perf_counter() - start_s) / calls, (time.process_time() - cpu_start_s) / calls
        return Timing(stage, backend, faces, round(1e3 * wall_s, 3), round(1e3 * cpu_s, 3), note)
