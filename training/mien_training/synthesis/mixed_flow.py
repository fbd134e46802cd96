"""This engine varies the source of flow, since a network that has seen one engine's does worse on another's."""

import zlib

from mien.arrays import Array
from mien.flow.contract import FlowEngine
from mien.flow.cpu import CpuFlow
from mien.runtime.contract import Pending
from mien_training.synthesis.block_flow import BlockFlow


class MixedFlow:
    """Half of its answers come from the engine in use, which is the hardware's on a machine that has it."""

    name = "mixed"
    description = "the engine in use, dense inverse search at three settings, and block matching at two"

    def __init__(self, in_use: FlowEngine) -> None:
        others: list[FlowEngine] = [CpuFlow(), CpuFlow(), CpuFlow(3, 5), CpuFlow(4, 0), BlockFlow(5), BlockFlow(7)]
        self._engines = others + [in_use] * len(others)

    def submit(self, references: Array, images: Array) -> Pending[Array]:
        """Start the flow on an engine that the pixels choose, so that the same pair always gives the same flow."""
        return self._engines[zlib.crc32(images.tobytes()) % len(self._engines)].submit(references, images)

    def close(self) -> None:
        """Do nothing, since the engine in use belongs to the caller and the others hold only memory."""
