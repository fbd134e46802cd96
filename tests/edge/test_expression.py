from itertools import groupby, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.expression.gate import gated, obstacle
from mien.expression.reference import RestingReference
from mien.expression.smoothing import HOLD_S, Smoother
from mien.model import fusion

LABELS = ["neutral", "happiness", "surprise", "fear", "anger"]
CALM, HAPPY = np.array([0.9, 0.04, 0.02, 0.02, 0.02]), np.array([0.04, 0.9, 0.02, 0.02, 0.02])
FADING, FLAT = np.array([0.4, 0.35, 0.1, 0.1, 0.05]), np.full(5, 0.2)
distributions = st.lists(st.floats(0.001, 1), min_size=5, max_size=5).map(lambda row: np.array(row) / sum(row))


def settle(timeline, fps):
    """The labels, and their reasons, that (seconds, scores, obstacle) stretches settle into."""
    smoother, states = Smoother(LABELS, 0), []
    frames = [stretch[1:] for stretch in timeline for _ in range(round(stretch[0] * fps))]
    for index, frame in enumerate(frames):
        smoother.update(index / fps, *frame)
        states.append(smoother.label or smoother.reason)
    return [state for state, _ in groupby(states)][1:]


def sight(yaw=0, pitch=0, size=100):
    return SimpleNamespace(views={}, landmarks=SimpleNamespace(size=size, head=SimpleNamespace(pose=(yaw, pitch, 0))))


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
    ],
    ids=["change", "flicker", "hysteresis", "unsure", "obstacle", "brief obstacle"],
)
def test_timelines(timeline, expected, fps):
    assert settle(timeline, fps) == expected


@given(st.lists(st.tuples(st.floats(0, 0.3), st.sampled_from([CALM, HAPPY, FLAT])), max_size=60))
def test_no_label_lasts_less_than_the_hold(steps):
    smoother, t_s, changes = Smoother(LABELS, 0), 0.0, []
    for step_s, scores in steps:
        t_s, before = t_s + step_s, smoother.label
        smoother.update(t_s, scores)
        changes += [t_s] * (smoother.label != before)
        assert smoother.since_s <= t_s
        assert (smoother.label is None) == (smoother.reason is not None)
    assert all(later - earlier >= HOLD_S for earlier, later in pairwise(changes))


@pytest.mark.parametrize(
    ("seen", "reason"),
    [(sight(30, 20), None), (sight(-40), "turned"), (sight(0, 30), "turned"), (sight(size=20), "small")],
)
def test_obstacles(seen, reason):
    assert obstacle(seen) == reason


@pytest.mark.parametrize(
    ("yaw", "looks_neutral", "t_s", "replaces"),
    [(0, 0.95, 1, True), (0, 0.8, 1, False), (0, 0.8, 60, True), (0, 0.3, 3600, False), (30, 1.0, 3600, False)],
    ids=["better", "worse", "worse but fresh", "held expression", "turned"],
)
def test_what_replaces_the_resting_reference(yaw, looks_neutral, t_s, replaces):
    reference, first, second = RestingReference(0.6), SimpleNamespace(sight=sight()), SimpleNamespace(sight=sight(yaw))
    reference.offer(first, 0.9, 0)
    reference.offer(second, looks_neutral, t_s)
    assert reference.reading is (second if replaces else first)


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
