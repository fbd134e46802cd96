"""Measure the CPU time for a 640x480 frame: mien beside its peers, one thread each, taking turns in one run.

Run it with `make benchmark`, which installs each peer in an environment of its own. Beside each time is the
share of frames in which a face was found.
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

from contender import CONTENDERS
from mien.arrays import Array
from mien.capture import recordings
from mien.clip import CLIP

WIDTH, HEIGHT, MAX_FRAMES, ROUNDS = 640, 480, 120, 3
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"], "1")


def filled(clip: Path) -> list[Array]:
    """Return a clip's frames scaled to fill the picture, forwards then backwards so that rounds join without a cut."""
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
    ms = {name: statistics.median(result["ms"] for result in rounds[name]) for name in CONTENDERS}
    cells = [f"{ms[name]:.2f} ({rounds[name][0]['found']:.0%})" for name in CONTENDERS]
    ratios = [f"{ms[name] / ms['fer, fastest']:.2f}" for name in CONTENDERS if name.startswith("mien")]
    return f"| {clip.name} | {' | '.join(cells)} | {', '.join(ratios)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fer", help="an interpreter that has fer")
    parser.add_argument("mediapipe", help="one that has mediapipe")
    parser.add_argument("clips", nargs="*", type=Path, default=[CLIP], help="videos of one moving face")
    arguments = parser.parse_args()
    pythons = {name: vars(arguments).get(name.partition(",")[0], sys.executable) for name in CONTENDERS}
    print(f"| clip | {' | '.join(CONTENDERS)} | mien's two, over fer's fastest |\n{'|---' * (len(CONTENDERS) + 2)}|")
    for clip in arguments.clips:
        print(compare(clip, pythons), flush=True)


if __name__ == "__main__":
    main()
