"""This module converts TFLite to ONNX, for the operators that the three face models use.

Four-dimensional tensors become NCHW, and the batch axis becomes free. Channel padding and PReLU are written
as convolutions, because anything else makes ONNX Runtime leave its blocked memory layout at every layer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import tflite
from onnx import helper, numpy_helper

from mien.arrays import Array

OPSET, IR_VERSION = 17, 8  # These are the newest that every supported TensorRT parses.
_DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}
_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def convert(flatbuffer: bytes) -> onnx.ModelProto:
    return _Converter(tflite.Model.GetRootAs(flatbuffer)).build()


def _cast(table: Any, kind: Any) -> Any:
    """Read a flatbuffer union as one of its members."""
    member = kind()
    member.Init(table.Bytes, table.Pos)
    return member


def _densify(values: Array, shape: list[int], sparsity: Any) -> Array:
    """Expand a tensor whose last axis is stored as compressed sparse rows."""
    axis = sparsity.DimMetadata(len(shape) - 1)
    starts = _cast(axis.ArraySegments(), _INDEX_VECTORS[axis.ArraySegmentsType()]).ValuesAsNumpy()
    columns = _cast(axis.ArrayIndices(), _INDEX_VECTORS[axis.ArrayIndicesType()]).ValuesAsNumpy()
    dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts.astype(int))), columns] = values
    return dense


class _Converter:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._graph = model.Subgraphs(0)
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._names = {self._graph.Inputs(0): "image"}
        self._stored_as: dict[int, int] = {}  # It maps a dequantised or densified tensor to its source.
        self._borders: dict[int, list[int]] = {}  # The next convolution takes over this spatial padding.

    def build(self) -> onnx.ModelProto:
        translators: dict[str, Callable[[Any], str]] = {
            "ADD": self._add,
            "CONCATENATION": self._concatenate,
            "CONV_2D": lambda op: self._convolve(op, depthwise=False),
            "DEPTHWISE_CONV_2D": lambda op: self._convolve(op, depthwise=True),
            "DEPTH_TO_SPACE": self._depth_to_space,
            "MAX_POOL_2D": self._max_pool,
            "PAD": self._pad,
            "PRELU": self._prelu,
            "RELU": lambda op: self._node("Relu", [self._input(op)]),
            "RESHAPE": self._reshape,
            "RESIZE_BILINEAR": self._resize,
        }
        for op in map(self._graph.Operators, range(self._graph.OperatorsLength())):
            kind = tflite.opcode2name(self._model.OperatorCodes(op.OpcodeIndex()).BuiltinCode())
            if kind in ("DEQUANTIZE", "DENSIFY"):
                self._stored_as[op.Outputs(0)] = op.Inputs(0)
            else:
                self._names[op.Outputs(0)] = translators[kind](op)
        graph = helper.make_graph(
            self._nodes,
            "face",
            [self._describe(self._graph.Inputs(0))],
            [self._describe(index) for index in self._graph.OutputsAsNumpy()],
            self._weights,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)

    def _shape(self, index: int) -> list[int]:
        return [int(size) for size in self._graph.Tensors(index).ShapeAsNumpy()]

    def _describe(self, index: int) -> onnx.ValueInfoProto:
        shape = self._shape(index)[1:]
        if len(shape) == 3:
            shape = [shape[2], *shape[:2]]
        return helper.make_tensor_value_info(self._names[index], onnx.TensorProto.FLOAT, ["n", *shape])

    def _constant(self, index: int) -> Array:
        while index in self._stored_as:
            index = self._stored_as[index]
        tensor = self._graph.Tensors(index)
        values: Array = self._model.Buffers(tensor.Buffer()).DataAsNumpy().view(_DTYPES[tensor.Type()])
        if tensor.Sparsity():
            values = _densify(values, self._shape(index), tensor.Sparsity())
        return values.reshape(self._shape(index))

    def _input(self, op: Any, position: int = 0) -> str:
        return self._names[op.Inputs(position)]

    def _weight(self, values: Any, dtype: type = np.float32) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.ascontiguousarray(values, dtype), name))
        return name

    def _node(self, kind: str, inputs: list[str], **attributes: Any) -> str:
        name = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def _activate(self, name: str, options: Any) -> str:
        fused = options.FusedActivationFunction() == tflite.ActivationFunctionType.RELU
        return self._node("Relu", [name]) if fused else name

    def _scale(self, name: str, factors: Array) -> str:
        return self._node("Conv", [name, self._weight(factors.reshape(-1, 1, 1, 1))], group=factors.size)

    def _convolve(self, op: Any, *, depthwise: bool) -> str:
        options = _cast(op.BuiltinOptions(), tflite.DepthwiseConv2DOptions if depthwise else tflite.Conv2DOptions)
        kernel = self._constant(op.Inputs(1)).transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
        stride = options.StrideH()
        pads = self._borders.get(op.Inputs(0), [0, 0, 0, 0])
        if options.Padding() == tflite.Padding.SAME:
            before, after = self._shape(op.Inputs(0))[1], self._shape(op.Outputs(0))[1]
            total = max((after - 1) * stride + kernel.shape[2] - before, 0)
            pads = [total // 2] * 2 + [total - total // 2] * 2
        inputs = [self._input(op), self._weight(kernel), self._weight(self._constant(op.Inputs(2)))]
        name = self._node("Conv", inputs, strides=[stride] * 2, pads=pads, group=len(kernel) if depthwise else 1)
        return self._activate(name, options)

    def _pad(self, op: Any) -> str:
        _, (top, bottom), (left, right), (_, extra) = self._constant(op.Inputs(1)).tolist()
        if not extra:
            self._borders[op.Outputs(0)] = [top, left, bottom, right]
            return self._input(op)
        channels = self._shape(op.Inputs(0))[3]
        if extra == channels:
            return self._node("Concat", [self._input(op), self._scale(self._input(op), np.zeros(extra))], axis=1)
        return self._node("Conv", [self._input(op), self._weight(np.eye(channels + extra, channels)[..., None, None])])

    def _prelu(self, op: Any) -> str:
        """Write prelu(x) as x + (1 - slope) * relu(-x), which fuses into two passes."""
        slopes = self._constant(op.Inputs(1)).astype(np.float32)
        negative = self._node("Relu", [self._scale(self._input(op), -np.ones_like(slopes))])
        return self._node("Add", [self._scale(negative, 1 - slopes), self._input(op)])

    def _add(self, op: Any) -> str:
        name = self._node("Add", [self._input(op), self._input(op, 1)])
        return self._activate(name, _cast(op.BuiltinOptions(), tflite.AddOptions))

    def _max_pool(self, op: Any) -> str:
        options = _cast(op.BuiltinOptions(), tflite.Pool2DOptions)
        kernel, strides = [options.FilterHeight()] * 2, [options.StrideH()] * 2
        return self._node("MaxPool", [self._input(op)], kernel_shape=kernel, strides=strides)

    def _reshape(self, op: Any) -> str:
        channels_last = self._node("Transpose", [self._input(op)], perm=[0, 2, 3, 1])
        return self._node("Reshape", [channels_last, self._weight([-1, *self._shape(op.Outputs(0))[1:]], np.int64)])

    def _concatenate(self, op: Any) -> str:
        axis = _cast(op.BuiltinOptions(), tflite.ConcatenationOptions).Axis()
        return self._node("Concat", [self._names[index] for index in op.InputsAsNumpy()], axis=axis)

    def _resize(self, op: Any) -> str:
        factor = self._shape(op.Outputs(0))[1] / self._shape(op.Inputs(0))[1]
        inputs = [self._input(op), "", self._weight([1, 1, factor, factor])]
        return self._node("Resize", inputs, mode="linear", coordinate_transformation_mode="half_pixel")

    def _depth_to_space(self, op: Any) -> str:
        block = _cast(op.BuiltinOptions(), tflite.DepthToSpaceOptions).BlockSize()
        return self._node("DepthToSpace", [self._input(op)], blocksize=block, mode="DCR")
