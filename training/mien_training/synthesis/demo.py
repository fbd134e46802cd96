"""Render the demo clip: `python -m mien_training.synthesis.demo PORTRAIT FACEKIT OUT.mp4`.

It needs ffmpeg. The bundled clip comes from the public-domain portrait of Grace Hopper that matplotlib ships.
"""

import math
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from mien.capture.images import read_image
from mien.face.crop import cut
from mien.face.roi import RotatedRoi
from mien.perception.finder import Finder
from mien.runtime import open_runtime
from mien_training.datasets import facekit
from mien_training.synthesis.facs import shape_weights
from mien_training.synthesis.puppet import Puppet

FPS, WIDTH, HEIGHT, SECONDS = 30, 640, 480, 6.5
RAMP_S = 0.3
SMILE = {
    "lip corner puller": 1.0,
    "cheek raiser": 0.7,
    "upper lip raiser": 0.5,
    "lower lip depressor": 0.8,
    "jaw drop": 0.12,
}
SURPRISE = {
    "inner brow raiser": 1.1,
    "outer brow raiser": 1.0,
    "upper lid raiser": 1.1,
    "jaw drop": 0.65,
    "lip tightener": 0.5,
}
SCRIPT = ((1.3, 2.9, SMILE), (4.0, 5.6, SURPRISE))  # Each has its start and end in seconds.


def render(portrait: Path, kit: Path, target: Path) -> None:
    finder, original = Finder(open_runtime()), read_image(portrait)
    face, width = finder.find(original)[0].region, original.shape[1]
    image = cut(original, RotatedRoi(width / 2, face.y, 0.98 * width, face.angle), WIDTH)
    puppet = Puppet(facekit.load(kit), image, finder.find(image)[0], np.random.default_rng(0))
    frames = []
    for t_s in np.arange(round(SECONDS * FPS)) / FPS:
        units = {}
        for start_s, end_s, expression in SCRIPT:
            if (ramp := min(t_s - start_s, end_s - t_s, RAMP_S) / RAMP_S) > 0:
                units = {unit: strength * math.sin(ramp * math.pi / 2) ** 2 for unit, strength in expression.items()}
        posed = puppet.render(shape_weights(units), yaw_deg=4 * math.sin(1.3 * t_s))
        sway = RotatedRoi(
            WIDTH / 2 + 25 * math.sin(t_s),
            WIDTH / 2 + 8 * math.sin(1.7 * t_s),
            0.9 * WIDTH,
            0.04 * math.sin(0.8 * t_s),
        )
        frame = cut(posed, sway, WIDTH)[(WIDTH - HEIGHT) // 2 :][:HEIGHT]
        cv2.putText(
            frame,
            "synthetic",
            (12, HEIGHT - 14),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.7,
            (255, 255, 255),
            2,
            cv2.LINE_AA,
        )
        frames.append(frame.tobytes())
    # OpenCV's writer has no quality setting, and its files are many times larger.
    encode = f"ffmpeg -v error -y -f rawvideo -pix_fmt bgr24 -s {WIDTH}x{HEIGHT} -r {FPS} -i - -pix_fmt yuv420p -crf 26"
    subprocess.run([*encode.split(), str(target)], input=b"".join(frames), check=True)


if __name__ == "__main__":
    render(*map(Path, sys.argv[1:]))
