"""What every source yields."""

from typing import NamedTuple

from mien.arrays import Array


class Frame(NamedTuple):
    image: Array  # It is upright BGR uint8.
    t_s: float  # This is media time for a recording, and the monotonic clock for a live source.
