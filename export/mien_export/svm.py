"""scikit-learn support vector classifiers to NumPy kernels."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from mien.arrays import Array
from mien.errors import MienError
from mien.model.svm import SvmKernel

TOLERANCE = 1e-5


def export(estimator: Any, inputs: Array, target: Path) -> dict[str, float]:
    """Write the arrays, and check what was written against scikit-learn on `inputs`."""
    np.savez_compressed(target, **vars(convert(estimator)))
    inputs = inputs.astype(np.float64)  # scikit-learn would scale float32 in float32
    error = float(abs(SvmKernel.load(target).probabilities(inputs) - estimator.predict_proba(inputs)).max())
    if not error <= TOLERANCE:
        raise MienError(
            f"{target.stem}: the NumPy kernel's probabilities differ from scikit-learn's by {error:.2g}, over the "
            f"limit of {TOLERANCE:g}; put only linear steps, such as a scaler and PCA, before the SVC"
        )
    return {"samples": len(inputs), "max_probability_error": error}


def convert(estimator: Any) -> SvmKernel:
    steps, svc, sigmoids = _take_apart(estimator)
    # Any linear step is known by what it does to the origin and the axes.
    probes = np.eye(estimator.n_features_in_ + 1, estimator.n_features_in_, k=-1)
    for step in steps:
        probes = step.transform(probes)
    if sigmoids:
        slopes, biases = np.array([(sigmoid.a_, sigmoid.b_) for sigmoid in sigmoids]).T
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            slopes, biases = svc.probA_, svc.probB_
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns the two-class decision round
    return SvmKernel(
        classes=len(svc.classes_),
        projection=probes[1:] - probes[0],
        offset=probes[0],
        kernel=svc.kernel,
        gamma=float(svc._gamma),
        degree=svc.degree,
        coef0=float(svc.coef0),
        vectors=np.ascontiguousarray(svc.support_vectors_.T),
        coefficients=sign * _by_pair(svc),
        intercepts=sign * svc.intercept_,
        probability="sigmoid" if sigmoids else "coupled",
        slopes=slopes,
        biases=biases,
    )


def _take_apart(estimator: Any) -> tuple[list[Any], SVC, list[Any]]:
    """The steps before the SVC, the SVC, and the sigmoids fitted after it, if any."""
    steps, sigmoids = [], []
    while not isinstance(estimator, SVC):
        if isinstance(estimator, Pipeline):
            steps += [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")]
            estimator = estimator[-1]
        elif isinstance(estimator, CalibratedClassifierCV):
            if estimator.method != "sigmoid" or len(estimator.calibrated_classifiers_) > 1:
                raise MienError("cannot export this calibration; fit it with method='sigmoid' and ensemble=False")
            (calibrated,) = estimator.calibrated_classifiers_
            estimator, sigmoids = calibrated.estimator, calibrated.calibrators
        else:
            raise MienError(f"cannot export a {type(estimator).__name__}; use an SVC")
    if estimator.kernel not in ("linear", "poly", "rbf"):
        raise MienError(f"cannot export the kernel {estimator.kernel!r}; use linear, poly or rbf")
    if not (sigmoids or hasattr(estimator, "predict_proba")):
        raise MienError("the SVC gives no probabilities; wrap it in CalibratedClassifierCV(ensemble=False)")
    return steps, estimator, sigmoids


def _by_pair(svc: SVC) -> Array:
    """Unpack libsvm's coefficients, where a vector has one for each class but its own, into a column a pair."""
    edges = np.cumsum([0, *svc.n_support_])
    pairs = np.transpose(np.triu_indices(len(svc.classes_), 1))
    columns = np.zeros((edges[-1], len(pairs)))
    for column, (first, second) in enumerate(pairs):
        for own, row in ((first, second - 1), (second, first)):
            vectors = slice(edges[own], edges[own + 1])
            columns[vectors, column] = svc.dual_coef_[row, vectors]
    return columns
