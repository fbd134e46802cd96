"""The manifest of a bundle: format 1."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from mien.model.features import Feature
from mien.model.fusion import Rule, Tuning
from mien.model.labels import NEUTRAL
from mien.runtime.contract import Graphs

FORMAT = 1
FIRST_FACE_MODELS = "mediapipe-0.10.21/2"  # A model that does not name its face models was made with these.
FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class NetworkFiles(msgspec.Struct, frozen=True):
    """Three ONNX forms of one network, and outputs to check them by."""

    fp32: FileName
    reference: FileName
    int8_cpu: FileName
    int8_tensorrt: FileName

    @property
    def files(self) -> tuple[str, ...]:
        return self.fp32, self.reference, self.int8_cpu, self.int8_tensorrt

    def graphs(self, folder: Path) -> Graphs:
        return Graphs(folder / self.fp32, folder / self.reference, folder / self.int8_cpu, folder / self.int8_tensorrt)


class Cnn(NetworkFiles, frozen=True, tag_field="kind", tag="cnn"):
    temperature: Positive  # divides its logits


class Svm(msgspec.Struct, frozen=True, tag_field="kind", tag="svm"):
    arrays: FileName
    encoder: NetworkFiles | None = None  # a network whose output the SVM reads in place of the feature
    since_rest: bool = False  # the SVM reads the change in those values since rest

    @property
    def files(self) -> tuple[str, ...]:
        return self.arrays, *(self.encoder.files if self.encoder else ())


class Branch(msgspec.Struct, frozen=True):
    feature: Feature
    classifier: Cnn | Svm
    weights: list[Positive]  # its say in the fusion, for each label
    rest_discount: Share = 0.0  # the share of the resting face's log-probabilities to subtract

    def __post_init__(self) -> None:
        if self.feature.relative and (self.rest_discount or self.since_rest):
            raise ValueError("a feature that is measured from rest takes no `rest_discount` or `since_rest`")
        if self.rest_discount and self.since_rest:
            raise ValueError("a branch takes `rest_discount` or `since_rest`, not both")

    @property
    def since_rest(self) -> bool:
        return isinstance(self.classifier, Svm) and self.classifier.since_rest

    @property
    def relative(self) -> bool:
        """Whether it can answer only with a resting face."""
        return self.feature.relative or self.since_rest

    @property
    def network(self) -> NetworkFiles | None:
        return self.classifier if isinstance(self.classifier, Cnn) else self.classifier.encoder


class Gate(msgspec.Struct, frozen=True):
    """The still-image branch that decides whether a live face shows anything."""

    branch: str
    rest_above: Share  # the probability of neutral from which a frame may become the resting reference


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    labels: Annotated[list[str], msgspec.Meta(min_length=2)]
    branches: Annotated[dict[FileName, Branch], msgspec.Meta(min_length=1)]
    fusion: Rule = "sum"
    gate: Gate | None = None  # without one, live video borrows the default bundle's
    tuning: Tuning | None = None
    face_models: str = FIRST_FACE_MODELS  # Its features were measured with these.
    files: dict[FileName, str]  # SHA-256
    parity: dict[str, dict[str, float]]  # what export measured, by branch
    provenance: dict[str, Any]

    def __post_init__(self) -> None:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("`labels` must be distinct")
        if self.gate and (self.gate.branch not in self.branches or self.branches[self.gate.branch].relative):
            raise ValueError("`gate` must name a branch that needs no resting face")
        if self.gate and NEUTRAL not in self.labels:
            raise ValueError(f"a `gate` needs {NEUTRAL} among the labels")
        if self.tuning and len(self.tuning.priors) != len(self.labels):
            raise ValueError("`priors` needs one value for each label")
        for name, branch in self.branches.items():
            if len(branch.weights) != len(self.labels):
                raise ValueError(f"branch {name} needs one weight for each label")
            if not self.files.keys() >= set(branch.classifier.files):
                raise ValueError(f"branch {name} uses a file that has no hash")
