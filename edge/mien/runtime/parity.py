"""Stored inputs and outputs of a network, against which any back end can be checked without another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.runtime.contract import Network


@dataclass(frozen=True)
class Reference:
    inputs: Array  # Its shape is (n, channels, height, width).
    outputs: list[Array]
    tolerances: list[Array]  # There is one for each output, or for each of its values.

    @classmethod
    def load(cls, path: Path) -> "Reference":
        with np.load(path, allow_pickle=False) as stored:
            numbers = range(len(stored) // 2)
            outputs, tolerances = ([stored[f"{kind}{n}"] for n in numbers] for kind in ("output", "tolerance"))
            return cls(stored["inputs"].astype(np.float32), outputs, tolerances)

    def save(self, path: Path) -> None:
        """Write the reference, whose inputs must be exact in float16."""
        arrays = {"inputs": self.inputs.astype(np.float16)}
        for number, (output, tolerance) in enumerate(zip(self.outputs, self.tolerances, strict=True)):
            arrays |= {f"output{number}": output, f"tolerance{number}": tolerance}
        np.savez_compressed(path, **arrays)  # type: ignore[arg-type]

    def stray(self, network: Network, max_batch: int) -> float:
        """Return the worst error as a share of its tolerance, over the smallest and largest batch.

        More than 1 is a failure.
        """
        worst = 0.0
        for rows in (np.arange(1), np.arange(max_batch) % len(self.inputs)):
            results = network.submit(self.inputs[rows]).result()
            for result, output, tolerance in zip(results, self.outputs, self.tolerances, strict=True):
                if not np.isfinite(result).all():
                    return float("inf")
                worst = max(
                    worst, float((abs(result - output[rows]) / np.broadcast_to(tolerance, output.shape)[rows]).max())
                )
        return worst
