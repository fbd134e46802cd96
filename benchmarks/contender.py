"""Times one library on saved frames, in that library's own environment: `contender.py NAME FRAMES.npy`."""

import itertools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np


def with_mien() -> Callable[[Any], bool]:
    import mien
    from mien.model.bundle import open_bundle

    recognizer, ticks = mien.Recognizer(threads=1), itertools.count()
    branches = len(open_bundle().manifest.branches)

    def step(frame: Any) -> bool:
        readings = recognizer.process(frame, next(ticks) / 30).readings
        return any(len(reading.branches) == branches for reading in readings.values())

    return step


def with_fer() -> Callable[[Any], bool]:
    from fer.fer import FER

    detector = FER(scale_factor=1.3, min_face_size=100)
    return lambda frame: bool(detector.detect_emotions(frame))


def main(name: str, path: str) -> None:
    cv2.setNumThreads(1)
    step, frames = {"mien": with_mien, "fer": with_fer}[name](), np.load(path)
    for frame in frames:  # warms the caches, and lets mien find the resting face that its motion branches need
        step(frame)
    start_s = time.process_time()
    answered = sum(map(step, frames))
    print(json.dumps({"ms": 1e3 * (time.process_time() - start_s) / len(frames), "answered": answered / len(frames)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
