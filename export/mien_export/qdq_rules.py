"""This module checks what TensorRT 10.3 to 11 demands of an explicitly quantised graph."""

from collections.abc import Collection, Iterator

import numpy as np
import onnx
from onnx import numpy_helper

from mien.arrays import Array
from mien_export.tflite_graph import OPSET

WEIGHTED = ("Conv", "Gemm")
INTEGER_OPERATORS = ("QLinear", "DynamicQuantize", "ConvInteger", "MatMulInteger")


def violations(model: onnx.ModelProto, floats: Collection[str] = ()) -> Iterator[str]:
    """Yield each broken rule, and each weighted layer outside `floats` that a quantised graph would run in float."""
    if (opset := max(entry.version for entry in model.opset_import if not entry.domain)) > OPSET:
        yield f"opset {opset} is newer than {OPSET}"
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    dequantised = {node.output[0]: node for node in model.graph.node if node.op_type == "DequantizeLinear"}
    for node in model.graph.node:
        problems: Iterator[str] = iter(())
        if node.domain or node.op_type.startswith(INTEGER_OPERATORS):
            problems = iter(["is not an operator that TensorRT parses"])
        elif node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            problems = _scaling(node, constants)
        elif node.op_type in WEIGHTED and dequantised and node.name not in floats:
            problems = _layer(node, constants, dequantised)
        yield from (f"{node.op_type} {node.name} {problem}" for problem in problems)


def _scaling(node: onnx.NodeProto, constants: dict[str, Array]) -> Iterator[str]:
    if len(node.input) < 3 or not constants.keys() >= set(node.input[1:]):
        yield "needs a constant scale and zero point"
        return
    scale, zero = (constants[name] for name in node.input[1:])
    if zero.dtype != np.int8 or zero.any():
        yield "needs an int8 zero point of 0"
    if not (np.isfinite(scale) & (scale > 0)).all():
        yield "needs positive scales"


def _layer(node: onnx.NodeProto, constants: dict[str, Array], dequantised: dict[str, onnx.NodeProto]) -> Iterator[str]:
    if not dequantised.keys() >= set(node.input[:2]):
        yield "has an input that is not quantised"
        return
    data, weights = (dequantised[name] for name in node.input[:2])
    if np.size(constants.get(data.input[1], 1)) > 1:
        yield "needs one scale for its activations"
    if np.size(constants.get(weights.input[1], 1)) > 1 and _attribute(weights, "axis", 1) != output_axis(node):
        yield "needs its weights scaled by output channel"
    if len(node.input) > 2 and (node.input[2] not in constants or constants[node.input[2]].dtype != np.float32):
        yield "needs a float bias"


def output_axis(layer: onnx.NodeProto) -> int:
    """Return the axis of a weighted layer's weights that runs over its outputs."""
    return 1 if layer.op_type == "Gemm" and not _attribute(layer, "transB", 0) else 0


def _attribute(node: onnx.NodeProto, name: str, default: int) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), default)
