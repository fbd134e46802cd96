from itertools import groupby, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.expression.gate import gated, obstacle
from mien.expression.reference import RestingReference
from mien.expression.smoothing import HOLD_S, Smoother
from mien.expression.speech import Speech
from mien.face.likeness import Likeness
from mien.model import fusion

LABELS = ["neutral", "happiness", "surprise", "fear", "anger"]
CALM, HAPPY = np.array([0.9, 0.04, 0.02, 0.02, 0.02]), np.array([0.04, 0.9, 0.02, 0.02, 0.02])
FADING, FLAT = np.array([0.4, 0.35, 0.1, 0.1, 0.05]), np.full(5, 0.2)
distributions = st.lists(st.floats(0.001, 1), min_size=5, max_size=5).map(lambda row: np.array(row) / sum(row))


def settle(timeline, fps, sensitivity=0.5):
    """The labels, and their reasons, that (seconds, scores, obstacle) stretches settle into."""
    smoother, states = Smoother(LABELS, 0, sensitivity), []
    frames = [stretch[1:] for stretch in timeline for _ in range(round(stretch[0] * fps))]
    for index, frame in enumerate(frames):
        smoother.update(index / fps, *frame)
        states.append(smoother.label or smoother.reason)
    return [state for state, _ in groupby(states)][1:]


def sight(yaw=0, pitch=0, size=100, presence=25, gap=0.0):
    points, head = np.zeros((468, 3)), SimpleNamespace(pose=(yaw, pitch, 0), scale=1)
    points[14, 1] = gap
    return SimpleNamespace(views={}, landmarks=SimpleNamespace(size=size, head=head, presence=presence, points=points))


def offered(reference, looks_neutral, t_s, calm=True, sharpness=1, **seen):
    reading = SimpleNamespace(sight=sight(**seen))
    for at_s in (t_s, t_s + 0.1):
        reference.offer(reading, Likeness(np.ones(1), sharpness), looks_neutral, at_s, calm=calm)
    return reading


def chosen(reference, yaw=0, doubted=False, resembles=True):
    return reference.choose(
        SimpleNamespace(landmarks=sight(yaw).landmarks, doubted=doubted, resembles=lambda _: resembles)
    )


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize(
    ("timeline", "expected"),
    [
        ([(1, CALM), (1, HAPPY), (1, CALM)], ["neutral", "happiness", "neutral"]),
        ([(1, CALM), (0.1, HAPPY), (1, CALM)], ["neutral"]),
        ([(1, HAPPY), (2, FADING)], ["happiness"]),
        ([(1, HAPPY), (1, FLAT)], ["happiness", "unsure"]),
        ([(1, CALM), (1, HAPPY, "turned")], ["neutral", "turned"]),
        ([(1, HAPPY), (0.2, None, "covered"), (1, HAPPY)], ["happiness"]),
        ([(1, HAPPY), (1, HAPPY, "turned"), (1, HAPPY, "dark")], ["happiness", "turned", "dark"]),
    ],
    ids=["change", "flicker", "hysteresis", "unsure", "obstacle", "brief obstacle", "another obstacle"],
)
def test_timelines(timeline, expected, fps):
    assert settle(timeline, fps) == expected


@pytest.mark.parametrize("other", [(np.roll(CALM, 3),), (CALM, "turned")], ids=["labels", "a label and an obstacle"])
def test_a_label_falls_when_its_challenger_keeps_changing(other):
    assert settle([(1, HAPPY), *[(0.13, CALM), (0.13, *other)] * 8], 30)[:2] in (
        ["happiness", "unsure"],
        ["happiness", "turned"],
    )


@given(st.floats(0, 1), st.lists(distributions, max_size=12))
def test_a_new_label_has_the_top_score_at_any_sensitivity(sensitivity, stretches):
    smoother = Smoother(LABELS, 0, sensitivity)
    for frame, scores in enumerate(np.repeat(stretches, 8, axis=0)):
        before = smoother.label
        smoother.update(frame / 10, scores)
        assert smoother.label in (before, None, LABELS[smoother.scores.argmax()])


@given(st.lists(st.tuples(st.floats(0, 0.3), st.sampled_from([CALM, HAPPY, FLAT])), max_size=60))
def test_no_label_lasts_less_than_the_hold(steps):
    smoother, t_s, changes = Smoother(LABELS, 0, 0.5), 0.0, []
    for step_s, scores in steps:
        t_s, before = t_s + step_s, smoother.label
        smoother.update(t_s, scores)
        changes += [t_s] * (smoother.label != before)
        assert smoother.since_s <= t_s
        assert (smoother.label is None) == (smoother.reason is not None)
    assert all(later - earlier >= HOLD_S for earlier, later in pairwise(changes))


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (sight(30, 20), None),
        (sight(-40), "turned"),
        (sight(0, 30), "turned"),
        (sight(size=20), "small"),
        (sight(presence=5), "covered"),
    ],
)
def test_obstacles(seen, reason):
    assert obstacle(seen) == reason


@pytest.mark.parametrize(
    ("offer", "replaces"),
    [
        ({"looks_neutral": 0.85, "t_s": 1}, True),
        ({"looks_neutral": 0.7, "t_s": 1}, False),
        ({"looks_neutral": 0.7, "t_s": 60}, True),
        ({"looks_neutral": 0.3, "t_s": 3600}, False),
        ({"looks_neutral": 0.85, "t_s": 3600, "calm": False}, False),
        ({"looks_neutral": 0.99, "t_s": 1, "calm": False}, True),
        ({"looks_neutral": 0.85, "t_s": 1, "sharpness": 0.6}, False),
        ({"looks_neutral": 0.85, "t_s": 1, "gap": 0.1}, False),
    ],
    ids=["better", "worse", "worse but fresh", "held", "held and subtle", "relaxed", "blurred", "talking"],
)
def test_what_replaces_the_resting_reference(offer, replaces):
    reference = RestingReference(0.6)
    first, second = offered(reference, 0.8, 0), offered(reference, **offer)
    assert chosen(reference) is (second if replaces else first)


def test_a_moment_of_neutral_within_an_expression_is_no_rest():
    reference = RestingReference(0.6)
    for frame, looks_neutral in enumerate([0.2, 0.7, 0.7, 0.3, 0.7, 0.2]):
        reference.offer(SimpleNamespace(sight=sight()), Likeness(np.ones(1), 1), looks_neutral, frame / 30, calm=True)
    assert chosen(reference) is None


def test_each_pose_has_its_own_reference():
    reference = RestingReference(0.6)
    frontal, turned = offered(reference, 0.9, 0), offered(reference, 0.85, 1, yaw=25)
    assert chosen(reference, 5) is frontal and chosen(reference, 20) is turned


def test_a_reference_in_doubt_waits_for_its_own_face():
    reference = RestingReference(0.6)
    first = offered(reference, 0.9, 0)
    assert chosen(reference, doubted=True, resembles=False) is None
    assert chosen(reference, resembles=False) is None
    assert chosen(reference) is first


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
    speech = Speech()
    assert max(speech.update(at / fps, gap(at / fps)) for at in range(2 * fps)) == talks
    assert speech.update(4, gap(2)) == 0


@pytest.mark.parametrize(("sensitivity", "reacts_to"), [(0, []), (0.5, ["clear"]), (1, ["faint", "brief", "clear"])])
def test_sensitivity(sensitivity, reacts_to):
    stretches = {"faint": (1, FADING), "brief": (0.14, HAPPY), "clear": (0.6, (HAPPY * 4 + CALM) / 5)}
    shown = {name: settle([(1, CALM), stretch], 60, sensitivity) for name, stretch in stretches.items()}
    assert [name for name, labels in shown.items() if "happiness" in labels] == reacts_to


@given(distributions, st.floats(0, 0.999))
def test_the_gate_raises_neutral_and_keeps_the_odds_of_the_rest(fused, looks_neutral):
    scores = gated(fused, 0, looks_neutral)
    assert scores.sum() == pytest.approx(1)
    assert scores[0] == max(fused[0], looks_neutral)
    assert scores[1:] / scores[1] == pytest.approx(fused[1:] / fused[1])


@given(distributions, distributions)
def test_a_branch_that_answers_alone_is_unchanged_by_its_weights(probabilities, weights):
    assert fusion.fuse([probabilities], [weights]) == pytest.approx(probabilities)


def test_fusion_weighs_each_label_separately():
    fused = fusion.fuse([np.array([0.8, 0.2]), np.array([0.4, 0.6])], [np.array([3, 1]), np.array([1, 1])])
    assert fused == pytest.approx(np.array([0.7, 0.4]) / 1.1)


def test_a_stern_face_is_discounted():
    resting, now = np.array([0.55, 0.4, 0.05]), np.array([0.2, 0.45, 0.35])
    assert fusion.discount(now, resting, 0.7).argmax() == 2
