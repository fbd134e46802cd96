"""This module runs ONNX graphs, and brings those from elsewhere into the form that export expects."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, version_converter
from tqdm import trange

from mien.arrays import Array
from mien.errors import MienError
from mien.model.fusion import softmax
from mien_export.tflite_graph import OPSET

BATCH_VALUES = 1 << 18  # A batch has this many input values. Its activations are hundreds of times larger.
PLANES = "(channels first)"  # No exporter gives this name.
LEVELS = onnxruntime.GraphOptimizationLevel


def runner(model: onnx.ModelProto | Path, *, fused: bool = True) -> Callable[[Array], Array]:
    """Return a function from any number of rows to the first output."""
    session = _session(model, LEVELS.ORT_ENABLE_ALL if fused else LEVELS.ORT_DISABLE_ALL)
    name = session.get_inputs()[0].name

    def run(inputs: Array) -> Array:
        step = max(BATCH_VALUES // inputs[0].size, 1)
        starts = trange(0, len(inputs), step, desc="running a network", delay=5, leave=False, disable=None)
        batches = (inputs[at : at + step].astype(np.float32) for at in starts)
        return np.vstack([session.run(None, {name: batch})[0] for batch in batches])

    return run


def _session(model: onnx.ModelProto | Path, level: object, saved: str = "") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.optimized_model_filepath, options.log_severity_level = level, saved, 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def standardise(path: Path, sample: Array) -> onnx.ModelProto:
    """Return the classifier with its layers folded, taking any batch of (channels, height, width) and giving logits.

    `sample` is a few such rows, on which the result is checked against the original.
    """
    model = onnx.load(path)
    session = _session(model, LEVELS.ORT_DISABLE_ALL)
    if (
        len(session.get_inputs()) != 1
        or len(session.get_outputs()) != 1
        or session.get_inputs()[0].type != "tensor(float)"
    ):
        raise MienError(f"{path} must have one float32 input and one output; export it again that way")
    (source,) = session.get_inputs()
    channels_last = _is_channels_last(path, source.shape[1:], sample.shape[1:])
    rows = sample.transpose(0, 2, 3, 1) if channels_last else sample
    expected = np.vstack([session.run(None, {source.name: row[None]})[0].reshape(1, -1) for row in rows])
    for index, node in enumerate(model.graph.node):
        node.name = node.name or f"{node.op_type}_{index}"
    model = _folded(_at_opset(path, model))
    graph = model.graph
    squashed = graph.node[-1].op_type == "Softmax"
    if graph.node[-1].op_type in ("Softmax", "LogSoftmax"):
        graph.output[0].name = graph.node.pop().input[0]
    elif np.allclose(expected.sum(axis=1), 1, atol=1e-4) and expected.min() >= 0:
        raise MienError(f"{path} gives probabilities, but does not end in Softmax; export it with logits as its output")
    _free_batch(graph)
    if channels_last:
        graph.node.insert(0, helper.make_node("Transpose", [PLANES], [source.name], PLANES, perm=[0, 2, 3, 1]))
    entry = PLANES if channels_last else source.name
    for values, name, shape in (
        (graph.input, entry, sample.shape),
        (graph.output, graph.output[0].name, expected.shape),
    ):
        del values[:]
        values.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", *shape[1:]]))
    try:
        logits = runner(model)(sample)
        same = logits.shape == expected.shape and np.allclose(
            softmax(logits), expected if squashed else softmax(expected), atol=1e-3
        )
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        same = False
    if not same:
        raise MienError(
            f"{path} does not give a row of scores for each face in a batch; export it with a free batch size"
        )
    return model


def _is_channels_last(path: Path, declared: list[object], shape: tuple[int, ...]) -> bool:
    def fits(wanted: tuple[int, ...]) -> bool:
        return len(declared) == len(wanted) and all(
            d == w or not isinstance(d, int) for d, w in zip(declared, wanted, strict=True)
        )

    if not (fits(shape) or fits((*shape[1:], shape[0]))):
        raise MienError(f"{path} takes {declared}, but its feature gives {list(shape)}; change the view to match")
    return not fits(shape)


def _at_opset(path: Path, model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        return version_converter.convert_version(model, OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise MienError(f"{path} cannot be converted to opset {OPSET}; export it with opset_version={OPSET}") from error


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return the model with constants worked out, batch norms inside their convolutions, and dense layers as Gemm."""
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        _session(model, LEVELS.ORT_ENABLE_BASIC, file.name)
        folded = onnx.load(file.name)
    del folded.opset_import[:]
    folded.opset_import.append(helper.make_opsetid("", OPSET))
    return folded


def _free_batch(graph: onnx.GraphProto) -> None:
    """Let every reshape take any batch, since a graph traced on one picture has that 1 written into them."""
    graph.ClearField("value_info")
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Reshape" and node.input[1] in constants:
            shape = numpy_helper.to_array(constants[node.input[1]]).copy()
            shape[0] = shape[0] if shape[0] == -1 else 0  # A 0 copies the input's size.
            constants[node.input[1]].CopyFrom(numpy_helper.from_array(shape, node.input[1]))
            node.ClearField("attribute")
