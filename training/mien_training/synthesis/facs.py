"""Expressions are mixtures of action units, and action units are mixtures of ICT-FaceKit shapes."""

from collections import defaultdict

import numpy as np

from mien.model.labels import NEUTRAL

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
    "lip pucker": {"mouthPucker": 1.0},
    "lip stretcher": {"mouthStretch_": 1.0},
    "lip funneler": {"mouthFunnel": 1.0},
    "lip tightener": {"mouthPucker": 0.35, "mouthRollLower": 0.3, "mouthRollUpper": 0.3},
    "lip pressor": {"mouthPress_": 0.8, "mouthRollLower": 0.3, "mouthRollUpper": 0.3},
    "lip suck": {"mouthRollLower": 1.0, "mouthRollUpper": 1.0},
    "jaw drop": {"jawOpen": 1.0},
    "lid droop": {"eyeBlink_": 1.0},
}
Mix = dict[str, tuple[float, float, float]]  # Each unit has its chance, and its weakest and strongest value.

_GLARE: Mix = {"brow lowerer": (0.95, 0.4, 1.2), "lid tightener": (0.7, 0.3, 1.0), "upper lid raiser": (0.25, 0.3, 0.9)}
_ALARM: Mix = {
    "inner brow raiser": (0.92, 0.4, 1.2),
    "outer brow raiser": (0.6, 0.2, 0.9),
    "brow lowerer": (0.7, 0.2, 0.8),
    "upper lid raiser": (0.8, 0.3, 1.1),
}
_GRIEF: Mix = {"inner brow raiser": (0.9, 0.3, 1.1), "brow lowerer": (0.75, 0.2, 0.8), "lid droop": (0.4, 0.1, 0.35)}
_WONDER: Mix = {
    "inner brow raiser": (0.97, 0.5, 1.2),
    "outer brow raiser": (0.97, 0.4, 1.1),
    "upper lid raiser": (0.9, 0.4, 1.2),
}
_SQUINT: Mix = {"brow lowerer": (0.75, 0.2, 0.9), "lid tightener": (0.7, 0.3, 1.0), "cheek raiser": (0.6, 0.3, 1.0)}
_POUT: Mix = {"lip corner depressor": (0.95, 0.4, 1.2), "chin raiser": (0.85, 0.2, 0.9)}
_SMIRK: Mix = {"dimpler": (1.0, 0.5, 1.3), "lip corner puller": (0.5, 0.1, 0.5), "lip pressor": (0.6, 0.2, 1.0)}
_TALK: Mix = {"inner brow raiser": (0.3, 0.1, 0.4), "outer brow raiser": (0.25, 0.1, 0.4), "lid droop": (0.15, 0.1, 1)}
# These are the ways to show each label, and how common each is.
VARIANTS: dict[str, list[tuple[float, Mix]]] = {
    NEUTRAL: [
        (5, {"lid droop": (0.25, 0.1, 1.0), "jaw drop": (0.3, 0.0, 0.12), "lip corner puller": (0.35, 0.05, 0.3)}),
        (2, _TALK | {"jaw drop": (1, 0.04, 0.3), "lower lip depressor": (0.6, 0.1, 0.5)}),  # saying "ah"
        (1, _TALK | {"jaw drop": (1, 0.02, 0.2), "lip pucker": (0.8, 0.2, 0.7), "lip funneler": (0.6, 0.1, 0.6)}),
        (1, _TALK | {"lower lip depressor": (1, 0.2, 0.6), "upper lip raiser": (0.6, 0.1, 0.35)}),  # "ee" and "s"
        (0.5, _TALK | {"lip pressor": (1, 0.1, 0.45)}),  # "m"
    ],
    "anger": [
        (5, _GLARE | {"lip tightener": (0.9, 0.4, 1.2), "lip pressor": (0.7, 0.3, 1), "chin raiser": (0.7, 0.2, 0.7)}),
        (2, _GLARE | {"lip pressor": (0.8, 0.3, 1), "chin raiser": (0.8, 0.3, 0.8), "nose wrinkler": (0.5, 0.1, 0.3)}),
        (
            4,
            {"lid tightener": (0.9, 0.5, 1.4), "brow lowerer": (0.75, 0.3, 1.2), "cheek raiser": (0.5, 0.3, 0.9)}
            | {"lip suck": (0.9, 0.3, 0.9), "lip pressor": (0.7, 0.3, 1), "lip tightener": (0.6, 0.4, 1.2)}
            | {"chin raiser": (0.9, 0.3, 1.1), "dimpler": (0.3, 0.2, 0.6), "nose wrinkler": (0.25, 0.1, 0.35)},
        ),
        (1, _GLARE | {"lip pucker": (0.6, 0.1, 0.5), "lip corner depressor": (0.4, 0.1, 0.4)}),
        (
            1,
            _GLARE
            | {"upper lid raiser": (0.8, 0.4, 1.1), "lid tightener": (0.3, 0.2, 0.6), "jaw drop": (0.6, 0.05, 0.5)}
            | {
                "upper lip raiser": (0.8, 0.2, 0.6),
                "lower lip depressor": (1, 0.4, 1),
                "lip funneler": (0.4, 0.1, 0.5),
            },
        ),
    ],
    "contempt": [(4, _SMIRK | {"chin raiser": (0.3, 0.1, 0.4)}), (1, {"lip corner puller": (1, 0.4, 0.8)})],
    "disgust": [
        (
            5,
            _SQUINT
            | {"nose wrinkler": (1, 0.6, 1.3), "upper lip raiser": (0.6, 0.2, 0.9), "chin raiser": (0.6, 0.2, 0.7)}
            | {"lip corner depressor": (0.3, 0.2, 0.6)},
        ),
        (
            3,
            _SQUINT
            | {
                "upper lip raiser": (1, 0.6, 1.3),
                "nose wrinkler": (0.8, 0.3, 1),
                "lower lip depressor": (0.5, 0.2, 0.8),
            }
            | {"lip corner depressor": (0.5, 0.2, 0.8), "jaw drop": (0.4, 0.03, 0.2)},
        ),
    ],
    "fear": [
        (
            5,
            _ALARM
            | {"lip stretcher": (1, 0.4, 1.3), "lower lip depressor": (0.85, 0.3, 1), "jaw drop": (0.7, 0.03, 0.25)}
            | {"upper lip raiser": (0.3, 0.1, 0.4), "lip corner puller": (0.3, 0.1, 0.35)},
        ),
        (
            2,
            _ALARM
            | {"brow lowerer": (1, 0.4, 0.9), "upper lid raiser": (1, 0.6, 1.3), "jaw drop": (0.9, 0.05, 0.45)}
            | {"lip stretcher": (0.7, 0.2, 0.6), "lower lip depressor": (0.6, 0.2, 0.6)},
        ),
    ],
    "happiness": [
        (
            4,
            {"lip corner puller": (1, 0.6, 1.2), "cheek raiser": (0.85, 0.3, 1), "upper lip raiser": (0.8, 0.2, 0.6)}
            | {
                "lower lip depressor": (0.8, 0.2, 1),
                "jaw drop": (0.5, 0.02, 0.3),
                "outer brow raiser": (0.2, 0.1, 0.5),
            },
        ),
        (1, {"lip corner puller": (1, 0.7, 1.15), "cheek raiser": (1, 0.3, 1)}),
    ],
    "sadness": [
        (6, _GRIEF | _POUT),
        (
            2,
            _POUT
            | {
                "lid droop": (0.5, 0.1, 0.35),
                "inner brow raiser": (0.7, 0.4, 1.2),
                "outer brow raiser": (0.4, 0.2, 0.7),
            },
        ),
        (1, _GRIEF | {"inner brow raiser": (1, 0.6, 1.2), "brow lowerer": (1, 0.4, 0.9)}),
    ],
    "surprise": [
        (5, _WONDER | {"jaw drop": (1, 0.25, 1.0), "lip pucker": (0.4, 0.1, 0.4), "lip funneler": (0.3, 0.1, 0.4)}),
        (2, _WONDER | {"jaw drop": (0.9, 0.08, 0.3), "lip funneler": (0.3, 0.1, 0.4)}),
    ],
}
TREMOR = 0.07  # No face is ever quite still.
LOPSIDED = 0.12  # This is the usual difference between a unit's two sides.


def shape_weights(units: dict[str, float], left: float = 1.0, right: float = 1.0) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for unit, strength in units.items():
        for shape, share in UNITS[unit].items():
            sides = {shape + "L": left, shape + "R": right} if shape.endswith("_") else {shape: 1.0}
            for name, gain in sides.items():
                weights[name] += strength * share * gain
    return weights


def sample(label: str, random: np.random.Generator, *, silent: bool = False) -> dict[str, float]:
    """Return the shape weights of one way to show a label. A neutral face may be talking, unless it is `silent`."""
    shares = np.array([share for share, _ in VARIANTS[label]])
    _, mix = VARIANTS[label][0 if silent else random.choice(len(shares), p=shares / shares.sum())]
    units = {unit: abs(random.normal(0, TREMOR)) for unit in UNITS if unit != "jaw drop"}
    vigour = random.uniform(0.6, 1.1)
    for unit, (chance, weakest, strongest) in mix.items():
        if random.random() < chance:
            units[unit] = vigour * random.uniform(weakest, strongest)
    sides = np.ones(2)
    if label == "contempt" and (random.random() < 0.6 or "dimpler" not in mix):
        sides[random.integers(2)] = random.uniform(0, 0.4)
    return {name: w * np.exp(random.normal(0, LOPSIDED)) for name, w in shape_weights(units, *sides).items()}
