"""This learner fits a support vector classifier, on a feature or on what a frozen network makes of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnx
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mien.arrays import Array
from mien.model.features import Feature, Geometry
from mien.model.features.shape import DEFORMATIONS
from mien_export.estimators import Tempered
from mien_export.trained import TrainedSvm
from mien_training.learners.contract import Examples, Learner, Model
from mien_training.learners.frozen import Frozen
from mien_training.recipe import SvmSettings

MOST_PER_ROW = 8  # A clip's frames are much alike, and the time to fit grows as the square of the examples.


class WithinClassWhitening(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """It shrinks the directions in which one label varies, which are mostly those of identity and strength."""

    def __init__(self, shrinkage: float) -> None:
        self.shrinkage = shrinkage

    def fit(self, rows: Array, labels: Array) -> "WithinClassWhitening":
        residuals = np.vstack([rows[labels == c] - rows[labels == c].mean(axis=0) for c in np.unique(labels)])
        variances, axes = np.linalg.eigh(residuals.T.astype(float) @ residuals / len(rows))
        self.matrix_ = axes / np.sqrt(variances.clip(0) + self.shrinkage * variances.mean() + 1e-12)
        return self

    def transform(self, rows: Array) -> Array:
        whitened: Array = rows @ self.matrix_
        return whitened


@dataclass
class SvmModel(Model):
    estimator: Any  # It is a pipeline that ends in an SVC.
    encoder: Frozen | None = None

    def logits(self, inputs: Array) -> Array:
        return Tempered(self.estimator, 1).margins(inputs.reshape(len(inputs), -1).astype(np.float32))

    def save(self, folder: Path, name: str) -> TrainedSvm:
        joblib.dump(Tempered(self.estimator, self.temperature), folder / f"{name}.joblib")
        if self.encoder:
            onnx.save(self.encoder.graph, folder / f"{name}.onnx")
        return TrainedSvm(f"{name}.joblib", f"{name}.onnx" if self.encoder else None)


@dataclass
class SvmLearner(Learner):
    feature: Feature
    settings: SvmSettings
    encoder: Frozen | None = None

    def encode(self, values: Array) -> Array:
        return self.encoder.outputs(values) if self.encoder else super().encode(values)

    def fit(self, examples: Examples, seed: int) -> SvmModel:
        kept, settings = thinned(examples.rows, seed), self.settings
        if settings.max_examples and len(kept) > settings.max_examples:
            _, row, sizes = np.unique(examples.rows[kept], return_inverse=True, return_counts=True)
            chances = examples.draws[kept] / sizes[row]
            kept = np.sort(
                np.random.default_rng(seed).choice(kept, settings.max_examples, False, chances / chances.sum())
            )
        rows, labels = examples.inputs[kept].reshape(len(kept), -1).astype(np.float32), examples.labels[kept]
        passed = len(DEFORMATIONS) if isinstance(self.feature, Geometry) else 0  # These join after the PCA.
        reduced = rows.shape[1] - passed
        reduce = PCA(min(settings.components, len(rows) - 1, reduced), random_state=seed)
        if passed:
            reduce = ColumnTransformer([("distances", reduce, slice(reduced))], remainder="passthrough")
        whiten = [WithinClassWhitening(settings.shrinkage)] if settings.shrinkage else []
        steps = make_pipeline(StandardScaler(with_std=settings.standardise), reduce, *whiten)
        points = steps.fit_transform(rows, labels)
        gamma = settings.gamma / max(float(points.var(axis=0).sum()), 1e-12)
        svc = SVC(C=settings.cost, gamma=gamma, class_weight="balanced", decision_function_shape="ovo")
        return SvmModel(make_pipeline(steps, svc.fit(points, labels)), self.encoder)


def thinned(rows: Array, seed: int, most: int = MOST_PER_ROW) -> Array:
    """Return the indices of at most `most` random examples of each dataset row."""
    shuffled = np.lexsort([np.random.default_rng(seed).random(len(rows)), rows])
    return np.sort(shuffled[np.arange(len(rows)) - np.searchsorted(rows, rows) < most])
