"""This module draws the creases that each shape folds into the skin, between points of the face mesh."""

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from mien.arrays import Array
from mien.face.landmarks import Landmarks

Line = tuple[list[int], list[int]]  # The first is on the person's right, which is the image's left.
_FOLD: Line = ([129, 203, 206, 216, 212, 202], [358, 423, 426, 436, 432, 422])
_SNEER: Line = ([198, 209, 129, 206, 216], [420, 429, 358, 426, 436])
_UNDER_EYE: Line = ([31, 228, 229, 230, 231, 232], [261, 448, 449, 450, 451, 452])
# Each shape has lines, each with a width in the eyes' distance and a depth at full strength.
CREASES: dict[str, list[tuple[Line, float, float]]] = {
    "browInnerUp_": [
        (([69, 108, 151, 337], [299, 337, 151, 108]), 0.01, 0.09),
        (([67, 109, 10, 338], [297, 338, 10, 109]), 0.01, 0.07),
    ],
    "browOuterUp_": [
        (([68, 104, 69, 108], [298, 333, 299, 337]), 0.01, 0.14),
        (([54, 103, 67], [284, 332, 297]), 0.01, 0.1),
    ],
    "browDown_": [
        (([108, 107, 55, 193], [337, 336, 285, 417]), 0.014, 0.17),
        (([55, 221, 222], [285, 441, 442]), 0.035, 0.1),
    ],
    "noseSneer_": [
        (([189, 193, 168, 417], [413, 417, 168, 193]), 0.012, 0.15),
        (([6, 122, 188, 114], [6, 351, 412, 343]), 0.012, 0.22),
        (([196, 174, 217, 126], [419, 399, 437, 355]), 0.012, 0.2),
        (_SNEER, 0.022, 0.35),
    ],
    "mouthUpperUp_": [(_SNEER, 0.022, 0.35)],
    "mouthSmile_": [(_FOLD, 0.02, 0.3)],
    "mouthStretch_": [(([206, 216, 212, 202, 211], [426, 436, 432, 422, 431]), 0.02, 0.18)],
    "mouthDimple_": [(([186, 57, 43], [410, 287, 273]), 0.022, 0.22)],
    "mouthFrown_": [(([61, 57, 202, 210], [291, 287, 422, 430]), 0.02, 0.16)],
    "cheekSquint_": [(_UNDER_EYE, 0.014, 0.25), (([130, 226, 35, 143], [359, 446, 265, 372]), 0.01, 0.2)],
    "eyeSquint_": [(_UNDER_EYE, 0.012, 0.1)],
    "mouthShrugLower": [(([204, 182, 83, 18, 313], [424, 406, 313, 18, 83]), 0.025, 0.2)],
}
STEPS = 24
SCATTER = 0.012  # A line's points stray by this share of the eyes' distance.


def shadows(face: Landmarks, size: tuple[int, ...], random: np.random.Generator) -> dict[str, Array]:
    """Return how much each shape darkens each pixel of the portrait. Place and depth differ by person."""
    maps: dict[str, Array] = {}
    scale, age = face.head.scale, random.uniform(0.3, 1.3)
    for shape, creases in CREASES.items():
        for sides, width, depth in creases:
            depth *= age * random.uniform(0.4, 1.4)
            for side, line in zip("RL", sides, strict=True):
                points = face.points[line, :2] + random.normal(0, SCATTER * scale, (len(line), 2))
                name = shape + side if shape.endswith("_") else shape
                maps[name] = maps.get(name, 0) + depth * _groove(points, width * scale, size)
    return maps


def _groove(points: Array, width_px: float, size: tuple[int, ...]) -> Array:
    """Return a dark line that fades at its ends, between ridges that catch a little light."""
    along = np.linspace(0, 1, STEPS)
    curve = CubicSpline(np.linspace(0, 1, len(points)), points, bc_type="natural")(along).round().astype(int).tolist()
    line = np.zeros(size, np.float32)
    for start, end, at in zip(curve, curve[1:], along + 0.5 / STEPS, strict=False):
        cv2.line(line, start, end, (float(np.sin(np.pi * at) ** 0.6),))
    groove: Array = cv2.GaussianBlur(line, (0, 0), width_px) - 0.7 * cv2.GaussianBlur(line, (0, 0), 2.5 * width_px)
    return groove / max(float(groove.max()), 1e-6)
