"""The contract of every optical-flow engine."""

from typing import Protocol

from mien.arrays import Array
from mien.runtime.contract import Pending


class FlowEngine(Protocol):
    name: str
    description: str  # It names the library and the device.

    def submit(self, references: Array, images: Array) -> Pending[Array]:
        """Start on pairs of grey uint8 images, each (1 to `MAX_FACES`, size, size).

        The result is float32 (n, size, size, 2): how many pixels each point of the reference moved to reach
        the image, rightwards and then downwards.
        """

    def close(self) -> None: ...
