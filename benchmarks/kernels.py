"""The SVM kernels beside scikit-learn's `predict_proba`, and each packaged network in INT8 beside FP32."""

import dataclasses
import time
from collections.abc import Callable
from functools import partial

import numpy as np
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
    """Each one's median CPU milliseconds, taking turns."""
    times_ms: list[list[float]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, times in zip(calls, times_ms, strict=True):
            start_s, count = time.process_time(), 0
            while time.process_time() - start_s < TURN_S:
                call()
                count += 1
            times.append(1e3 * (time.process_time() - start_s) / count)
    return [float(np.median(times)) for times in times_ms]


def main() -> None:
    threadpool_limits(1)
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
    main()
