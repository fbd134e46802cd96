"""Stills, and the checks that every input file gets."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from mien.arrays import Array
from mien.errors import MienError

STILL_SUFFIXES = {".avif", ".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MAX_SIDE_PX = 32766  # OpenCV warps with 16-bit coordinates.
ORIENTATION = re.compile(
    rb"(?:\x12\x01\x03\0\x01\0\0\0|\x01\x12\0\x03\0\0\0\x01\0)[\x01-\x08]"
)  # This matches EXIF's tag, in either byte order.


def is_still(path: Path) -> bool:
    return path.suffix.lower() in STILL_SUFFIXES and not path.is_dir()


def require_content(path: Path) -> None:
    """Name what is wrong with a file, which OpenCV would report only as "no frame"."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise MienError(f"{path} is not a regular file; name a video or an image")
        path.open("rb").close()
    except OSError as error:
        raise MienError(f"cannot open {path} ({error.strerror}); check the path and its permissions") from error
    if not status.st_size:
        raise MienError(f"{path} is empty; copy or record it again")


def read_image(path: Path) -> Array:
    """Return the still as upright BGR uint8."""
    require_content(path)
    try:
        with _without_stderr():
            image = _decode(path.read_bytes())
    except cv2.error:
        image = None
    if image is None:
        raise MienError(f"cannot decode {path} as an image; save it again as PNG or JPEG")
    check_size(image, str(path))
    return image


def _decode(content: bytes) -> Array | None:
    # OpenCV 4.11 ignores its orientation, and JetPack's NumPy holds OpenCV at that version.
    webp = content[8:12] == b"WEBP"
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION if webp else cv2.IMREAD_COLOR
    image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if image is None or not (webp and (tag := ORIENTATION.search(content, content.rfind(b"EXIF") % len(content)))):
        return image
    transposed, flip = divmod(tag[0][-1] - 1, 4)
    image = cv2.transpose(image) if transposed else image
    return cv2.flip(image, (1, -1, 0)[flip - 1]) if flip else image


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Silence descriptor 2, to which libpng and libjpeg write even about sound files, without naming them."""
    with os.fdopen(os.dup(2), "wb") as saved, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)


def check_size(image: Array, name: str) -> None:
    height, width = image.shape[:2]
    if max(width, height) > MAX_SIDE_PX:
        raise MienError(f"{name} is {width}x{height}; scale it down to at most {MAX_SIDE_PX} pixels a side")
