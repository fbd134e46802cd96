"""This module renders videos of a face that rests or talks, poses an expression, and relaxes again."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.capture.frame import Frame
from mien.model.labels import LABELS, NEUTRAL
from mien.perception.finder import Finder
from mien_training.datasets.facekit import FaceKit
from mien_training.datasets.london import Person
from mien_training.synthesis import facs
from mien_training.synthesis.camera import Camera
from mien_training.synthesis.pairs import portrait_of
from mien_training.synthesis.puppet import Puppet

FPS = 25
BEFORE, HELD, AFTER = 35, 22, 20  # Each part lasts this many frames.
STEPS = 4  # An onset is drawn at this many strengths, and each is shown for two frames.
SYLLABLE_FRAMES = 4
TALKING_SHARE = 0.4
NOISE = 1.5  # Each frame gets this many grey levels of its own.


class Onset(NamedTuple):
    label: str
    frames: list[Frame]
    start_s: float  # The expression begins at this time, peaks at the next, and begins to fade at the last.
    peak_s: float
    release_s: float


def onsets(kit: FaceKit, person: Person, finder: Finder, seed: int) -> Iterator[Onset]:
    """Yield one video of each label. In the neutral one the face only shifts a little."""
    random, resting = np.random.default_rng([seed, person.number]), portrait_of(person.resting, finder)
    puppet = Puppet(kit, resting, finder.find(resting)[0], random)
    for label in LABELS:
        camera, framing, pose = Camera.sample(random), int(random.integers(2**31)), random.normal(0, 4, 2)

        def shot(
            weights: dict[str, float], camera: Camera = camera, framing: int = framing, pose: Array = pose
        ) -> Array:
            return camera.shoot(puppet.render(weights, *pose), np.random.default_rng(framing))

        at_rest, shape = shot({}), facs.sample(label, random, silent=label == NEUTRAL)
        before = [at_rest] * BEFORE
        if random.random() < TALKING_SHARE:
            vowels = [shot(facs.shape_weights({"jaw drop": random.uniform(0.1, 0.3)})) for _ in range(2)]
            before = [[at_rest, vowels[0], at_rest, vowels[1]][at // SYLLABLE_FRAMES % 4] for at in range(BEFORE)]
        steps = [shot({name: step / STEPS * w for name, w in shape.items()}) for step in range(1, STEPS + 1)]
        ramp = [image for image in steps[:-1] for _ in range(2)]
        images = before + ramp + [steps[-1]] * HELD + ramp[::-1] + [at_rest] * AFTER
        grain = random.normal(0, NOISE, (5, *at_rest.shape)).astype(np.float32)
        frames = [Frame(cv2.add(image, grain[at % 5], dtype=cv2.CV_8U), at / FPS) for at, image in enumerate(images)]
        peak = BEFORE + len(ramp)
        yield Onset(label, frames, BEFORE / FPS, peak / FPS, (peak + HELD) / FPS)
