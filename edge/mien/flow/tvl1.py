"""Dense flow by total variation and the L1 norm, from scikit-image: smooth, but too slow for live video."""

from importlib.metadata import version

import numpy as np
from skimage.registration import optical_flow_tvl1

from mien.arrays import Array
from mien.runtime.contract import Finished


class Tvl1Flow:
    name = "tvl1"
    description = f"TV-L1 in scikit-image {version('scikit-image')}"

    def submit(self, references: Array, images: Array) -> Finished[Array]:
        fields = np.array([optical_flow_tvl1(a, b) for a, b in zip(references, images, strict=True)], np.float32)
        # scikit-image gives rows, then columns.
        return Finished(np.ascontiguousarray(fields[:, ::-1].transpose(0, 2, 3, 1)))

    def close(self) -> None:
        """Do nothing, since the engine holds nothing."""
