"""The narrow mesh serves a face that is already centred, whose margins are only background."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mien.perception.mesh import SHAPES, SIZE

CELL = 8  # The margins return once features are this many pixels wide. If they return any later, the points stray.


def narrowed(mesh: onnx.ModelProto) -> onnx.ModelProto:
    """Return a mesh whose costly first layers see only the middle of the square.

    Their edges are repeated to fill the rest.
    """
    model = onnx.ModelProto()
    model.CopyFrom(mesh)
    graph, (width, height) = model.graph, SHAPES["narrow"]
    shapes = {
        value.name: [side.dim_value for side in value.type.tensor_type.shape.dim]
        for value in onnx.shape_inference.infer_shapes(mesh).graph.value_info
    }
    at, join = next(
        (at, node)
        for at, node in enumerate(graph.node)
        if node.op_type == "Add" and shapes[node.output[0]][2] == SIZE // CELL
    )
    whole, channels = join.output[0], shapes[join.output[0]][1]
    join.output[0] = "middle"
    margins = np.array([0, 0, SIZE - height, SIZE - width] * 2) // (2 * CELL)
    graph.initializer.append(numpy_helper.from_array(margins, "margins"))
    graph.initializer.append(numpy_helper.from_array(np.ones((channels, 1, 1, 1), np.float32), "ones"))
    graph.node.insert(at + 1, helper.make_node("Pad", ["middle", "margins"], ["padded"], "padded", mode="edge"))
    # This changes no value. It takes ONNX Runtime back into its blocked layout once, and not in each later layer.
    graph.node.insert(at + 2, helper.make_node("Conv", ["padded", "ones"], [whole], "blocked", group=channels))
    *_, rows, columns = graph.input[0].type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = height, width
    return model
