"""Every frame of a video, a folder of frames or a still, on media time."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2

from mien.capture.frame import Frame
from mien.capture.images import is_still, read_image, require_content
from mien.errors import MienError

ASSUMED_FPS = 30.0


def frames(path: Path) -> Iterator[Frame]:
    """At least one frame, with times that start at zero and rise, or else a `MienError`."""
    if path.is_dir():
        return _folder(path)
    if is_still(path):
        return iter([Frame(read_image(path), 0.0)])
    return _video(path)


def _folder(folder: Path) -> Iterator[Frame]:
    def numerically(path: Path) -> list[int | str]:
        return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", path.name))]

    try:
        stills = [path for path in folder.iterdir() if is_still(path) and not path.name.startswith(".")]
    except OSError as error:
        raise MienError(f"cannot list {folder} ({error.strerror}); check its permissions") from error
    if not stills:
        raise MienError(f"{folder} holds no images; name a folder of frames, a video or an image")
    for index, path in enumerate(sorted(stills, key=numerically)):
        yield Frame(read_image(path), index / ASSUMED_FPS)


def _video(path: Path) -> Iterator[Frame]:
    require_content(path)
    # By descriptor, so that the name cannot pass for a URL or a pattern, or crash OpenCV by not being UTF-8.
    with path.open("rb") as file:
        threads = [cv2.CAP_PROP_N_THREADS, cv2.getNumThreads()]
        capture = cv2.VideoCapture(f"/proc/self/fd/{file.fileno()}", cv2.CAP_FFMPEG, threads)
    try:
        decoded, image = capture.read()
        if not decoded:
            raise MienError(f"cannot decode {path} as a video; copy it again, or convert it to H.264 in MP4")
        fps = capture.get(cv2.CAP_PROP_FPS)
        step_s = 1 / (fps if 0 < fps <= 1000 else ASSUMED_FPS)
        first_ms, t_s = capture.get(cv2.CAP_PROP_POS_MSEC), 0.0
        while decoded:
            yield Frame(image, t_s)
            decoded, image = capture.read()
            stamped_s = (capture.get(cv2.CAP_PROP_POS_MSEC) - first_ms) / 1000
            t_s = stamped_s if stamped_s > t_s else t_s + step_s  # raw streams carry no times
    finally:
        capture.release()
