"""The manifest of a bundle: format 1."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from mien.model.features import Feature
from mien.model.labels import NEUTRAL
from mien.runtime.contract import Graphs

FORMAT = 1
FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Cnn(msgspec.Struct, frozen=True, tag_field="kind", tag="cnn"):
    """Three ONNX forms of one network, and outputs to check them by. Its logits are divided by `temperature`."""

    fp32: FileName
    reference: FileName
    int8_cpu: FileName
    int8_tensorrt: FileName
    temperature: Positive

    @property
    def files(self) -> tuple[str, ...]:
        return self.fp32, self.reference, self.int8_cpu, self.int8_tensorrt

    def graphs(self, folder: Path) -> Graphs:
        return Graphs(folder / self.fp32, folder / self.reference, folder / self.int8_cpu, folder / self.int8_tensorrt)


class Svm(msgspec.Struct, frozen=True, tag_field="kind", tag="svm"):
    arrays: FileName

    @property
    def files(self) -> tuple[str, ...]:
        return (self.arrays,)


class Branch(msgspec.Struct, frozen=True):
    feature: Feature
    classifier: Cnn | Svm
    weights: list[Positive]  # its say in the fusion, for each label
    rest_discount: Share = 0.0  # the share of the resting face's log-probabilities to subtract


class Gate(msgspec.Struct, frozen=True):
    """The still-image branch that decides whether a live face shows anything."""

    branch: str
    rest_above: Share  # the probability of neutral from which a frame may become the resting reference


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    labels: list[str]
    branches: dict[str, Branch]
    gate: Gate
    files: dict[FileName, str]  # SHA-256
    parity: dict[str, dict[str, float]]  # what export measured, by branch
    provenance: dict[str, Any]

    def __post_init__(self) -> None:
        if NEUTRAL not in self.labels or len(set(self.labels)) < len(self.labels):
            raise ValueError(f"`labels` must be distinct and include {NEUTRAL}")
        if self.gate.branch not in self.branches or self.branches[self.gate.branch].feature.relative:
            raise ValueError("`gate` must name a branch that needs no resting face")
        for name, branch in self.branches.items():
            if len(branch.weights) != len(self.labels):
                raise ValueError(f"branch {name} needs one weight for each label")
            if not self.files.keys() >= set(branch.classifier.files):
                raise ValueError(f"branch {name} uses a file that has no hash")
