"""CPU time for a 640x480 frame: mien beside `fer` at its fastest, one thread each, taking turns in one run.

Run it with `make benchmark`, which installs the peer in an environment of its own.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from mien.arrays import Array
from mien.capture import recordings
from mien.clip import CLIP

WIDTH, HEIGHT, MAX_FRAMES, ROUNDS = 640, 480, 240, 5
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"], "1")


def filled(clip: Path) -> list[Array]:
    """Scaled to fill the frame, and played forwards then backwards so that rounds join without a cut."""
    frames = []
    for image, _ in itertools.islice(recordings.frames(clip), MAX_FRAMES):
        scale = max(WIDTH / image.shape[1], HEIGHT / image.shape[0])
        scaled = cv2.resize(image, None, fx=scale, fy=scale)
        top, left = (scaled.shape[0] - HEIGHT) // 2, (scaled.shape[1] - WIDTH) // 2
        frames.append(scaled[top : top + HEIGHT, left : left + WIDTH])
    return frames + frames[::-1]


def compare(clip: Path, pythons: dict[str, str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        frames = Path(folder) / "frames.npy"
        np.save(frames, filled(clip))
        rounds: dict[str, list[dict[str, float]]] = {name: [] for name in pythons}
        for _ in range(ROUNDS):
            for name, python in pythons.items():
                command = [python, str(Path(__file__).with_name("contender.py")), name, str(frames)]
                run = subprocess.run(command, env=os.environ | ONE_THREAD, capture_output=True, text=True)
                if run.returncode:
                    sys.exit(run.stderr)
                rounds[name].append(json.loads(run.stdout))
    ours, theirs = (statistics.median(result["ms"] for result in rounds[name]) for name in pythons)
    answered = " | ".join(f"{rounds[name][0]['answered']:.0%}" for name in pythons)
    return f"| {clip.name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} | {answered} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="an interpreter that has fer")
    parser.add_argument("clips", nargs="*", type=Path, default=[CLIP], help="videos of one moving face")
    arguments = parser.parse_args()
    print("| clip | mien, ms | fer, ms | ratio | frames with every branch | frames where fer found a face |")
    print("|---|---|---|---|---|---|")
    for clip in arguments.clips:
        print(compare(clip, {"mien": sys.executable, "fer": arguments.peer_python}), flush=True)


if __name__ == "__main__":
    main()
