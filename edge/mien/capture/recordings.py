"""Every frame of a video, a folder of frames or a still, on media time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import cv2

from mien.capture.containers import cut_short
from mien.capture.frame import Frame
from mien.capture.images import is_still, read_image, require_content
from mien.errors import MienError

ASSUMED_FPS = 30.0
MOST_DAMAGED = 300  # A video counts as ended after this many undecodable frames in a row.


class IncompleteError(MienError):
    """A video that has lost frames raises this after its last good one."""


class Extent(NamedTuple):
    frames: int | None  # The file declares this, and may be a little off.
    fps: float


def frames(path: Path) -> Iterator[Frame]:
    """Yield at least one frame, with times that start at zero and rise, or raise a `MienError`."""
    if path.is_dir():
        return (Frame(read_image(still), index / ASSUMED_FPS) for index, still in enumerate(_stills(path)))
    if is_still(path):
        return iter([Frame(read_image(path), 0.0)])
    return _video(path)


def measure(path: Path) -> Extent:
    with suppress(MienError):
        if path.is_dir() or is_still(path):
            return Extent(len(_stills(path)) if path.is_dir() else 1, ASSUMED_FPS)
        with _opened(path) as (capture, _):
            count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
            return Extent(int(count) if 0 < count < 2**31 else None, _fps(capture))
    return Extent(None, ASSUMED_FPS)


def _stills(folder: Path) -> list[Path]:
    def numerically(path: Path) -> list[int | str]:
        return [int(part) if odd % 2 else part.casefold() for odd, part in enumerate(re.split(r"(\d+)", path.name))]

    try:
        stills = [path for path in folder.iterdir() if is_still(path) and not path.name.startswith(".")]
    except OSError as error:
        raise MienError(f"cannot list {folder} ({error.strerror}); check its permissions") from error
    if not stills:
        raise MienError(f"{folder} holds no images; name a folder of frames, a video or an image")
    return sorted(sorted(stills), key=numerically)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[cv2.VideoCapture, bool]]:
    """Yield the open video, and whether it was cut short."""
    require_content(path)
    # Open it by descriptor, so that the name cannot pass for a URL or a pattern, or crash OpenCV by not being UTF-8.
    with path.open("rb") as file:
        threads = [cv2.CAP_PROP_N_THREADS, cv2.getNumThreads()]
        capture, cut = cv2.VideoCapture(f"/proc/self/fd/{file.fileno()}", cv2.CAP_FFMPEG, threads), cut_short(file)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # This is off by default in OpenCV 4.11.
        yield capture, cut
    finally:
        capture.release()


def _fps(capture: cv2.VideoCapture) -> float:
    return fps if 0 < (fps := capture.get(cv2.CAP_PROP_FPS)) < 1000 else ASSUMED_FPS


def _video(path: Path) -> Iterator[Frame]:
    with _opened(path) as (capture, cut):
        step_s = 1 / _fps(capture)
        first_ms, t_s, count, failures, damaged = 0.0, -step_s, 0, 0, 0
        while failures < MOST_DAMAGED:
            decoded, image = capture.read()
            if not decoded:
                failures += 1
                continue
            first_ms = first_ms if count else capture.get(cv2.CAP_PROP_POS_MSEC)
            stamped_s = (capture.get(cv2.CAP_PROP_POS_MSEC) - first_ms) / 1000
            t_s = stamped_s if stamped_s > t_s else t_s + step_s  # Raw streams carry no times.
            count, failures, damaged = count + 1, 0, damaged + failures
            yield Frame(image, t_s)
    if not count:
        cause = "it was cut short" if cut else "no frame came"
        raise MienError(f"cannot decode {path} as a video ({cause}); copy it again, or convert it to H.264 in MP4")
    if cut:
        raise IncompleteError(f"{path} was cut short after {count} frames ({t_s:.1f} s); copy or record it again")
    if damaged:
        raise IncompleteError(f"{path} has {damaged} damaged frames, which were passed over; copy it again")
