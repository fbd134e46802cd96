"""Every user of the pipeline shares these options."""

import os
from dataclasses import dataclass

from mien.errors import MienError
from mien.limits import MAX_FACES

RUNTIMES = ("tensorrt", "onnxruntime")
FLOWS = ("nvof", "vpi", "cpu")  # These keep up with a camera.
ALL_FLOWS = (*FLOWS, "tvl1")
SENSITIVITY = 0.5
MAX_THREADS = 256


@dataclass(frozen=True)
class Options:
    model: str | os.PathLike[str] | None = None
    runtime: str = "auto"
    flow: str = "auto"
    threads: int | None = None  # None means one for inference, and leaves OpenCV's and BLAS's pools as they are.
    sensitivity: float = SENSITIVITY
    every_frame: bool = False  # Each face is measured and scored on each frame, however little it has changed.
    faces: int = MAX_FACES  # Each camera tracks at most this many.

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise MienError(f"threads is {self.threads}; use 1 or more")
        if not 0 <= self.sensitivity <= 1:
            raise MienError(f"sensitivity is {self.sensitivity}; use 0 to 1")
