"""An FP32 network to INT8 Q/DQ, in TensorRT's form and the CPU's, from one calibration."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from mien.arrays import Array
from mien.errors import MienError
from mien.runtime.contract import Graphs
from mien.runtime.parity import Reference
from mien_calibration import ranges
from mien_export import qdq_rules

TOLERANCE = 0.01  # of accuracy
BATCH = 256
PROBES = 8
WEIGHTED = list(qdq_rules.WEIGHTED)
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


def export(source: Path, calibration: Array, inputs: Array, labels: Array, targets: Graphs) -> dict[str, float]:
    """Write all three forms, and check both INT8 ones against FP32 on the labelled `inputs`."""
    assert targets.int8_cpu and targets.int8_tensorrt
    shutil.copyfile(source, targets.fp32)
    bounds = ranges.measure(onnx.load(source), calibration)
    expected = logits(source, inputs).argmax(axis=1)
    accuracy = float((expected == labels).mean())
    parity = {"samples": len(labels), "fp32_accuracy": accuracy}
    for name, form, target in (
        ("int8_cpu", CPU_FORM, targets.int8_cpu),
        ("int8_tensorrt", TENSORRT_FORM, targets.int8_tensorrt),
    ):
        _quantise(targets.fp32, target, form, bounds, calibration[:1])
        # TensorRT's form is run as written, so that the CPU's own fusions do not colour its figure.
        predicted = logits(target, inputs, fused=form is CPU_FORM).argmax(axis=1)
        parity[f"{name}_accuracy"] = quantised = float((predicted == labels).mean())
        parity[f"{name}_agreement"] = float((predicted == expected).mean())
        if abs(quantised - accuracy) > TOLERANCE + 1e-9:
            raise MienError(
                f"{source.stem}: {name} scores {quantised:.1%} against {accuracy:.1%} in FP32, more than a point "
                "apart; calibrate on inputs like the validation data, or train longer"
            )
    if broken := list(qdq_rules.violations(onnx.load(targets.int8_tensorrt))):
        raise MienError(f"{source.stem}: TensorRT would refuse it ({broken[0]}); use standard layers at opset 17")
    _reference(calibration, targets.fp32, [targets.int8_cpu, targets.int8_tensorrt]).save(targets.reference)
    return parity


def _reference(calibration: Array, fp32: Path, quantised: list[Path]) -> Reference:
    """Smooth noise with the calibration's mean and spread: in range for the network, but nobody's face."""
    shape = (PROBES, *calibration.shape[1:])
    planes = np.random.default_rng(0).standard_normal(shape).reshape(-1, *shape[-2:])
    noise = np.array([cv2.GaussianBlur(plane, (0, 0), 2) for plane in planes]).reshape(shape)
    probes = calibration.mean(axis=0) + calibration.std(axis=0) * noise / noise.std()
    probes = probes.astype(np.float16).astype(np.float32)
    exact = logits(fp32, probes)
    # Another INT8 implementation rounds differently, but by about as much.
    rounding = max(abs(logits(path, probes, fused=False) - exact).max() for path in quantised)
    return Reference(probes, [exact], [np.array(3 * rounding + 0.01)])


def logits(path: Path, inputs: Array, *, fused: bool = True) -> Array:
    options = onnxruntime.SessionOptions()
    if not fused:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return np.vstack([session.run(None, {name: inputs[at : at + BATCH]})[0] for at in range(0, len(inputs), BATCH)])


class _OneBatch(CalibrationDataReader):  # type: ignore[misc]
    """The quantiser insists on a calibration of its own, all of whose ranges we then override."""

    def __init__(self, feed: dict[str, Array]) -> None:
        self._feeds = iter([feed])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def _quantise(source: Path, target: Path, form: dict[str, Any], bounds: ranges.Ranges, sample: Array) -> None:
    model = onnx.load(source)
    bounds = bounds.copy()
    if form is CPU_FORM:
        # This form quantises every tensor. A ReLU folds into its input's range, and pooling stays in INT8,
        # only where the two sides share a range.
        for node in reversed(model.graph.node):
            if node.op_type in ("Relu", "MaxPool", "Flatten"):
                bounds[node.input[0]] = bounds[node.output[0]]
    overrides = {name: [{"rmin": np.float32(low), "rmax": np.float32(high)}] for name, (low, high) in bounds.items()}
    with _quiet():
        quantize_static(
            source,
            target,
            _OneBatch({model.graph.input[0].name: sample}),
            quant_format=QuantFormat.QDQ,
            per_channel=True,
            weight_type=QuantType.QInt8,
            **form | {"extra_options": form["extra_options"] | {"TensorQuantOverrides": overrides}},
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """The quantiser advises, through the root logger, a preprocessing step that these graphs do not need."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
