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


def test_the_rest_threshold_admits_one_wrong_face_in_ten():
    probabilities = np.linspace(1, 0.01, 100)
    assert calibrate.rest_threshold(probabilities, np.arange(100) < 45) == probabilities[49]
