"""Inference back ends. A vendor's library is imported only when its back end is chosen."""

import platform
import sys

from mien.backends import choose
from mien.board import jetson_release
from mien.errors import MienError
from mien.out_of_process import onnxruntime_crashes
from mien.runtime.contract import Runtime


def open_runtime(name: str = "auto", threads: int = 1, passed_over: list[str] | None = None) -> Runtime:
    def tensorrt() -> Runtime:
        from mien.runtime.tensorrt import TensorRtRuntime

        return TensorRtRuntime()

    def onnxruntime() -> Runtime:
        if name == "auto":
            probe_onnxruntime()
        from mien.runtime.onnxruntime import OnnxRuntime

        return OnnxRuntime(threads)

    return choose("runtime", name, {"tensorrt": tensorrt, "onnxruntime": onnxruntime}, passed_over)


def probe_onnxruntime() -> None:
    """Raise if importing ONNX Runtime crashes a child, as on an Orin whose power mode leaves gaps among the cores."""
    if "onnxruntime" in sys.modules or not (jetson_release() or platform.machine() == "aarch64"):
        return
    if onnxruntime_crashes():
        raise MienError(
            "ONNX Runtime crashes on import; use TensorRT, or a power mode with every core online (nvpmodel)"
        )
