"""The folder that `mien train` writes and `mien export` reads."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from mien.errors import MienError
from mien.model.features import Feature
from mien.model.manifest import FileName, Gate

INDEX = "trained.json"


class TrainedBranch(msgspec.Struct, frozen=True):
    feature: Feature
    kind: Literal["cnn", "svm"]
    model: FileName  # FP32 ONNX, or a scikit-learn estimator saved by joblib
    samples: FileName  # .npz: `calibration` features from training; validation `inputs` and their `labels`
    weights: list[float]
    rest_discount: float = 0.0
    temperature: float = 1.0


class Trained(msgspec.Struct, frozen=True):
    name: str
    labels: list[str]
    branches: dict[FileName, TrainedBranch]
    gate: Gate
    provenance: dict[str, Any]


def read(folder: Path) -> Trained:
    try:
        return msgspec.json.decode((folder / INDEX).read_bytes(), type=Trained)
    except (OSError, msgspec.DecodeError) as error:
        raise MienError(f"cannot read {folder / INDEX} ({error}); name a folder that `mien train` wrote") from error


def files(folder: Path) -> set[str]:
    return {
        INDEX,
        *(name for branch in read(folder).branches.values() for name in (branch.model, branch.samples)),
    }
