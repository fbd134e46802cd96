"""Inference on the GPU, through TensorRT 10.3 to 11. Nothing here may import ONNX Runtime."""

import atexit
import logging
from contextlib import suppress
from typing import Any

import tensorrt

from mien.arrays import Array
from mien.errors import MienError
from mien.out_of_process import build_engine
from mien.runtime.contract import Graphs
from mien.runtime.cuda import Gpu
from mien.runtime.deferred import Deferred
from mien.runtime.engine_cache import EngineCache

OLDEST = (10, 3)

log = logging.getLogger("mien")


class _Logger(tensorrt.ILogger):  # type: ignore[misc]
    """This logger keeps the causes of failures, for which TensorRT's calls return only None or False."""

    def __init__(self) -> None:
        tensorrt.ILogger.__init__(self)
        self._errors: list[str] = []

    def log(self, severity: Any, msg: str) -> None:
        if int(severity) <= int(tensorrt.ILogger.Severity.ERROR):
            self._errors = [*self._errors[:2], " ".join(msg.split())]

    def cause(self) -> str:
        errors, self._errors = self._errors, []
        return " ".join(errors) or "it gave no reason"


LOGGER = _Logger()  # TensorRT keeps the first logger that it is given for the life of the process.


class TensorRtNetwork:
    """This holds an engine, with buffers for its largest batch that are bound once."""

    def __init__(self, gpu: Gpu, engine: Any, max_batch: int) -> None:
        self._gpu, self._engine = gpu, engine
        self._context = engine.create_execution_context()
        _require(self._context is not None, "create an execution context")
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        (self._input_name,) = (name for name in names if engine.get_tensor_mode(name) == tensorrt.TensorIOMode.INPUT)
        buffers = {name: gpu.buffer((max_batch, *tuple(engine.get_tensor_shape(name))[1:])) for name in names}
        for name, buffer in buffers.items():
            _require(self._context.set_tensor_address(name, buffer.address), f"bind {name}")
        self._input = buffers.pop(self._input_name)
        self._outputs = list(buffers.values())
        self._done = gpu.event()
        self._shape: tuple[int, ...] = ()
        self._running: Deferred[list[Array]] | None = None

    def submit(self, batch: Array) -> Deferred[list[Array]]:
        if self._running:
            self._running.settle()
        rows = len(batch)
        with self._gpu.current():
            if batch.shape != self._shape:
                _require(self._context.set_input_shape(self._input_name, batch.shape), f"take a batch of {batch.shape}")
                self._shape = batch.shape
            self._input.host[:rows] = batch
            self._gpu.upload(self._input, rows)
            _require(self._context.execute_async_v3(self._gpu.stream.handle), "run an engine")
            for output in self._outputs:
                self._gpu.download(output, rows)
            self._done.record(self._gpu.stream)
        self._running = Deferred(lambda: self._collect(rows))
        return self._running

    def release(self) -> None:
        self._context = None  # The context must go before its engine.
        self._engine = None

    def _collect(self, rows: int) -> list[Array]:
        with self._gpu.current():
            self._done.synchronize()
            return [output.host[:rows].copy() for output in self._outputs]


class TensorRtRuntime:
    name = "tensorrt"

    def __init__(self) -> None:
        if tuple(map(int, tensorrt.__version__.split(".")[:2])) < OLDEST:
            raise MienError(f"TensorRT {tensorrt.__version__} is too old; install 10.3 or later (JetPack 6.1 has it)")
        self.gpu = Gpu()
        self.description = f"TensorRT {tensorrt.__version__} on {self.gpu.description}"
        self.cache = EngineCache(self.description)
        self.precisions: dict[str, str] = {}
        self._networks: list[TensorRtNetwork] = []
        with self.gpu.current():
            self._runtime = tensorrt.Runtime(LOGGER)
        atexit.register(self.close)

    def has_built(self, graphs: Graphs) -> bool:
        return self.cache.read(graphs) is not None

    def load(self, graphs: Graphs) -> TensorRtNetwork:
        """Load the network's engine. A child process builds it first if it is missing, stale or damaged."""
        if not (network := self.cached(graphs)):
            log.info("building the TensorRT engine for %s, which can take minutes", graphs.name)
            build_engine(graphs.to_json())
            if not (network := self.cached(graphs)):
                raise MienError(f"the new {graphs.name} engine does not load ({LOGGER.cause()}); run `mien doctor`")
        if graphs.int8_tensorrt and self.precisions[graphs.name] != "int8":
            log.warning(
                "%s runs in %s, as its INT8 engine failed; see `mien doctor`", graphs.name, self.precisions[graphs.name]
            )
        return network

    def cached(self, graphs: Graphs) -> TensorRtNetwork | None:
        stored = self.cache.read(graphs)
        if stored and (network := self.deserialise(stored[0], graphs.max_batch)):
            self.precisions[graphs.name] = stored[1].precision
            return network
        return None

    def deserialise(self, plan: bytes, max_batch: int) -> TensorRtNetwork | None:
        with self.gpu.current():
            engine = self._runtime.deserialize_cuda_engine(plan)
            if engine is None:
                return None
            self._networks.append(TensorRtNetwork(self.gpu, engine, max_batch))
        return self._networks[-1]

    def close(self) -> None:
        atexit.unregister(self.close)
        self.gpu.drain()
        with suppress(MienError), self.gpu.current():
            while self._networks:
                self._networks.pop().release()
            self._runtime = None
        self.gpu.close()


def _require(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise MienError(
            f"TensorRT could not {action} ({LOGGER.cause()}); restart mien, and run `mien doctor` if it recurs"
        )
