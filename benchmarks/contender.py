"""Time one library on saved frames, in that library's own environment: `contender.py NAME FRAMES.npy`."""

import itertools
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

Step = Callable[[Any], bool]  # A step returns whether it found a face in the frame.
WARM_UP = 60  # This many frames let mien find the neutral reference that its motion branches need.


def with_mien(*, every_frame: bool) -> Step:
    import mien

    recognizer, ticks = mien.Recognizer(threads=1, every_frame=every_frame), itertools.count()
    return lambda frame: bool(recognizer.process(frame, next(ticks) / 30).faces)


def with_fer(**settings: float) -> Step:
    from fer.fer import FER

    detector = FER(**settings)
    return lambda frame: bool(detector.detect_emotions(frame))


def with_mediapipe() -> Step:
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh()
    return lambda frame: bool(mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks)


CONTENDERS: dict[str, Callable[[], Step]] = {
    "mien": partial(with_mien, every_frame=False),
    "mien, every frame": partial(with_mien, every_frame=True),
    "fer, fastest": partial(with_fer, scale_factor=1.3, min_face_size=100),
    "fer, defaults": with_fer,
    "mediapipe, mesh alone": with_mediapipe,
}


def main(name: str, path: str) -> None:
    cv2.setNumThreads(1)
    step, frames = CONTENDERS[name](), np.load(path)
    for frame in frames[-WARM_UP:]:
        step(frame)
    start_s = time.process_time()
    found = [step(frame) for frame in frames].count(True)
    print(json.dumps({"ms": 1e3 * (time.process_time() - start_s) / len(frames), "found": found / len(frames)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
