"""The optical flow accelerator through VPI 3.2 to 4, which is the only way to reach it on an Orin."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import vpi

from mien.arrays import Array
from mien.errors import MienError

LEVELS = 4  # A dropped jaw is some 40 atlas pixels, which the smallest level sees as five.
CLEAR_EVERY = 1000  # The Python binding caches a payload for each call, so its cache is cleared after this many.


class VpiSession:
    description = f"VPI {getattr(vpi, '__version__', 'of unknown version')} on the OFA"

    def __init__(self, side: int) -> None:
        self.references: Array = np.empty((side, side), np.uint8)
        self.images: Array = np.empty((side, side), np.uint8)
        self._calls = 0
        self._in_flight: list[Any] = []
        with _reporting():
            self._stream = vpi.Stream()

    def start(self) -> None:
        with _reporting():
            self._in_flight = []
            self._calls += 1
            if not self._calls % CLEAR_EVERY:
                vpi.clear_cache()
            before, after = map(self._pyramid, (self.references, self.images))
            # The grid size is left at its default of 4: releases and documents disagree on the keyword's spelling.
            quality = vpi.OptFlowQuality.MEDIUM
            vectors = vpi.optflow_dense(before, after, quality=quality, backend=vpi.Backend.OFA, stream=self._stream)
            self._in_flight.append(vectors)

    def finish(self, rows: int) -> Array:
        with _reporting():
            self._stream.sync()
            with self._in_flight[-1].rlock_cpu() as cells:
                return np.array(cells[:rows])

    def close(self) -> None:
        with suppress(MienError), _reporting():
            self._stream.sync()
            self._in_flight = []
            vpi.clear_cache()

    def _pyramid(self, grey: Array) -> Any:
        """Return a block-linear pyramid, which the accelerator needs.

        Only the VIC writes one, and it does not take U8.
        """
        wrapped = vpi.asimage(grey, vpi.Format.Y8_ER)
        pyramid = wrapped.gaussian_pyramid(LEVELS, backend=vpi.Backend.CUDA, stream=self._stream)
        block_linear = pyramid.convert(vpi.Format.Y8_ER_BL, backend=vpi.Backend.VIC, stream=self._stream)
        self._in_flight += [wrapped, pyramid, block_linear]
        return block_linear


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # VPI maps its statuses onto assorted built-in exceptions.
        raise MienError(f"a VPI call failed ({error}); run `mien doctor`, or use --flow cpu") from error
