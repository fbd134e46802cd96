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
from mien.model.svm import SvmKernel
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
