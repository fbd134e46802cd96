"""Signals and gestures, from pixels to the recognizer's results."""

import math
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest

import mien
from mien.face.position import ASSUMED_HFOV_DEG
from mien.pipeline.camera import CameraPipeline
from mien.pipeline.models import Models
from mien.pipeline.options import Options
from mien.policy.affect import valence_arousal
from support import RESTING, SMILING, measurements, scene


def told(results):
    return [(event.name, event.value) for result in results for event in result.events if event.type == "signal"]


def test_a_still_has_a_position_attention_and_valence(recognizer, clip):
    (face,) = recognizer.classify(clip[SMILING])
    assert (face.attending, face.speaking, face.eyes_closed, face.live) == (True, False, False, None)
    assert face.valence > 0.5 and (face.valence, face.arousal) == pytest.approx(valence_arousal(face.scores), abs=1e-3)


def test_position_follows_the_faces_place_its_size_and_the_lens(recognizer, clip):
    def position(recognizer, x, y, side):
        return np.array(recognizer.classify(scene((clip[RESTING], x, y, side)))[0].position)

    near, far, aside = (position(recognizer, *place) for place in [(320, 240, 300), (320, 240, 150), (480, 140, 150)])
    assert 0.3 < near[2] < 0.8 and far[2] / near[2] == pytest.approx(2, rel=0.04)
    focal_px = 320 / math.tan(math.radians(ASSUMED_HFOV_DEG / 2))
    assert focal_px * (aside / aside[2] - far / far[2]) == pytest.approx((160, -100, 0), abs=2)
    with mien.Recognizer(threads=1, hfov_deg=90) as wide:
        assert position(wide, 320, 240, 150)[2] / far[2] == pytest.approx(320 / focal_px, rel=0.02)


def test_a_print_before_a_panning_camera_is_not_live_and_its_position_moves_on_every_frame(recognizer, clip):
    random, results = np.random.default_rng(0), []
    for index in range(80):
        image = scene((clip[SMILING], 160 + 2 * abs(index - 40), 120, 200), size=(400, 240))
        grain = random.integers(0, 7, image.shape, np.uint8)
        results.append(recognizer.process(cv2.add(cv2.blur(image, (1 + 2 * (index % 2), 1)), grain), index / 10))
    assert told(results) == [("attending", True), ("live", False)]
    assert np.all(np.diff([result.faces[0].position[0] for result in results[41:]]) > 0)


def test_someone_who_talks_is_live_and_speaks_once(recognizer, data):
    results = [recognizer.process(*frame) for frame in mien.read_frames(data / "clips/cremad/1001_DFA_NEU_XX.flv")]
    assert [value for name, value in told(results) if name == "speaking"] == [True, False]
    assert results[-1].faces[0].live


def test_a_woman_who_weeps_has_closed_eyes_until_she_looks_up(recognizer, data):
    frames = islice(mien.read_frames(data / "clips/pexels-wolfgang-langer.mp4"), 0, 170, 4)
    faces = [face for frame in frames for face in recognizer.process(*frame).faces]
    assert [(face.eyes_closed, face.attending) for face in faces[6:14]] == [(True, False)] * 8
    assert not faces[-1].eyes_closed


def test_a_nod_is_told_once_and_is_measured_more_often_than_rest(recognizer, clip):
    """The picture is bent as if the face stood out from it as a dome, which turns by up to nine degrees."""
    image = scene((clip[RESTING], 160, 130, 260), size=(320, 260))
    y, x = np.mgrid[:260, :320].astype(np.float32)
    left, top, right, bottom = np.multiply(recognizer.classify(image)[0].box, (320, 260) * 2).tolist()
    apart = np.hypot((x - (left + right) / 2) / (right - left), (y - (top + bottom) / 2) / (bottom - top))
    depth = (right - left) * np.exp(-5 * apart**2)
    angles = [0.16 * math.sin(math.tau * np.clip(2 * (index / 30 - 1.5), 0, 2)) for index in range(90)]
    frames = [cv2.remap(image, x, y + angle * depth, cv2.INTER_LINEAR) for angle in angles]
    results = [recognizer.process(frame, index / 30) for index, frame in enumerate(frames)]
    (nod,) = [event for result in results for event in result.events if event.type == "gesture"]
    assert nod.kind == "nod" and 2.5e6 < nod.capture_us <= 2.9e6
    assert len(measurements(results[50:74])) > 1.5 * len(measurements(results[20:44]))


def test_a_measurement_that_keeps_its_scores_has_its_own_presence(clip):
    with closing(Models(Options(threads=1))) as models:
        models.load()
        pipeline, pairs = CameraPipeline(models, "cam0"), []
        for index, image in enumerate(clip[:100]):
            seen = measurements([pipeline.process(image, index / 30)])
            for measurement, track in zip(seen, pipeline.perception.memories, strict=False):
                if track.keeps_scores and not track.measurement.followed:
                    pairs.append((measurement.quality.presence, track.measurement.presence))
    assert pairs and all(told == measured for told, measured in pairs)
