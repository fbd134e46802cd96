"""This module finds the layers that are sensitive to INT8, by rounding one at a time."""

import copy
from collections.abc import Callable, Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tqdm import tqdm

from mien.arrays import Array
from mien_calibration.ranges import Ranges
from mien_export import qdq_rules

SENSITIVE = 0.01  # A layer is sensitive if it moves this much probability from one label to another, on average.
WEIGHT_STEPS, INPUT_STEPS = 64, 127  # These are on each side of zero, in whichever form has fewer.


def sensitive_layers(
    model: onnx.ModelProto, bounds: Ranges, answer: Callable[[onnx.ModelProto], Array]
) -> dict[str, float]:
    """Return the probability that each sensitive layer moves, worst first.

    `answer` gives a graph's probabilities on fixed inputs.
    """
    exact = answer(model)
    layers = tqdm(_each(model, bounds), "rounding", unit="layer", delay=5, leave=False, disable=None)
    moved = {name: float(abs(answer(rounded) - exact).sum(axis=1).mean() / 2) for name, rounded in layers}
    return {name: moved[name] for name in sorted(moved, key=moved.__getitem__, reverse=True) if moved[name] > SENSITIVE}


def _each(original: onnx.ModelProto, bounds: Ranges) -> Iterator[tuple[str, onnx.ModelProto]]:
    for index, layer in enumerate(original.graph.node):
        if layer.op_type not in qdq_rules.WEIGHTED:
            continue
        model = copy.deepcopy(original)
        graph = model.graph
        for tensor in graph.initializer:
            if tensor.name == layer.input[1]:
                weights = numpy_helper.to_array(tensor)
                others = tuple(axis for axis in range(weights.ndim) if axis != qdq_rules.output_axis(layer))
                step = abs(weights).max(axis=others, keepdims=True) / WEIGHT_STEPS + np.float32(1e-30)
                tensor.CopyFrom(numpy_helper.from_array((weights / step).round() * step, tensor.name))
        scale = np.array(max(*map(abs, bounds[layer.input[0]]), 1e-20) / INPUT_STEPS, np.float32)
        graph.initializer.append(numpy_helper.from_array(scale, "(scale)"))
        graph.initializer.append(numpy_helper.from_array(np.array(0, np.int8), "(zero)"))
        graph.node[index].input[0] = "(rounded)"
        graph.node.insert(index, helper.make_node("DequantizeLinear", ["(steps)", "(scale)", "(zero)"], ["(rounded)"]))
        graph.node.insert(index, helper.make_node("QuantizeLinear", [layer.input[0], "(scale)", "(zero)"], ["(steps)"]))
        yield layer.name, model
