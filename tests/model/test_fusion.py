import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.model import fusion

distributions = st.lists(st.floats(0.001, 1), min_size=5, max_size=5).map(lambda row: np.array(row) / sum(row))


@given(distributions, st.floats(0, 0.999))
def test_raising_neutral_keeps_the_odds_of_the_rest(fused, least):
    scores = fusion.raise_neutral(fused, 0, least)
    assert scores.sum() == pytest.approx(1)
    assert scores[0] == max(fused[0], least)
    assert scores[1:] / scores[1] == pytest.approx(fused[1:] / fused[1])


@given(distributions, distributions)
def test_a_branch_that_answers_alone_is_unchanged_by_its_weights(probabilities, weights):
    assert fusion.fuse([probabilities], [weights]) == pytest.approx(probabilities)


def test_fusion_weighs_each_label_separately():
    fused = fusion.fuse([np.array([0.8, 0.2]), np.array([0.4, 0.6])], [np.array([3, 1]), np.array([1, 1])])
    assert fused == pytest.approx(np.array([0.7, 0.4]) / 1.1)


def test_a_stern_face_is_discounted():
    resting, now = np.array([0.55, 0.4, 0.05]), np.array([0.2, 0.45, 0.35])
    assert fusion.against_reference(now, resting, 0.7, None).argmax() == 2
