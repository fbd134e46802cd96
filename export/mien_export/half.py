"""This module makes FP16 graphs. TensorRT 11 has no precision flags, so a layer runs in its graph's type."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return a copy that computes in float16, and still takes and gives float32."""
    half = onnx.ModelProto()
    half.CopyFrom(model)
    graph = half.graph
    # Scales must stay float32.
    kept = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in kept:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    inner = {value.name: f"{value.name}.half" for value in (*graph.input, *graph.output)}
    for node in graph.node:
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    for value in graph.input:
        graph.node.insert(0, helper.make_node("Cast", [value.name], [inner[value.name]], to=TensorProto.FLOAT16))
    for value in graph.output:
        graph.node.append(helper.make_node("Cast", [inner[value.name]], [value.name], to=TensorProto.FLOAT))
    del graph.value_info[:]
    return half
