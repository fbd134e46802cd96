"""Tracks and references among different people, made from the London set's test portraits."""

import cv2
import numpy as np
import pytest

from mien_training.datasets import london
from support import measurements

SIDE = 240
HEAD = cv2.ellipse(np.zeros((SIDE, SIDE), np.uint8), (120, 118), (62, 88), 0, 0, 360, 1, -1).astype(bool)


@pytest.fixture(scope="module")
def portraits(data):
    def read(path):
        return cv2.resize(cv2.imread(str(path)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    return [(read(person.resting), read(person.smiling)) for person in london.people(data / "london", "test")]


def room(*heads):
    """Each is a portrait and its left edge. The last is in front."""
    canvas = np.full((300, 640, 3), 190, np.uint8)
    for portrait, left in heads:
        canvas[30 : 30 + SIDE, left : left + SIDE][HEAD] = portrait[HEAD]
    return canvas


@pytest.mark.parametrize(("first", "speed", "front_moves"), [(0, 8, True), (2, 4, True), (4, 8, False), (6, 5, False)])
def test_two_people_who_cross_keep_their_numbers(recognizer, portraits, first, speed, front_moves):
    (back, _), (front, _) = portraits[first : first + 2]
    frames = [room((back, x), (front, 400 - x if front_moves else 200)) for x in [0] * 6 + [*range(0, 400, speed)]]
    results = [recognizer.process(frame, index / 30) for index, frame in enumerate(frames)]
    before, after = ([face.face for face in sorted(r.faces, key=lambda f: f.box)] for r in (results[5], results[-1]))
    assert (sorted(before), after) == ([1, 2], before[::-1])
    assert {e.label for result in results for e in result.events if e.type == "expression"} <= {"neutral", None}


def test_every_skin_is_read_at_a_tenth_of_the_exposure(recognizer, data):
    noise, t_s, reasons = np.random.default_rng(0).normal(0, 2, (12, 300, 300, 3)), 0, []
    images = [cv2.resize(cv2.imread(str(path)), (300, 300)) for path in sorted(data.glob("london/neutral_front/*.jpg"))]
    for image in sorted(images, key=lambda image: image[130:190, 120:180].mean())[:10]:
        recognizer.process(np.zeros((8, 8, 3), np.uint8), t_s)  # A new size of frame ends the last person's track.
        frames = (image * 0.1 + noise).round().clip(0, 255).astype(np.uint8)
        *_, result = [recognizer.process(frame, t_s := t_s + 0.1) for frame in frames]
        reasons += [face.reason for face in result.faces]
    assert len(reasons) == 10 and set(reasons) <= {None, "unsure"} and reasons.count(None) >= 8


@pytest.mark.parametrize("hidden", [0, 6])
def test_a_reference_never_passes_to_whoever_takes_the_place(recognizer, portraits, hidden):
    t_s, taken_over = 0, 0
    for (resting, _), (other, _) in zip(portraits[:10], portraits[10:], strict=False):
        frames = [room((resting, 200))] * 8 + [room()] * hidden + [room((other, 200))]
        *_, result = [recognizer.process(frame, t_s := t_s + 0.05) for frame in frames]
        taken_over += len(measurements([result]))
        assert all(set(face.branches) == {"appearance"} for face in measurements([result]))
    assert taken_over >= 8, "the track itself does carry on"
