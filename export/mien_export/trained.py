"""The folder that `mien train` writes and `mien export` reads."""

from pathlib import Path
from typing import Any

import msgspec

from mien.errors import MienError
from mien.model.features import Feature
from mien.model.fusion import Rule, Tuning
from mien.model.manifest import FIRST_FACE_MODELS, FileName, Gate

INDEX = "trained.json"


class TrainedCnn(msgspec.Struct, frozen=True, tag_field="kind", tag="cnn"):
    network: FileName  # FP32 ONNX
    temperature: float = 1.0


class TrainedSvm(msgspec.Struct, frozen=True, tag_field="kind", tag="svm"):
    estimator: FileName  # saved by joblib
    network: FileName | None = None  # FP32 ONNX, whose output it reads
    order: list[int] | None = None  # its class for each label, where their orders differ


Classifier = TrainedCnn | TrainedSvm


class TrainedBranch(msgspec.Struct, frozen=True):
    """`samples` is an .npz of features: `calibration`, and `inputs` with, if any, their `labels` and `rests`."""

    feature: Feature
    classifier: Classifier
    samples: FileName
    weights: list[float]
    rest_discount: float = 0.0
    since_rest: bool = False


class Trained(msgspec.Struct, frozen=True):
    name: str
    labels: list[str]
    branches: dict[FileName, TrainedBranch]
    gate: Gate | None
    provenance: dict[str, Any]
    fusion: Rule = "sum"
    skipped: list[str] = []  # what was wrong with each row that could not be used
    tuning: Tuning | None = None
    face_models: str = FIRST_FACE_MODELS


def read(folder: Path) -> Trained:
    try:
        return msgspec.json.decode((folder / INDEX).read_bytes(), type=Trained)
    except (OSError, msgspec.DecodeError) as error:
        raise MienError(
            f"cannot read {folder / INDEX} ({error}); name a folder that `mien train` wrote, or a TOML file that "
            "describes your own models (see docs/export.md)"
        ) from error


def files(folder: Path) -> set[str]:
    names = {INDEX}
    for branch in read(folder).branches.values():
        names |= {branch.samples, branch.classifier.network or INDEX, getattr(branch.classifier, "estimator", INDEX)}
    return names
