"""Expressions as mixtures of action units, and action units as mixtures of ICT-FaceKit shapes."""

from collections import defaultdict

import numpy as np

# A trailing underscore stands for a left and a right shape.
UNITS: dict[str, dict[str, float]] = {
    "inner brow raiser": {"browInnerUp_": 1.1},
    "outer brow raiser": {"browOuterUp_": 1.0},
    "brow lowerer": {"browDown_": 1.5},
    "upper lid raiser": {"eyeWide_": 1.0},
    "cheek raiser": {"cheekSquint_": 0.7, "cheekRaiser_": 0.4, "eyeSquint_": 0.4},
    "lid tightener": {"eyeSquint_": 1.0, "eyeBlink_": 0.25},
    "nose wrinkler": {"noseSneer_": 0.9, "browDown_": 0.4},
    "upper lip raiser": {"mouthUpperUp_": 0.7},
    "lip corner puller": {"mouthSmile_": 1.0},
    "dimpler": {"mouthDimple_": 1.0, "mouthSmile_": 0.15},
    "lip corner depressor": {"mouthFrown_": 1.2},
    "lower lip depressor": {"mouthLowerDown_": 1.0},
    "chin raiser": {"mouthShrugLower": 0.8, "mouthShrugUpper": 0.35},
    "lip stretcher": {"mouthStretch_": 1.0},
    "lip tightener": {"mouthPucker": 0.35, "mouthRollLower": 0.3, "mouthRollUpper": 0.3},
    "lip pressor": {"mouthPress_": 0.8, "mouthRollLower": 0.3, "mouthRollUpper": 0.3},
    "jaw drop": {"jawOpen": 1.0},
    "lid droop": {"eyeBlink_": 1.0},
}
# For each unit: how often it takes part, and its weakest and strongest.
EXPRESSIONS: dict[str, dict[str, tuple[float, float, float]]] = {
    "neutral": {"lid droop": (0.2, 0.1, 1.0), "jaw drop": (0.2, 0.0, 0.08)},
    "anger": {
        "brow lowerer": (0.95, 0.4, 1.1),
        "lid tightener": (0.7, 0.3, 1.0),
        "upper lid raiser": (0.2, 0.3, 0.8),
        "lip tightener": (0.8, 0.3, 1.0),
        "lip pressor": (0.7, 0.3, 1.0),
        "chin raiser": (0.7, 0.15, 0.6),
    },
    "contempt": {
        "dimpler": (1.0, 0.5, 1.2),
        "lip corner puller": (0.5, 0.1, 0.45),
        "lip pressor": (0.5, 0.2, 0.8),
        "chin raiser": (0.3, 0.1, 0.4),
    },
    "disgust": {
        "nose wrinkler": (0.95, 0.4, 1.1),
        "upper lip raiser": (0.6, 0.2, 0.9),
        "brow lowerer": (0.7, 0.2, 0.8),
        "lid tightener": (0.7, 0.3, 1.0),
        "cheek raiser": (0.6, 0.3, 1.0),
        "chin raiser": (0.6, 0.2, 0.7),
        "lip corner depressor": (0.3, 0.2, 0.6),
        "lower lip depressor": (0.2, 0.2, 0.7),
    },
    "fear": {
        "inner brow raiser": (0.9, 0.4, 1.1),
        "outer brow raiser": (0.5, 0.2, 0.6),
        "brow lowerer": (0.75, 0.2, 0.8),
        "upper lid raiser": (0.75, 0.3, 1.0),
        "lip stretcher": (0.95, 0.4, 1.2),
        "lower lip depressor": (0.8, 0.3, 1.0),
        "upper lip raiser": (0.3, 0.1, 0.4),
        "jaw drop": (0.7, 0.03, 0.25),
    },
    "happiness": {
        "lip corner puller": (1.0, 0.5, 1.15),
        "cheek raiser": (0.85, 0.3, 1.0),
        "upper lip raiser": (0.7, 0.2, 0.6),
        "lower lip depressor": (0.7, 0.2, 1.0),
        "jaw drop": (0.5, 0.02, 0.25),
    },
    "sadness": {
        "inner brow raiser": (0.85, 0.3, 1.1),
        "brow lowerer": (0.75, 0.2, 0.8),
        "lip corner depressor": (0.95, 0.4, 1.1),
        "chin raiser": (0.85, 0.2, 0.9),
        "lid droop": (0.4, 0.1, 0.35),
    },
    "surprise": {
        "inner brow raiser": (0.97, 0.5, 1.2),
        "outer brow raiser": (0.97, 0.4, 1.1),
        "upper lid raiser": (0.9, 0.4, 1.1),
        "jaw drop": (0.95, 0.15, 0.9),
        "lip tightener": (0.3, 0.2, 0.7),
    },
}
TREMOR = 0.05  # no face is ever quite still


def shape_weights(units: dict[str, float], left: float = 1.0, right: float = 1.0) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for unit, strength in units.items():
        for shape, share in UNITS[unit].items():
            sides = {shape + "L": left, shape + "R": right} if shape.endswith("_") else {shape: 1.0}
            for name, gain in sides.items():
                weights[name] += strength * share * gain
    return weights


def sample(label: str, random: np.random.Generator) -> dict[str, float]:
    """The shape weights of one way to show a label."""
    units = {unit: abs(random.normal(0, TREMOR)) for unit in UNITS if unit != "jaw drop"}
    vigour = random.uniform(0.6, 1.1)
    for unit, (chance, weakest, strongest) in EXPRESSIONS[label].items():
        if random.random() < chance:
            units[unit] = vigour * random.uniform(weakest, strongest)
    sides = random.uniform(0.85, 1.15, 2)
    if label == "contempt" and random.random() < 0.7:
        sides[random.integers(2)] = random.uniform(0, 0.4)
    return shape_weights(units, *sides)
