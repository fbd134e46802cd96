"""The support vector classifier."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mien_training.examples import Examples
from mien_training.recipe import SvmSettings

FOLDS = 4


def fit(examples: Examples, settings: SvmSettings) -> Any:
    """Its probabilities are fitted on people whom each fold's classifier has not seen."""
    inputs = examples.inputs.astype(np.float64)
    folds = GroupKFold(min(FOLDS, len(set(examples.subjects)))).split(inputs, groups=examples.subjects)
    reduce = PCA(min(settings.components, *inputs.shape), svd_solver="full")
    classifier = CalibratedClassifierCV(SVC(C=settings.cost), cv=list(folds), ensemble=False)
    return make_pipeline(StandardScaler(), reduce, classifier).fit(inputs, examples.labels)
