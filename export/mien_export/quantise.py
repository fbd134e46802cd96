"""This module quantises an FP32 network to INT8 Q/DQ, in TensorRT's form and the CPU's, from one calibration."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from mien.arrays import Array
from mien_calibration.ranges import Ranges
from mien_export import qdq_rules

WEIGHTED = list(qdq_rules.WEIGHTED)
RANGE_KEEPING = ("Relu", "MaxPool", "Flatten", "Reshape", "Transpose")
# Unsigned activations reach the CPU's fast kernels. Seven-bit weights keep their sums from saturating on AVX2.
CPU_FORM: dict[str, Any] = {
    "activation_type": QuantType.QUInt8,
    "reduce_range": True,
    "op_types_to_quantize": [*WEIGHTED, "Relu", "MaxPool"],
    "extra_options": {"OpTypesToExcludeOutputQuantization": ["Gemm"]},
}
# TensorRT wants zero points of 0, float biases, and Q/DQ only on the inputs of the layers that it fuses.
TENSORRT_FORM: dict[str, Any] = {
    "activation_type": QuantType.QInt8,
    "op_types_to_quantize": WEIGHTED,
    "extra_options": {
        "ActivationSymmetric": True,
        "WeightSymmetric": True,
        "AddQDQPairToWeight": True,
        "DedicatedQDQPair": True,
        "QuantizeBias": False,
        "OpTypesToExcludeOutputQuantization": WEIGHTED,
    },
}


def quantise(
    source: Path, target: Path, form: dict[str, Any], bounds: Ranges, sample: Array, floats: Collection[str] = ()
) -> None:
    """Write the INT8 graph. `floats` names weighted layers that keep their weights and their input as they are."""
    graph = onnx.load(source).graph
    bounds = bounds.copy()
    if form is CPU_FORM:
        # This form quantises every tensor. A ReLU folds into its input's range, and pooling stays in INT8,
        # only where the two sides share a range.
        readers = Counter(name for node in graph.node for name in node.input)
        for node in reversed(graph.node):
            if node.op_type in RANGE_KEEPING and readers[node.input[0]] == 1:
                bounds[node.input[0]] = bounds[node.output[0]]
    overrides = {name: [{"rmin": np.float32(low), "rmax": np.float32(high)}] for name, (low, high) in bounds.items()}
    spared = _with_their_feeders(graph, floats)
    with _quiet():
        quantize_static(
            source,
            target,
            _OneBatch({graph.input[0].name: sample}),
            quant_format=QuantFormat.QDQ,
            per_channel=True,
            weight_type=QuantType.QInt8,
            nodes_to_exclude=sorted(spared),
            **form | {"extra_options": form["extra_options"] | {"TensorQuantOverrides": overrides}},
        )
    if spared:
        onnx.save(_bypassed(onnx.load(target), spared), target)


def _with_their_feeders(graph: onnx.GraphProto, layers: Collection[str]) -> set[str]:
    """Return the layers, and the activations and pools between each and the weighted layer before it."""
    producers = {node.output[0]: node for node in graph.node}
    spared = set()
    for node in graph.node:
        if node.name in layers:
            spared.add(node.name)
            while node.input[0] in producers and (node := producers[node.input[0]]).op_type in RANGE_KEEPING:
                spared.add(node.name)
    return spared


def _bypassed(model: onnx.ModelProto, spared: set[str]) -> onnx.ModelProto:
    """Wire each spared node round the Q/DQ pair before it, or it would still read what its neighbour quantised."""
    nodes = model.graph.node
    producers = {node.output[0]: node for node in nodes}
    for node in nodes:
        if node.name in spared and (last := producers.get(node.input[0])) and last.op_type == "DequantizeLinear":
            node.input[0] = producers[last.input[0]].input[0]
    for kind in ("DequantizeLinear", "QuantizeLinear"):
        used = {name for node in nodes for name in node.input} | {output.name for output in model.graph.output}
        for node in [node for node in nodes if node.op_type == kind and node.output[0] not in used]:
            nodes.remove(node)
    return model


class _OneBatch(CalibrationDataReader):  # type: ignore[misc]
    """It feeds one batch to the calibration that the quantiser insists on, whose ranges are all overridden."""

    def __init__(self, feed: dict[str, Array]) -> None:
        self._feeds = iter([feed])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the quantiser, which logs advice to run a preprocessing step that these graphs do not need."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
