"""This module measures the range of every activation in a network, from which both INT8 forms take their scales."""

import numpy as np
import onnx
import onnxruntime

from mien.arrays import Array

PERCENTILE = 99.99  # The true extremes are outliers, and would waste most of the 256 levels.
BATCH_VALUES = 64 * 48 * 48  # A batch has this many input values.

Ranges = dict[str, tuple[float, float]]


def measure(model: onnx.ModelProto, inputs: Array) -> Ranges:
    """Return the lowest and highest values over float32 `inputs`, by tensor name. Each range includes zero."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    final = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in final)
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), providers=["CPUExecutionProvider"])
    source = model.graph.input[0].name
    bounds: dict[str, list[Array]] = {name: [] for name in [source, *names]}
    step = max(BATCH_VALUES // inputs[0].size, 1)
    for start in range(0, len(inputs), step):
        batch = inputs[start : start + step]
        for name, values in zip(bounds, [batch, *session.run(names, {source: batch})], strict=True):
            if values.dtype == np.float32 and values.size:
                bounds[name].append(np.percentile(values, [100 - PERCENTILE, PERCENTILE]))
    means = {name: np.mean(pairs, axis=0) for name, pairs in bounds.items() if pairs}
    return {name: (min(float(low), 0.0), max(float(high), 0.0)) for name, (low, high) in means.items()}
