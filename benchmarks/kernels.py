"""Each network beside its floor, the SVM kernels beside scikit-learn's `predict_proba`, and INT8 beside FP32."""

import dataclasses
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from mien.model.bundle import PACKAGED, open_bundle
from mien.runtime import open_runtime
from mien.runtime.parity import Reference
from mien_export import svm

TURNS, TURN_S = 7, 0.1


def race(*calls: Callable[[], object]) -> list[float]:
    """Return each call's median CPU milliseconds. The calls take turns."""
    times_ms: list[list[float]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, times in zip(calls, times_ms, strict=True):
            start_s, count = time.process_time(), 0
            while time.process_time() - start_s < TURN_S:
                call()
                count += 1
            times.append(1e3 * (time.process_time() - start_s) / count)
    return [float(np.median(times)) for times in times_ms]


def multiply_adds(path: Path) -> int:
    """Return the multiply-adds of a network's convolutions, for one face."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    sides = {value.name: value.type.tensor_type.shape.dim[2:] for value in (*graph.value_info, *graph.output)}
    weights = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    convolutions = (node for node in graph.node if node.op_type == "Conv")
    return sum(
        weights[node.input[1]] * math.prod(side.dim_value for side in sides[node.output[0]]) for node in convolutions
    )


def floors() -> None:
    """Print each network's time beside its floor: its arithmetic at the rate of a large FP32 matrix product."""
    square, runtime = np.ones((512, 512), np.float32), open_runtime("onnxruntime")
    print("| network | ms | its floor in FP32, ms |\n|---|---|---|")
    for graphs in open_bundle().networks():
        submit = partial(runtime.load(graphs).submit, Reference.load(graphs.reference).inputs[:1])
        ms, product_ms = race(submit, lambda: square @ square)
        print(f"| {graphs.name} | {ms:.2f} | {multiply_adds(graphs.fp32) * product_ms / len(square) ** 3:.2f} |")


def rivals() -> None:
    print("| what | ours, ms | theirs, ms | times as fast |\n|---|---|---|---|")

    def show(what: str, ours: float, theirs: float) -> None:
        print(f"| {what} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |", flush=True)

    for examples in (300, 2500):
        rows, labels = make_classification(
            examples + 1000, 102, n_informative=20, n_classes=8, class_sep=2, random_state=0
        )
        models = {"`CalibratedClassifierCV`": CalibratedClassifierCV(SVC(), ensemble=False)}
        if "probability" in SVC().get_params():
            models["`SVC(probability=True)`"] = SVC(probability=True, random_state=0)
        for name, model in models.items():
            fitted = make_pipeline(StandardScaler(), model).fit(rows[1000:], labels[1000:])
            kernel = svm.convert(fitted, rows.shape[1])
            for count in (1, 1000):
                what = f"{name}, {kernel.machines[0].vectors.shape[1]} vectors, {count} rows"
                show(
                    what,
                    *race(partial(kernel.probabilities, rows[:count]), partial(fitted.predict_proba, rows[:count])),
                )
    runtime = open_runtime("onnxruntime")
    for bundle in PACKAGED:
        for graphs in open_bundle(bundle).networks():
            if graphs.int8_cpu:
                sample = Reference.load(graphs.reference).inputs[:1]
                networks = map(runtime.load, (graphs, dataclasses.replace(graphs, int8_cpu=None)))
                show(
                    f"`{bundle}`'s {graphs.name} network, INT8 against FP32",
                    *race(*(partial(n.submit, sample) for n in networks)),
                )


if __name__ == "__main__":
    threadpool_limits(1)
    cv2.setNumThreads(1)
    floors()
    rivals()
