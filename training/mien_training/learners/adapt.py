"""This module moves a bundle's classifiers towards a few examples, while they keep what they knew."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from scipy.optimize import minimize
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from mien.arrays import Array
from mien.errors import MienError
from mien.model.features import Feature
from mien.model.fusion import TINY, softmax
from mien.model.manifest import Branch, Cnn
from mien.model.svm import Machine, SvmKernel
from mien_calibration import probabilities as calibrate
from mien_export.trained import TrainedCnn
from mien_training.learners.contract import Examples, Learner, Model
from mien_training.learners.frozen import Frozen
from mien_training.learners.svm import SvmModel, thinned

STIFFNESS = 0.5  # This is the cost of moving a logit by one, at a typical example's distance from their mean.
NEW_LABEL_HANDICAP = 3.0  # A new label starts this many logits behind.
REHEARSALS = 150  # This many examples are made up for each label that an SVM knew.
EVIDENCE_PER_ROW = 10.0  # A clip or a still counts as this many independent examples.
MOST_PER_ROW = 32


def learner(name: str, branch: Branch, folder: Path) -> Learner:
    graph = onnx.load(folder / branch.network.fp32) if branch.network else None
    if not isinstance(branch.classifier, Cnn):
        kernel = SvmKernel.load(folder / branch.classifier.arrays)
        return SvmAdapter(branch.feature, kernel, Frozen(branch.feature, graph) if graph else None)
    assert graph
    last = graph.graph.node[-1]
    if last.op_type != "Gemm" or len(last.input) < 3:
        raise MienError(f"the network {name} does not end in a dense layer with a bias; train from a recipe instead")
    return CnnAdapter(branch.feature, graph, Frozen.up_to(branch.feature, graph, last.input[0]), branch.classifier)


@dataclass
class LastLayer(Model):
    graph: onnx.ModelProto
    weights: Array  # They are (inputs, labels).
    biases: Array
    occlusion: Array  # These are the weights and then the bias of the output for occlusion, in one column or none.

    def logits(self, inputs: Array) -> Array:
        logits: Array = inputs @ self.weights + self.biases
        return logits

    def save(self, folder: Path, name: str) -> TrainedCnn:
        model, layer = copy.deepcopy(self.graph), np.hstack([np.vstack([self.weights, self.biases]), self.occlusion])
        last = model.graph.node[-1]
        last.ClearField("attribute")
        last.attribute.append(onnx.helper.make_attribute("transB", 1))
        for tensor in model.graph.initializer:
            for held, values in zip(last.input[1:], (layer[:-1].T, layer[-1]), strict=True):
                if tensor.name == held:
                    tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float32), held))
        model.graph.ClearField("value_info")
        model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = layer.shape[1]
        onnx.save(model, folder / f"{name}.onnx")
        return TrainedCnn(f"{name}.onnx", occlusion=bool(self.occlusion.size))


@dataclass
class CnnAdapter(Learner):
    """Only the last layer moves, and it is pulled back towards where it was."""

    feature: Feature
    graph: onnx.ModelProto
    body: Frozen
    spec: Cnn

    def encode(self, values: Array) -> Array:
        return self.body.outputs(values)

    def fit(self, examples: Examples, seed: int) -> LastLayer:
        inputs, targets, labels = examples.inputs.astype(float), examples.targets, examples.labels
        whole = self._last_layer()
        known, occlusion = np.hsplit(whole, [-1 if self.spec.occlusion else whole.shape[1]])
        known = known / self.spec.temperature
        extended = np.hstack([inputs, np.ones((len(inputs), 1))])
        start = [known]
        for label in range(known.shape[1], targets.shape[1]):  # A new label starts as what it is mistaken for.
            start.append(known @ softmax(extended[labels == label] @ known).mean(axis=0, keepdims=True).T)
            start[-1][-1] -= NEW_LABEL_HANDICAP
        layer = np.hstack(start)
        shares = 1 / np.bincount(labels)[labels] / len(set(labels))
        # Measured from the examples' mean, a change cannot simply favour their labels on every face.
        centre = shares @ inputs
        scale = max(np.sqrt(shares @ ((inputs - centre) ** 2).sum(axis=1)), TINY)
        offsets, before = (inputs - centre) / scale, extended @ layer
        evidence = shares[:, None] * len(set(examples.rows)) * EVIDENCE_PER_ROW

        def cost(flat: Array) -> tuple[float, Array]:
            change = flat.reshape(-1, targets.shape[1])
            answers = softmax(before + offsets @ change)
            loss = -(evidence * targets * np.log(answers + TINY)).sum() + STIFFNESS * flat @ flat / 2
            return loss, (offsets.T @ (evidence * (answers - targets))).ravel() + STIFFNESS * flat

        change = (
            minimize(cost, np.zeros(layer[:-1].size), jac=True, method="L-BFGS-B").x.reshape(layer[:-1].shape) / scale
        )
        return LastLayer(self.graph, layer[:-1] + change, layer[-1] - centre @ change, occlusion)

    def _last_layer(self) -> Array:
        """Return an (inputs + 1, outputs) matrix whose last row is the biases."""
        last = self.graph.graph.node[-1]
        stored = {tensor.name: tensor for tensor in self.graph.graph.initializer}
        weights, biases = (numpy_helper.to_array(stored[name]) for name in last.input[1:])
        said = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in last.attribute}
        weights = (weights.T if said.get("transB") else weights) * said.get("alpha", 1)
        return np.vstack([weights, biases * said.get("beta", 1)])


@dataclass
class SvmAdapter(Learner):
    """It fits again on the new examples, the old support vectors, and blends of those that the old machine labels."""

    feature: Feature
    kernel: SvmKernel
    encoder: Frozen | None

    def encode(self, values: Array) -> Array:
        return self.encoder.outputs(values) if self.encoder else super().encode(values)

    def fit(self, examples: Examples, seed: int) -> SvmModel:
        old, random = self.kernel.machines[0], np.random.default_rng(seed)
        kept = thinned(examples.rows, seed, MOST_PER_ROW)
        rows, labels = examples.inputs[kept].reshape(len(kept), -1), examples.labels[kept]
        project = FunctionTransformer(old.project).fit(rows)
        rehearsed = np.vstack([old.vectors.T, _blends(old, random)])
        known = old.answer(rehearsed).argmax(axis=1)
        svc = SVC(
            C=float(abs(old.coefficients).max()), kernel=old.kernel, gamma=old.gamma, degree=old.degree, coef0=old.coef0
        )
        # The few new examples of a label weigh as much together as its rehearsed ones.
        weights = np.concatenate([np.ones(len(known)), np.maximum(REHEARSALS / np.bincount(labels)[labels], 1)])
        svc.set_params(decision_function_shape="ovo")
        svc.fit(np.vstack([rehearsed, project.transform(rows)]), np.concatenate([known, labels]), weights)
        if len(svc.classes_) < examples.targets.shape[1]:
            raise MienError("one of this bundle's SVMs never answers one of its labels; train from a recipe instead")
        unseen = _blends(old, random)
        model = SvmModel(make_pipeline(project, svc), self.encoder)
        margins = SvmModel(svc).logits(unseen)[:, : old.classes]
        model.temperature = calibrate.temperature(margins, old.answer(unseen))  # It stays as sure of itself as it was.
        return model


def _blends(machine: Machine, random: np.random.Generator) -> Array:
    """Return points between support vectors of one label, which stand in for the easy examples that were not kept."""
    vectors = machine.vectors.T
    labels = machine.answer(vectors).argmax(axis=1)
    ends = np.hstack([random.choice(np.flatnonzero(labels == label), (2, REHEARSALS)) for label in np.unique(labels)])
    shares = random.random((ends.shape[1], 1))
    blends: Array = shares * vectors[ends[0]] + (1 - shares) * vectors[ends[1]]
    return blends
