"""Writing a network's three forms, and checking the two INT8 ones against the third."""

import logging
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import onnx

from mien.arrays import Array
from mien.errors import MienError
from mien.runtime.contract import Graphs
from mien.runtime.parity import Reference
from mien_calibration import ranges
from mien_export import layer_sensitivity, qdq_rules
from mien_export.graphs import runner
from mien_export.quantise import CPU_FORM, TENSORRT_FORM, quantise

TOLERANCE = 0.01  # of accuracy
CHANCE = 3  # answers, which near ties can lose in a small trial whatever the rounding
PROBES = 8
SENSITIVITY_SAMPLES = 24

log = logging.getLogger("mien")


@dataclass(frozen=True)
class ParitySet:
    """Inputs on which to compare a network's forms, by the answers of the whole branch."""

    inputs: Array
    labels: Array | None
    references: Array | None  # where the branch reads the change in the network's output since these
    conclude: Callable[[Array], Array]  # from that output to probabilities

    def answer(self, model: onnx.ModelProto | Path, *, fused: bool = True) -> Array:
        return self.conclude(self.values(model, fused=fused))

    def values(self, model: onnx.ModelProto | Path, *, fused: bool = True) -> Array:
        run = runner(model, fused=fused)
        values = run(self.inputs) if self.references is None else run(self.inputs) - run(self.references)
        return values.reshape(len(values), -1)

    def thinned(self, count: int) -> "ParitySet":
        step = max(len(self.inputs) // count, 1)
        return replace(
            self, inputs=self.inputs[::step], references=None if self.references is None else self.references[::step]
        )


def export(
    source: Path, calibration: Array, parity_set: ParitySet, targets: Graphs, floats: Collection[str] = ()
) -> dict[str, float]:
    """The figures that the manifest records. Layers named in `floats` are left out of INT8."""
    assert targets.int8_cpu and targets.int8_tensorrt
    shutil.copyfile(source, targets.fp32)
    model, calibration = onnx.load(source), calibration.astype(np.float32)
    bounds = ranges.measure(model, calibration)
    sensitive_layers = layer_sensitivity.sensitive_layers(model, bounds, parity_set.thinned(SENSITIVITY_SAMPLES).answer)
    for layer, moved in sensitive_layers.items():
        fate = "it stays in float" if layer in floats else f"--float {targets.name}:{layer} would keep it in float"
        log.warning(
            "INT8 in layer %s of %s moves %.1f%% of the probability; %s", layer, targets.name, 100 * moved, fate
        )
    exact = parity_set.answer(source)
    # Without labels, an answer counts as right as often as FP32 expects it to be.
    truth = exact if parity_set.labels is None else np.eye(exact.shape[1])[parity_set.labels]
    rows, expected = np.arange(len(exact)), exact.argmax(axis=1)
    accuracy = float(truth[rows, expected].mean())
    parity = {"samples": len(exact), "fp32_accuracy": accuracy}
    for name, form, target in (
        ("int8_cpu", CPU_FORM, targets.int8_cpu),
        ("int8_tensorrt", TENSORRT_FORM, targets.int8_tensorrt),
    ):
        quantise(targets.fp32, target, form, bounds, calibration[:1], floats)
        # TensorRT's form is run as written, so that the CPU's own fusions do not colour its figure.
        predicted = parity_set.answer(target, fused=form is CPU_FORM).argmax(axis=1)
        parity[f"{name}_accuracy"] = quantised = float(truth[rows, predicted].mean())
        parity[f"{name}_agreement"] = float((predicted == expected).mean())
        if accuracy - quantised > max(TOLERANCE, CHANCE / len(exact)) + 1e-9:
            suspects = " ".join(f"--float {targets.name}:{layer}" for layer in sensitive_layers if layer not in floats)
            remedy = f"{f'add {suspects}, or ' if suspects else ''}calibrate on more inputs like those"
            raise MienError(
                f"{targets.name}: {name} scores {quantised:.1%} against {accuracy:.1%} in FP32 on {len(exact)} inputs, "
                f"more than a point less; {remedy}"
            )
    if broken := list(qdq_rules.violations(onnx.load(targets.int8_tensorrt), floats)):
        raise MienError(f"{targets.name}: TensorRT would refuse it ({broken[0]}); use standard layers at opset 17")
    _reference(calibration, targets.fp32, [targets.int8_cpu, targets.int8_tensorrt]).save(targets.reference)
    return parity | ({"float_layers": len(floats)} if floats else {})


def _reference(calibration: Array, fp32: Path, quantised: list[Path]) -> Reference:
    """Smooth noise with the calibration's mean and spread: in range for the network, but nobody's face."""
    shape = (PROBES, *calibration.shape[1:])
    planes = np.random.default_rng(0).standard_normal(shape).reshape(-1, *shape[-2:])
    noise = np.array([cv2.GaussianBlur(plane, (0, 0), 2) for plane in planes]).reshape(shape)
    # Over whole channels, since the mean picture of a site's few clips would be a portrait.
    mean, deviation = (figure(calibration, axis=(0, 2, 3), keepdims=True) for figure in (np.mean, np.std))
    probes = (mean + deviation * noise / noise.std()).astype(np.float16).astype(np.float32)
    exact = runner(fp32)(probes)
    # Another INT8 implementation rounds differently, but by about as much.
    rounding = max(abs(runner(path, fused=False)(probes) - exact).max() for path in quantised)
    return Reference(probes, [exact], [np.array(3 * rounding + 0.01)])
