"""Inference back ends. A vendor's library is imported only when its back end is chosen."""

from mien.errors import MienError
from mien.runtime.contract import Runtime


def open_runtime(name: str = "auto", threads: int = 1) -> Runtime:
    if name not in ("auto", "onnxruntime"):
        raise MienError(f"the runtime {name!r} is not available in this release; use auto or onnxruntime")
    from mien.runtime.onnxruntime import OnnxRuntime

    return OnnxRuntime(threads)
