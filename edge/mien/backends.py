"""Choosing among back ends."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from mien.errors import MienError

T = TypeVar("T")
_SYSTEM = "and use a venv made with --system-site-packages"
INSTALLS = {
    "tensorrt": f"install mien's pycuda extra and python3-libnvinfer {_SYSTEM}, or on a PC its tensorrt extra",
    "onnxruntime": "reinstall onnxruntime with pip",
    "nvof": "install mien's pycuda extra and the NVIDIA driver",
    "vpi": f"on a Jetson, install JetPack's VPI package for Python (such as python3.10-vpi3) {_SYSTEM}",
    "tvl1": "install mien's tvl1 extra",
    "cpu": "reinstall opencv-python-headless with pip",
}


def choose(kind: str, name: str, openers: Mapping[str, Callable[[], T]], passed_over: list[str] | None = None) -> T:
    """Open the named back end, or for `auto` the first that works, adding why others did not to `passed_over`."""
    if name != "auto" and name not in openers:
        raise MienError(f"there is no {kind} called {name!r}; use auto, {', '.join(openers)}")
    reasons = []
    for candidate in openers if name == "auto" else [name]:
        try:
            opened = openers[candidate]()
        except Exception as error:  # Vendors' libraries fail in every way, from their import on.
            cause = error if isinstance(error, MienError) else f"{error}; {INSTALLS[candidate]}"
            reasons.append(f"the {candidate} {kind} is unusable: {cause}")
        else:
            if passed_over is not None:
                passed_over += reasons
            return opened
    raise MienError(". ".join(reasons))
