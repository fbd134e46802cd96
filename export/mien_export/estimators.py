"""This module finds the SVCs inside a fitted scikit-learn estimator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from mien.arrays import Array
from mien.errors import MienError
from mien.model.fusion import softmax
from mien.model.svm_probabilities import worst_margins


@dataclass
class Tempered:
    """This turns an SVC's pairwise decisions into probabilities by one temperature, as few examples can fit no more."""

    estimator: Any
    temperature: float

    @property
    def classes_(self) -> Array:
        return np.asarray(self.estimator.classes_)

    def margins(self, rows: Array) -> Array:
        decisions = self.estimator.decision_function(rows)
        return worst_margins(decisions if decisions.ndim == 2 else -decisions[:, None], len(self.classes_))

    def predict_proba(self, rows: Array) -> Array:
        return softmax(self.margins(rows) / self.temperature)


@dataclass(frozen=True)
class Member:
    """A member is one SVC, the steps before it, and any calibrators that turn its decisions into probabilities."""

    svc: Any
    steps: tuple[Any, ...] = ()
    method: str | None = None
    calibrators: tuple[Any, ...] = ()


def members(estimator: Any) -> Iterator[Member]:
    match estimator:
        case SVC() | NuSVC():
            if estimator.kernel not in ("linear", "poly", "rbf"):
                raise MienError(f"cannot export the kernel {estimator.kernel!r}; use linear, poly or rbf")
            yield Member(estimator)
        case FrozenEstimator():
            yield from members(estimator.estimator)
        case Pipeline():
            steps = tuple(step for _, step in estimator.steps[:-1] if step not in (None, "passthrough"))
            yield from (replace(member, steps=steps + member.steps) for member in members(estimator[-1]))
        case Tempered():
            for member in members(estimator.estimator):
                yield replace(member, method="margin", calibrators=(estimator,))
        case CalibratedClassifierCV():
            for part in estimator.calibrated_classifiers_:
                for member in members(part.estimator):
                    yield replace(member, method=estimator.method, calibrators=tuple(part.calibrators))
        case _ if hasattr(estimator, "best_estimator_"):
            yield from members(estimator.best_estimator_)
        case _:
            raise MienError(f"cannot export a {type(estimator).__name__}; use an SVC, alone or in a pipeline")
