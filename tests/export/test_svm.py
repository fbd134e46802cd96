import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from mien import MienError
from mien.model.svm import RUN, SvmKernel
from mien_export import svm

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def blobs(seed, classes):
    random = np.random.default_rng(seed)
    labels = np.arange(30 * classes) % classes
    return (random.normal(size=(classes, 10))[labels] + random.normal(size=(len(labels), 10))) * np.arange(
        1, 11
    ) + 5, labels


@pytest.mark.parametrize("probability", ["coupled", "sigmoid", "isotonic", "ensemble"])
@given(st.integers(0, 999), st.integers(2, 8), st.sampled_from(["linear", "poly", "rbf"]), st.booleans())
def test_kernels_match_scikit_learn(probability, seed, classes, kernel, whiten):
    if probability == "ensemble":
        classifier = CalibratedClassifierCV(SVC(kernel=kernel, coef0=0.5), cv=3)
    elif probability != "coupled":
        classifier = CalibratedClassifierCV(SVC(kernel=kernel, coef0=0.5), method=probability, cv=3, ensemble=False)
    elif "probability" in SVC().get_params():
        classifier = SVC(kernel=kernel, coef0=0.5, probability=True, random_state=0)
    else:
        pytest.skip("this scikit-learn no longer has libsvm's probabilities")
    estimator = make_pipeline(StandardScaler(), PCA(6, whiten=whiten), classifier).fit(*blobs(seed, classes))
    unseen, _ = blobs(seed + 1, classes)
    np.testing.assert_allclose(
        svm.convert(estimator, 10).probabilities(unseen), estimator.predict_proba(unseen), atol=1e-8
    )


@pytest.mark.parametrize("count", [1, 12, 13, 1025, 2100])
def test_many_vectors_give_the_same_answers_to_any_number_of_rows(count):
    random = np.random.default_rng(0)
    estimator = CalibratedClassifierCV(SVC(), cv=2, ensemble=False)
    estimator.fit(random.normal(size=(900, 4)), np.arange(900) % 6)
    kernel, unseen = svm.convert(estimator, 4), random.normal(size=(count, 4))
    assert len(kernel.machines[0].coefficients) > 2 * RUN
    np.testing.assert_allclose(kernel.probabilities(unseen), estimator.predict_proba(unseen), atol=1e-8)


def test_the_saved_arrays_are_what_was_checked(tmp_path):
    inputs, labels = blobs(0, 3)
    estimator = CalibratedClassifierCV(make_pipeline(StandardScaler(), SVC()), ensemble=False).fit(inputs, labels)
    assert svm.export(estimator, inputs, tmp_path / "svm.npz")["max_probability_error"] < 1e-8
    assert SvmKernel.load(tmp_path / "svm.npz").probabilities(inputs[:1]) == pytest.approx(
        estimator.predict_proba(inputs[:1])
    )


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (make_pipeline(Normalizer(), CalibratedClassifierCV(SVC(), ensemble=False)), "differ from scikit-learn's"),
        (CalibratedClassifierCV(SVC(kernel="sigmoid"), ensemble=False), "kernel 'sigmoid'"),
        (SVC(), "no probabilities"),
    ],
)
def test_what_would_stray_is_refused(tmp_path, estimator, cause):
    inputs, labels = blobs(0, 3)
    with pytest.raises(MienError, match=cause):
        svm.export(estimator.fit(inputs, labels), inputs, tmp_path / "svm.npz")
