"""This module brings models that were trained elsewhere, as a TOML file describes them, into an export's input."""

import logging
import warnings
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile

import joblib
import msgspec
import numpy as np
import onnx

from mien.arrays import Array
from mien.capture import recordings
from mien.clip import CLIP
from mien.errors import MienError
from mien.face import networks
from mien.flow.cpu import CpuFlow
from mien.model.features import Feature, Flow, Pixels, align_face, views_of
from mien.model.fusion import Rule
from mien.model.labels import LABELS, NEUTRAL
from mien.model.manifest import Gate, Positive, Share
from mien.perception.finder import Finder
from mien.pipeline.options import Options
from mien.runtime import open_runtime
from mien_export import graphs, trained
from mien_export.output import write_json
from mien_training import datasets
from mien_training.datasets import ferplus
from mien_training.datasets.rows import Spelling
from mien_training.measure import measure
from mien_training.recipe import BranchName, Table
from mien_training.samples import Column, as_fed

MOST_ROWS, CALIBRATION_ROWS = 4096, 512
REST_ABOVE = 0.5

log = logging.getLogger("mien")


class ForeignBranch(Table, frozen=True):
    model: str  # It names an .onnx file, or a scikit-learn estimator saved by joblib or pickle.
    feature: Feature
    calibration: str  # It names an .npy or .npz file, or a dataset.
    weight: Positive = 1.0
    temperature: Positive = 1.0
    rest_discount: Share = 0.0


class Description(Table, frozen=True):
    labels: Annotated[list[str], msgspec.Meta(min_length=2)]  # They are in the order of the models' outputs.
    branches: Annotated[dict[BranchName, ForeignBranch], msgspec.Meta(min_length=1)]
    name: str | None = None
    fusion: Rule = "sum"
    gate: str | None = None

    def __post_init__(self) -> None:
        labels = list(map(Spelling(), self.labels))
        if len(set(labels)) < len(labels):
            raise ValueError("`labels` must be distinct")
        gate = self.branches.get(self.gate or "")
        if self.gate and (not gate or gate.feature.relative or NEUTRAL not in labels):
            raise ValueError(f"`gate` must name a branch that needs no resting face and can answer {NEUTRAL}")
        if any(branch.rest_discount and branch.feature.relative for branch in self.branches.values()):
            raise ValueError("a feature that is measured from rest takes no `rest_discount`")


def stage(path: Path, folder: Path) -> None:
    """Fill `folder` as `mien train` would. Paths in the description are relative to it."""
    if path.suffix.lower() != ".toml":
        raise MienError(
            f"{path} does not say how a face becomes its input; describe it in TOML, as docs/export.md shows"
        )
    try:
        described = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Description)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MienError(f"the description {path} is invalid ({error}); see docs/export.md") from error
    labels, branches = list(map(Spelling(), described.labels)), {}
    for name, branch in described.branches.items():
        model, calibration = (path.parent / given.replace("\\", "/") for given in (branch.model, branch.calibration))
        inputs, truth = _samples(calibration, branch.feature, labels)
        samples = {"calibration": inputs[:: max(len(inputs) // CALIBRATION_ROWS, 1)], "inputs": inputs}
        np.savez(folder / f"{name}.samples.npz", **samples, **({} if truth is None else {"labels": truth}))  # type: ignore[arg-type]
        try:
            stage_model = _stage_network if model.suffix.lower() == ".onnx" else _stage_estimator
            classifier = stage_model(model, branch, inputs, labels, folder / name)
        except (MienError, OSError):
            raise
        except Exception as error:  # ONNX and pickle each fail on a wrong file in their own ways.
            raise MienError(f"cannot use {model} ({error!r}); name an .onnx file, or a fitted estimator") from error
        weights = [branch.weight] * len(labels)
        branches[name] = trained.TrainedBranch(
            branch.feature, classifier, f"{name}.samples.npz", weights, branch.rest_discount
        )
    gate = Gate(described.gate, REST_ABOVE) if described.gate else None
    provenance = {"trained_by": "the user, elsewhere"}
    write_json(
        folder / trained.INDEX,
        trained.Trained(
            described.name or path.stem,
            labels,
            branches,
            gate,
            provenance,
            described.fusion,
            face_models=networks.VERSION,
        ),
    )


def _stage_network(
    model: Path, branch: ForeignBranch, inputs: Array, labels: list[str], stem: Path
) -> trained.Classifier:
    if not isinstance(branch.feature, Pixels | Flow):
        raise MienError(f"{model} is a network, and those read `pixels` or `flow`; change its feature")
    graph = graphs.standardise(model, inputs[np.arange(3) % len(inputs)])
    if (outputs := graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value) != len(labels):
        raise MienError(f"{model} gives {outputs} scores, and there are {len(labels)} labels; list one for each")
    onnx.save(graph, stem.with_suffix(".onnx"))
    return trained.TrainedCnn(f"{stem.name}.onnx", branch.temperature)


def _stage_estimator(model: Path, _: ForeignBranch, inputs: Array, labels: list[str], stem: Path) -> trained.Classifier:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns that another version saved it. Export checks what it computes.
        estimator = joblib.load(model)
    if (wanted := estimator.n_features_in_) != inputs[0].size:
        raise MienError(f"{model} takes {wanted} values, but its feature gives {inputs[0].size}; change the feature")
    classes: list[Any] = estimator.classes_.tolist()
    named = list(map(Spelling(labels), classes)) if isinstance(classes[0], str) else labels
    if len(classes) != len(labels) or set(named) != set(labels):
        raise MienError(
            f"{model} has the classes {classes}; make `labels` list those, or a name for each in that order"
        )
    joblib.dump(estimator, stem.with_suffix(".joblib"))
    return trained.TrainedSvm(f"{stem.name}.joblib", order=[named.index(label) for label in labels])


def _samples(source: Path, feature: Feature, labels: list[str]) -> tuple[Array, Array | None]:
    """Return rows of the feature, and the index of each one's label where those are known."""
    inputs, truth = (_stored if source.suffix.lower() in (".npy", ".npz") else _measured)(source, feature, labels)
    step = -(-len(inputs) // MOST_ROWS)
    return inputs[::step], None if truth is None else truth[::step]


def _measured(source: Path, feature: Feature, labels: list[str]) -> tuple[Array, Array | None]:
    found = datasets.read([source], labels, lend=feature.relative)
    rows = ferplus.test_rows(found.ferplus) if found.ferplus else found.rows
    known = [row for row in rows if row.label in labels]
    if strange := [row for row in rows if row.label not in labels and row.label not in LABELS]:
        raise MienError(f"{strange[0].place}: the label {strange[0].label!r} is not the model's; add it to `labels`")
    if not known:
        raise MienError(f"{source} has no row with one of the model's labels; name another dataset")
    samples, problems = measure(known, labels, {Column.of(feature)}, Options())
    for problem in problems.values():
        log.warning("skipping a row: %s", problem)
    usable = samples.learn & samples.has_reference if feature.relative else samples.learn
    if not usable.any():
        raise MienError(f"{source} has no pictures at rest, which this feature needs; name them as `neutral`")
    return as_fed(feature, samples.columns[Column.of(feature)][usable]), samples.labels[usable]


def _stored(source: Path, feature: Feature, labels: list[str]) -> tuple[Array, Array | None]:
    try:
        stored = np.load(source, allow_pickle=False)
        inputs, truth = (stored, None) if isinstance(stored, np.ndarray) else (stored["inputs"], stored.get("labels"))
        inputs = inputs.astype(np.float32)
        if truth is not None and truth.dtype.kind == "U":
            truth = np.array([labels.index(Spelling(labels)(word)) for word in truth.tolist()])
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise MienError(
            f"cannot read {source} ({error}); save `inputs`, and `labels` if you have them, with NumPy"
        ) from error
    example = _example(feature)
    if inputs.shape[1:] == (*example.shape[1:], example.shape[0]) != example.shape:
        inputs = inputs.transpose(0, 3, 1, 2)
    if not (inputs.ndim > 1 and len(inputs) and inputs[0].size == example.size and np.isfinite(inputs).all()):
        raise MienError(f"{source} is {inputs.shape}; save finite rows of the feature, which is {example.shape}")
    if truth is not None and not (truth.shape == inputs.shape[:1] and np.isin(truth, range(len(labels))).all()):
        raise MienError(f"the `labels` of {source} do not fit; give each row a label, or its place in the list")
    if isinstance(feature, Pixels):
        _require_same_scale(source, inputs, feature)
    return inputs.reshape(-1, *example.shape), None if truth is None else truth.astype(int)


def _example(feature: Feature) -> Array:
    image = next(recordings.frames(CLIP)).image
    aligned = align_face(image, Finder(open_runtime("onnxruntime")).find(image)[0], views_of([feature]))
    example: Array = feature.submit([aligned], [aligned], CpuFlow()).result()[0]
    return example


def _require_same_scale(source: Path, inputs: Array, feature: Pixels) -> None:
    """Raise a `MienError` unless the inputs are on the feature's scale.

    A model that is fed 0..255 where it learnt 0..1 passes every other check, and then answers nonsense.
    """
    if feature.mean:
        low, high = (np.subtract(level, feature.mean) / feature.deviation for level in (0, 255))
        slack = 0.1 * (high - low).max()
        alike = low.min() - slack <= inputs.min() and inputs.max() <= high.max() + slack and np.ptp(inputs) > 2 * slack
    else:
        alike = abs(inputs.mean()) < 0.2 and 0.7 < inputs.std() < 1.3
    if not alike:
        raise MienError(
            f"{source} runs from {inputs.min():.3g} to {inputs.max():.3g}, unlike what its feature gives; set the "
            "feature's `mean` and `deviation` to those that the model was trained with"
        )
