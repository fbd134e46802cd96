"""What every source yields."""

from typing import NamedTuple

from mien.arrays import Array


class Frame(NamedTuple):
    image: Array  # upright BGR uint8
    t_s: float  # media time from a recording; the monotonic clock from a live source
