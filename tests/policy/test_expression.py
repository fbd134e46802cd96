"""Scripted timelines of observations, with no camera."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mien.observation import FrameObservation
from mien.policy.camera import CameraPolicy
from mien.policy.expression import ExpressionPolicy, PolicyConfig
from mien.speech import SpeechDetector
from scripted import THRESHOLDS, filmed, model, seen, syllables

LABELS = ["neutral", "happiness", "surprise", "fear", "anger"]
CALM, HAPPY = np.array([0.9, 0.04, 0.02, 0.02, 0.02]), np.array([0.04, 0.9, 0.02, 0.02, 0.02])
FADING, FLAT = np.array([0.4, 0.35, 0.1, 0.1, 0.05]), np.full(5, 0.2)
PLAIN = model()
distributions = st.lists(st.floats(0.001, 1), min_size=5, max_size=5).map(lambda row: np.array(row) / sum(row))


def events_of(faces, sensitivity=0.5, temporal=PLAIN):
    policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, temporal, sensitivity))
    events = [event for frame in filmed(faces) for event in policy.update(frame)[1]]
    return [event for event in events if event.type == "expression"]


def settle(timeline, fps, sensitivity=0.5, temporal=PLAIN, lips=lambda t_s: 0):
    """Returns the labels and reasons that stretches of (seconds, scores, obstacle) settle into."""
    frames = [stretch[1:] for stretch in timeline for _ in range(round(stretch[0] * fps))]
    faces = (seen(index / fps, *frame, lip_gap=lips(index / fps)) for index, frame in enumerate(frames))
    return [event.label or event.reason for event in events_of(faces, sensitivity, temporal)]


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
    assert all(later - earlier >= 1e6 * THRESHOLDS.hold_s - 1 for earlier, later in pairwise(labelled))


def test_talk_has_its_own_hold():
    patient = model(thresholds=replace(THRESHOLDS, talking_hold_s=0.8))
    brief, long = ([(1, CALM), (length_s, HAPPY), (1, CALM)] for length_s in (0.5, 1.5))
    assert "happiness" in settle(brief, 30, temporal=patient)
    assert settle(brief, 30, temporal=patient, lips=syllables) == ["neutral"]
    assert "happiness" in settle(long, 30, temporal=patient, lips=syllables)


@pytest.mark.parametrize(("lead", "expected"), [(1.2, ["neutral", "happiness"]), (2, ["neutral"])])
def test_a_challenger_must_lead_the_settled_label(lead, expected):
    timeline = [(1, CALM), (2, np.array([0.37, 0.6, 0.01, 0.01, 0.01]))]
    assert settle(timeline, 30, temporal=model(thresholds=replace(THRESHOLDS, lead=lead))) == expected


def test_what_a_covered_face_scores_is_ignored():
    policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, PLAIN, 0.5))
    faces = [seen(at / 30, CALM) if at < 30 else seen(at / 30, HAPPY, "covered") for at in range(60)]
    shown = [policy.update(frame)[0][0] for frame in filmed(faces)]
    assert (shown[-1].reason, shown[-1].scores) == ("covered", shown[29].scores)


def test_each_track_is_found_once_and_lost_once():
    policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, PLAIN, 0.5))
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
        (lambda t_s: np.interp(t_s, [0.1, 0.4], [0, 1]) * (0.2 + 0.02 * np.sin(20 * t_s)), False),
    ],
    ids=["syllables", "a gape", "closing", "jitter", "a gape that trembles"],
)
def test_talk_is_told_from_one_movement(gap, talks, fps):
    speech = SpeechDetector()
    assert max(speech.update(at / fps, gap(at / fps)) for at in range(2 * fps)) == talks
    assert speech.update(5, gap(2)) == 0


@pytest.mark.parametrize(("sensitivity", "reacts_to"), [(0, []), (0.5, ["clear"]), (1, ["faint", "brief", "clear"])])
def test_sensitivity(sensitivity, reacts_to):
    stretches = {"faint": (1, FADING), "brief": (0.14, HAPPY), "clear": (0.6, (HAPPY * 4 + CALM) / 5)}
    shown = {name: settle([(1, CALM), stretch], 60, sensitivity) for name, stretch in stretches.items()}
    assert [name for name, labels in shown.items() if "happiness" in labels] == reacts_to


def test_a_retuned_policy_keeps_its_label_and_goes_on_as_if_it_had_always_been_so():
    eager = PolicyConfig(LABELS, LABELS, PLAIN, 1)
    retuned, always = ExpressionPolicy(PolicyConfig(LABELS, LABELS, PLAIN, 0), 0), ExpressionPolicy(eager, 0)
    for at in range(60):
        retuned.update(seen(at / 30, HAPPY))
        always.update(seen(at / 30, HAPPY))
    retuned.retune(eager)
    assert retuned.settled.verdict.label == "happiness"
    for at in range(60, 120):
        retuned.update(seen(at / 30, np.roll(CALM, 2)))
        always.update(seen(at / 30, np.roll(CALM, 2)))
        assert (retuned.scores, retuned.settled.verdict) == (always.scores, always.settled.verdict)
    assert retuned.settled.verdict.label == "surprise"
