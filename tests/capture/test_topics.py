from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mien import MienError
from mien.capture.sources import parse

ORANGE = np.full((8, 8, 3), (30, 120, 220), np.uint8)
Y, U, V = 135, 72, 179  # the same, in BT.601's limited range


@pytest.mark.parametrize(
    ("encoding", "tile", "rows"),
    [
        ("bgr8", [[30, 120, 220] * 2], 8),
        ("rgba8", [[220, 120, 30, 255] * 2], 8),
        ("yuv422", [[U, Y, V, Y]], 8),
        ("yuv422_yuy2", [[Y, U, Y, V]], 8),
        ("nv12", [[Y, Y]] * 8 + [[U, V]] * 4, 1),
        ("bayer_rggb8", [[220, 120], [120, 30]], 4),
        ("bayer_grbg8", [[120, 220], [30, 120]], 4),
    ],
)
def test_encodings_give_the_same_colour(encoding, tile, rows):
    data = np.pad(np.tile(np.uint8(tile), (rows, 4)), ((0, 0), (0, 4)))
    message = SimpleNamespace(
        encoding=encoding, width=8, height=8, step=data.shape[1], is_bigendian=0, data=data.tobytes()
    )
    assert cv2.absdiff(parse("ros://a")._pixels(message, False), ORANGE).max() <= 4
    message.data = message.data[:20]
    with pytest.raises(MienError, match="does not match"):
        parse("ros://a")._pixels(message, False)
