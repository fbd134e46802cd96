"""Scripted timelines of observations, with no camera."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.observation import FaceMeasurement, FaceObservation, FrameObservation, Quality, ReferenceInfo
from mien.policy.camera import CameraPolicy
from mien.policy.expression import PolicyConfig
from mien.policy.settings import PolicySettings
from mien.policy.speech import SpeechDetector

LABELS = ["neutral", "happiness", "surprise", "fear", "anger"]
CALM, HAPPY = np.array([0.9, 0.04, 0.02, 0.02, 0.02]), np.array([0.04, 0.9, 0.02, 0.02, 0.02])
FADING, FLAT = np.array([0.4, 0.35, 0.1, 0.1, 0.05]), np.full(5, 0.2)
SETTINGS = PolicySettings()
distributions = st.lists(st.floats(0.001, 1), min_size=5, max_size=5).map(lambda row: np.array(row) / sum(row))


def seen(t_s, scores, obstacle=None, track=1):
    """A face with no scores is hidden."""
    measurement = None
    if scores is not None:
        quality, reference = Quality(100, 9, 25, obstacle), ReferenceInfo(0, 0.9)
        measurement = FaceMeasurement(b"", 0, quality, {}, tuple(scores), scores[0], reference)
    return FaceObservation(track, t_s, scores is not None, (0.1, 0.1, 0.2, 0.2), (0, 0, 0), measurement)


def events_of(faces, sensitivity=0.5):
    policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, sensitivity, SETTINGS))
    events = [event for face in faces for event in policy.update(FrameObservation(face.t_s, (face,)))[1]]
    return [event for event in events if event.type == "expression"]


def settle(timeline, fps, sensitivity=0.5):
    """Returns the labels and reasons that stretches of (seconds, scores, obstacle) settle into."""
    frames = [stretch[1:] for stretch in timeline for _ in range(round(stretch[0] * fps))]
    events = events_of((seen(index / fps, *frame) for index, frame in enumerate(frames)), sensitivity)
    return [event.label or event.reason for event in events]


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize(
    ("timeline", "expected"),
    [
        ([(1, CALM), (1, HAPPY), (1, CALM)], ["neutral", "happiness", "neutral"]),
        ([(1, CALM), (0.1, HAPPY), (1, CALM)], ["neutral"]),
        ([(1, HAPPY), (2, FADING)], ["happiness"]),
        ([(1, HAPPY), (1, FLAT)], ["happiness", "unsure"]),
        ([(1, CALM), (1, HAPPY, "turned")], ["neutral", "turned"]),
        ([(1, HAPPY), (0.2, None), (1, HAPPY)], ["happiness"]),
        ([(1, HAPPY), (1, HAPPY, "turned"), (1, HAPPY, "dark")], ["happiness", "turned", "dark"]),
        ([(1, HAPPY), (0.8, None)], ["happiness", "covered"]),
        ([(1, HAPPY, "dark"), (0.8, None)], ["dark"]),
    ],
    ids=["change", "flicker", "hysteresis", "unsure", "obstacle", "brief", "another obstacle", "hidden", "faded"],
)
def test_timelines(timeline, expected, fps):
    assert settle(timeline, fps) == expected


@pytest.mark.parametrize("other", [(np.roll(CALM, 3),), (CALM, "turned")], ids=["labels", "a label and an obstacle"])
def test_a_label_falls_when_its_challenger_keeps_changing(other):
    first, second, *_ = settle([(1, HAPPY), *[(0.13, CALM), (0.13, *other)] * 8], 30)
    assert first == "happiness" and second in ("unsure", "turned")


@given(st.floats(0, 1), st.lists(distributions, max_size=12))
def test_a_new_label_has_the_top_score_at_any_sensitivity(sensitivity, stretches):
    faces = (seen(frame / 10, scores) for frame, scores in enumerate(np.repeat(stretches, 8, axis=0)))
    for event in events_of(faces, sensitivity):
        assert event.label in (None, max(event.scores, key=event.scores.get))


@given(st.lists(st.tuples(st.floats(0, 0.3), st.sampled_from([CALM, HAPPY, FLAT])), max_size=60))
def test_no_label_lasts_less_than_the_hold(steps):
    times_s = np.cumsum([step_s for step_s, _ in steps])
    events = events_of(seen(t_s, scores) for t_s, (_, scores) in zip(times_s, steps, strict=True))
    for event in events:
        assert event.since_us <= event.capture_us and (event.label is None) == (event.reason is not None)
    labelled = [event.capture_us for event in events if event.label]
    assert all(later - earlier >= 1e6 * SETTINGS.hold_s - 1 for earlier, later in pairwise(labelled))


def test_each_track_is_found_once_and_lost_once():
    policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, 0.5, SETTINGS))
    frames = [FrameObservation(0, tuple(seen(0, CALM, track=n) for n in tracks)) for tracks in ([1], [1, 2], [2])]
    events = [event for frame in frames for event in policy.update(frame)[1]] + policy.lose_all("camera")
    assert [(event.face, getattr(event, "reason", "found")) for event in events] == [
        (1, "found"),
        (2, "found"),
        (1, "gone"),
        (2, "camera"),
    ]


@pytest.mark.parametrize("fps", [15, 30, 60])
@pytest.mark.parametrize(
    ("gap", "talks"),
    [
        (lambda t_s: 0.05 + 0.04 * np.sin(2 * np.pi * 3 * t_s), True),
        (lambda t_s: np.interp(t_s, [0.1, 0.4], [0, 0.3]), False),
        (lambda t_s: np.interp(t_s, [0.1, 0.4], [0.1, 0]), False),
        (lambda t_s: 0.01 * np.sin(50 * t_s), False),
    ],
    ids=["syllables", "a gape", "closing", "jitter"],
)
def test_talk_is_told_from_one_movement(gap, talks, fps):
    speech = SpeechDetector(SETTINGS)
    assert max(speech.update(at / fps, gap(at / fps)) for at in range(2 * fps)) == talks
    assert speech.update(4, gap(2)) == 0


@pytest.mark.parametrize(("sensitivity", "reacts_to"), [(0, []), (0.5, ["clear"]), (1, ["faint", "brief", "clear"])])
def test_sensitivity(sensitivity, reacts_to):
    stretches = {"faint": (1, FADING), "brief": (0.14, HAPPY), "clear": (0.6, (HAPPY * 4 + CALM) / 5)}
    shown = {name: settle([(1, CALM), stretch], 60, sensitivity) for name, stretch in stretches.items()}
    assert [name for name, labels in shown.items() if "happiness" in labels] == reacts_to
