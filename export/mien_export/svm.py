"""This module converts scikit-learn's support vector classifiers to NumPy kernels."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.errors import MienError
from mien.model.svm import Machine, SvmKernel
from mien_export.estimators import Member, members

TOLERANCE = 1e-5
PROBES = 256  # This many axes are probed at a time.


def export(estimator: Any, inputs: Array, target: Path, order: Sequence[int] | None = None) -> dict[str, float]:
    """Write the arrays, and check what was written against scikit-learn on `inputs`."""
    inputs = inputs.reshape(len(inputs), -1).astype(np.float64)  # scikit-learn would scale float32 in float32.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of deprecated attributes, and of rows that have no column names.
        convert(estimator, inputs.shape[1], order).save(target)
        expected = estimator.predict_proba(inputs)[:, order or slice(None)]
    error = float(abs(SvmKernel.load(target).probabilities(inputs) - expected).max())
    if not error <= TOLERANCE:
        raise MienError(
            f"{target.stem}: the NumPy kernel's probabilities differ from scikit-learn's by {error:.2g}, over the "
            f"limit of {TOLERANCE:g}; put only linear steps, such as a scaler and PCA, before the SVC"
        )
    return {"samples": len(inputs), "max_probability_error": error}


def convert(estimator: Any, features: int, order: Sequence[int] | None = None) -> SvmKernel:
    return SvmKernel([_machine(member, features, order) for member in members(estimator)])


def _machine(member: Member, features: int, order: Sequence[int] | None) -> Machine:
    svc = member.svc
    projection, offset = _affine(member.steps, features)
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns the two-class decision round.
    return Machine(
        classes=len(svc.classes_),
        projection=projection,
        offset=offset,
        kernel=svc.kernel,
        gamma=float(svc._gamma),
        degree=svc.degree,
        coef0=float(svc.coef0),
        vectors=np.ascontiguousarray(svc.support_vectors_.T),
        coefficients=sign * _by_pair(svc),
        intercepts=sign * svc.intercept_,
        order=np.array(order) if order else None,
        **_probability_model(member),
    )


def _affine(steps: Sequence[Any], features: int) -> tuple[Array, Array]:
    """Return the projection and offset of linear steps, found from what they do to the origin and the axes."""

    def through(rows: Array) -> Array:
        for step in steps:
            rows = np.asarray(step.transform(rows), np.float64)
        return rows

    offset = through(np.zeros((1, features)))[0]
    if len(offset) == features:  # The steps may only scale, and then a matrix would be huge for nothing.
        factors, probe = through(np.ones((1, features)))[0] - offset, np.random.default_rng(0).normal(size=features)
        if np.allclose(through(probe[None].copy())[0], probe * factors + offset):
            return factors, offset
    axes = (np.eye(min(PROBES, features - at), features, at) for at in range(0, features, PROBES))
    return np.vstack([through(block) - offset for block in axes]), offset


def _probability_model(member: Member) -> dict[str, Any]:
    fitted, name = member.calibrators, member.method
    if name == "margin":
        slopes, biases = np.array([1 / fitted[0].temperature]), np.zeros(1)
    elif name == "temperature":
        name, slopes, biases = "softmax", np.array([float(fitted[0].beta_)]), np.zeros(1)
    elif name == "sigmoid":
        slopes, biases = np.array([(sigmoid.a_, sigmoid.b_) for sigmoid in fitted]).T
    elif name == "isotonic":
        knots = max(len(curve.X_thresholds_) for curve in fitted)
        slopes, biases = (
            np.array([np.pad(values, (0, knots - len(values)), "edge") for values in side])
            for side in zip(*((curve.X_thresholds_, curve.y_thresholds_) for curve in fitted), strict=True)
        )
    elif hasattr(member.svc, "predict_proba"):
        name, slopes, biases = "coupled", member.svc.probA_, member.svc.probB_
    else:
        raise MienError("the SVC gives no probabilities; wrap it in CalibratedClassifierCV")
    return {"probability": name, "slopes": slopes, "biases": biases}


def _by_pair(svc: Any) -> Array:
    """Unpack libsvm's coefficients, where a vector has one for each class but its own, into a column a pair."""
    edges = np.cumsum([0, *svc.n_support_])
    pairs = np.transpose(np.triu_indices(len(svc.classes_), 1))
    columns = np.zeros((edges[-1], len(pairs)))
    for column, (first, second) in enumerate(pairs):
        for own, row in ((first, second - 1), (second, first)):
            vectors = slice(edges[own], edges[own + 1])
            columns[vectors, column] = svc.dual_coef_[row, vectors]
    return columns
