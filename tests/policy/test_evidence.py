"""The running averages that the model over time reads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.model.temporal import CONTEXT
from mien.policy.camera import CameraPolicy
from mien.policy.evidence import Evidence
from mien.policy.expression import PolicyConfig
from scripted import filmed, measured, model, seen, syllables

LABELS = ["neutral", "happiness", "anger"]
CALM, HAPPY, STERN, ANGRY = (0.9, 0.05, 0.05), (0.05, 0.9, 0.05), (0.6, 0.02, 0.38), (0.05, 0.01, 0.94)
RECENT, LASTING, BASELINE = range(3)
distributions = st.lists(st.floats(0.01, 1), min_size=3, max_size=3).map(lambda row: np.array(row) / sum(row))


def after(*stretches, fps=30):
    """The evidence of a talking face, after stretches of (seconds, scores) or (seconds, scores, other fields)."""
    evidence = Evidence(LABELS, model())
    frames = [stretch[1:] for stretch in stretches for _ in range(round(stretch[0] * fps))]
    for at, (scores, *fields) in enumerate(frames, 1):
        evidence.add(at / fps, measured(scores, lip_gap=syllables(at / fps), **dict(*fields)))
    return evidence


def grown(evidence):
    return evidence.context()[CONTEXT.index("baseline")]


def odds(evidence, span):
    """The odds of anger against neutral, by one average."""
    neutral, _, anger = evidence.averages()[span]
    return np.exp(anger - neutral)


def test_the_baseline_grows_from_calm_talk_towards_the_persons_own_look():
    young, older, old = (after((length_s, STERN)) for length_s in (0.07, 2, 30))
    assert older.talking == 1
    assert grown(young) < 0.3 < 0.6 < grown(older) < 0.95 < grown(old)
    assert odds(young, BASELINE) > odds(older, BASELINE) > odds(old, BASELINE) == pytest.approx(0.38 / 0.6, abs=0.02)


@pytest.mark.parametrize(
    "stretch", [(5, ANGRY), (5, CALM, {"obstacle": "turned"})], ids=["an expression", "an obstacle"]
)
def test_only_what_is_calm_and_readable_moves_the_baseline(stretch):
    before, later = after((5, STERN)), after((5, STERN), stretch)
    assert odds(later, BASELINE) == pytest.approx(odds(before, BASELINE), rel=0.05)
    assert odds(later, RECENT) != pytest.approx(odds(before, RECENT), rel=0.5)


def test_a_stranger_soon_has_a_baseline_of_their_own():
    same, stranger = (after((30, STERN), (3, CALM, {"stranger": other})) for other in (False, True))
    assert odds(stranger, BASELINE) < 0.1 < 0.3 < odds(same, BASELINE), "their own are 0.06, and the other's 0.63"


def test_the_share_of_calm_builds_up_over_many_seconds_and_fades_in_an_expression():
    def share(*stretches):
        return after(*stretches).context()[CONTEXT.index("lately calm")]

    assert share((30, ANGRY)) == 0 and share((2, CALM)) < 0.2 and share((40, CALM)) > 0.9
    assert share((40, CALM), (15, ANGRY)) < 0.3


def test_a_face_that_is_stern_by_nature_needs_more_to_be_angry():
    def label(*stretches):
        policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, model(baseline=-0.5), 0.5))
        frames = [scores for length_s, scores in stretches for _ in range(length_s * 30)]
        faces = (seen(at / 30, scores, lip_gap=syllables(at / 30)) for at, scores in enumerate(frames))
        return [policy.update(frame)[0][0].label for frame in filmed(faces)][-1]

    assert [label((10, rest), (1, (0.52, 0.02, 0.46))) for rest in (STERN, CALM)] == ["neutral", "anger"]
    assert label((10, STERN), (1, ANGRY)) == "anger"


@given(*[st.lists(distributions, min_size=1, max_size=20)] * 2)
def test_what_was_said_of_a_frame_does_not_depend_on_later_ones(past, future):
    def results(frames):
        policy = CameraPolicy("a", PolicyConfig(LABELS, LABELS, model(1, 0.5, -0.5), 0.5))
        return [policy.update(frame) for frame in filmed(seen(at / 10, scores) for at, scores in enumerate(frames))]

    assert results(past + future)[: len(past)] == results(past)


def test_averages_that_were_returned_do_not_change_later():
    evidence = after((1, CALM))
    held = evidence.averages()
    before = held.copy()
    evidence.add(2, measured(HAPPY))
    assert np.array_equal(held, before) and not np.allclose(evidence.averages(), before)


@given(st.lists(st.tuples(st.sampled_from([0.2, 0.4, 1, 3]), distributions), max_size=6), st.sampled_from([5, 15, 60]))
def test_the_frame_rate_does_not_matter(stretches, fps):
    """Only the first frame differs, since its length is unknown."""
    usual, other = (after((4, CALM), *stretches, fps=rate) for rate in (30, fps))
    assert other.averages() == pytest.approx(usual.averages(), abs=0.05)
    assert grown(other) == pytest.approx(grown(usual), abs=0.01)


def test_one_frame_after_a_long_gap_is_not_a_long_acquaintance():
    evidence = after((0.1, CALM))
    evidence.add(600, measured(CALM))
    assert grown(evidence) < grown(after((1, CALM)))
