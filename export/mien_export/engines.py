"""This module builds TensorRT engines on the device that will run them. It may not import ONNX Runtime.

A runtime that finds an engine missing runs this module as a child, with the network's `Graphs` as its argument.
"""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import onnx
import tensorrt
from filelock import FileLock

from mien.children import reporting_to_parent
from mien.errors import MienError
from mien.files import write_whole
from mien.runtime.contract import Graphs
from mien.runtime.parity import Reference
from mien.runtime.tensorrt import LOGGER, TensorRtRuntime
from mien_export.half import to_half

WORKSPACE_BYTES = 256 << 20  # A Jetson's GPU takes this from the robot's own memory.

log = logging.getLogger("mien")


def ensure(runtime: TensorRtRuntime, graphs: Graphs) -> str:
    """Build and store the network's engine unless a good one is stored, and return its precision."""
    folder = runtime.cache.folder
    if not runtime.cached(graphs):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "build.lock"):
                for abandoned in folder.glob(".*"):  # A build that lost power left these behind.
                    shutil.rmtree(abandoned)
                if not runtime.cached(graphs):  # Another process may have held the lock to do the same.
                    plan, precision = _lowest_faithful(runtime, graphs)
                    runtime.cache.write(graphs, plan, precision)
                    return precision
        except OSError as error:
            raise MienError(
                f"cannot write engines to {folder} ({error.strerror}); set MIEN_CACHE to a writable folder with room"
            ) from error
    return runtime.precisions[graphs.name]


def _candidates(graphs: Graphs) -> Iterator[tuple[str, onnx.ModelProto]]:
    if graphs.int8_tensorrt:
        yield "int8", onnx.load(graphs.int8_tensorrt)
    yield "fp16", to_half(onnx.load(graphs.fp32))
    yield "fp32", onnx.load(graphs.fp32)


def _lowest_faithful(runtime: TensorRtRuntime, graphs: Graphs) -> tuple[bytes, str]:
    reference = Reference.load(graphs.reference)
    for precision, model in _candidates(graphs):
        try:
            with runtime.gpu.current():
                plan = _build(model, graphs.max_batch, runtime.cache.folder / "timing.cache", exact=precision == "fp32")
            network = runtime.deserialise(plan, graphs.max_batch)
            if network is None:
                raise MienError(f"it does not load: {LOGGER.cause()}")
            if (stray := reference.stray(network, graphs.max_batch)) > 1:
                raise MienError(f"its outputs are off by {stray:.3g} times the tolerance")
        except MienError as error:
            failure = error
            if precision != "fp32":
                log.warning("the %s engine of %s is unusable: %s", precision, graphs.name, error)
        else:
            return plan, precision
    raise MienError(f"no engine of {graphs.name} works ({failure}); use --runtime onnxruntime, and run `mien doctor`")


def _build(model: onnx.ModelProto, max_batch: int, timings: Path, *, exact: bool) -> bytes:
    builder = tensorrt.Builder(LOGGER)
    # Strong typing is the one mode that 10 and 11 share, and its flag's value differs between them.
    network = builder.create_network(1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = tensorrt.OnnxParser(network, LOGGER)
    if not parser.parse(model.SerializeToString()):
        errors = " ".join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise MienError(f"TensorRT cannot parse it: {errors}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(tensorrt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    if exact:
        config.clear_flag(tensorrt.BuilderFlag.TF32)  # TF32 is on by default, and no finer than FP16.
    source, profile = network.get_input(0), builder.create_optimization_profile()
    row = tuple(source.shape)[1:]
    profile.set_shape(source.name, (1, *row), (1, *row), (max_batch, *row))  # Tune for one face, the usual case.
    config.add_optimization_profile(profile)
    cache = _timing_cache(config, timings)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise MienError(f"TensorRT cannot build it: {LOGGER.cause()}")
    write_whole(timings, bytes(cache.serialize()))
    return bytes(plan)


def _timing_cache(config: Any, path: Path) -> Any:
    """Return the kernel timings that earlier builds measured, or an empty cache if the file is missing or damaged."""
    cache = config.create_timing_cache(path.read_bytes()) if path.is_file() else None
    if cache is None or not config.set_timing_cache(cache, False):
        cache = config.create_timing_cache(b"")
        config.set_timing_cache(cache, False)
    return cache


if __name__ == "__main__":
    with reporting_to_parent(), closing(TensorRtRuntime()) as tensorrt_runtime:
        ensure(tensorrt_runtime, Graphs.from_json(sys.argv[1]))
