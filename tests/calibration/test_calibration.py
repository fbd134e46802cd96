import numpy as np
import pytest

from mien.model.fusion import softmax
from mien_calibration import probabilities as calibrate


@pytest.mark.parametrize("overconfidence", [0.5, 1, 2.5])
def test_temperature_undoes_overconfidence(overconfidence):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 5))
    labels = random.multinomial(1, softmax(logits)).argmax(axis=1)
    assert calibrate.temperature(logits * overconfidence, labels) == pytest.approx(overconfidence, rel=0.08)


def test_a_branch_earns_its_weight_class_by_class():
    labels = np.repeat([0, 1], 98)
    recalls = {
        "sees both": calibrate.recall(np.eye(2)[labels], labels),
        "says 0": calibrate.recall(np.eye(2)[labels * 0], labels),
    }
    weights = calibrate.fusion_weights(recalls, {"sees both": 1, "says 0": 3})
    assert weights["says 0"] == pytest.approx([0.75, 3 / 102])
    assert sum(weights.values()) == pytest.approx([1, 1])


def test_neutral_is_raised_until_enough_resting_faces_keep_it():
    resting = np.column_stack([neutral := np.linspace(0.2, 1, 101), 1 - neutral])
    assert calibrate.neutral_odds(resting, 0, 0.95) == pytest.approx(0.76 / 0.24)
    assert calibrate.neutral_odds(resting, 0, 0.5) == 1


def test_label_priors_undo_a_leaning_towards_one_label():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=3000)
    fair = np.exp(2 * random.normal(2 * np.eye(3)[labels]))
    leaning = fair * (1, 5, 1)
    first, second, third = calibrate.label_priors(leaning / leaning.sum(axis=1, keepdims=True), labels)
    assert (first / second, third / second) == pytest.approx((5, 5), rel=0.2)


def test_fitted_weights_favour_the_branch_that_knows():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=400)
    answers = {
        name: softmax(random.normal(size=(400, 4)) + skill * np.eye(4)[labels])
        for name, skill in (("good", 2), ("blind", 0))
    }
    weights = calibrate.fitted_weights(answers, labels, "sum", {"good": 1, "blind": 1})
    assert weights["good"][0] > 0.75 and weights["good"] + weights["blind"] == pytest.approx(1)


def test_the_rest_threshold_admits_one_wrong_face_in_twenty():
    probabilities = np.linspace(1, 0.01, 100)
    assert calibrate.rest_threshold(probabilities, np.arange(100) < 38) == probabilities[39]
