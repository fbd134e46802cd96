"""Stills and videos with their faces' boxes and labels drawn on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import cv2

from mien.arrays import Array
from mien.capture import recordings
from mien.capture.containers import cut_short
from mien.capture.images import STILL_SUFFIXES, is_still
from mien.errors import MienError
from mien.events.protocol import Face
from mien.files import replacing_file

CODECS = {".mp4": "mp4v", ".m4v": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
WRITABLE = {suffix for suffix in STILL_SUFFIXES - {".pgm"} if cv2.haveImageWriter(suffix)}
LABELLED, UNLABELLED, INK = (141, 211, 95), (75, 184, 245), (27, 22, 18)


def targets(inputs: Sequence[Path], out: Path) -> list[Path]:
    """Return the output path for each input. `out` is a single input's file if it has a suffix, and else a folder."""
    if out.suffix and not out.is_dir():
        if len(inputs) > 1:
            raise MienError(f"{len(inputs)} inputs cannot all go into {out}; give --annotate a folder")
        if out.suffix.lower() not in (fitting := WRITABLE if is_still(inputs[0]) else CODECS):
            raise MienError(f"{out} cannot hold {inputs[0]}; end its name in one of {' '.join(sorted(fitting))}")
        return [out]
    paths: list[Path] = []
    for path in inputs:
        suffix = (path.suffix if path.suffix.lower() in WRITABLE else ".png") if is_still(path) else ".mp4"
        stem = Path(os.path.abspath(path)).stem  # noqa: PTH100 (a link keeps its own name)
        stems = [stem, *(f"{stem}-{count}" for count in range(2, len(inputs) + 1))]
        paths.append(next(name for free in stems if (name := out / f"{free}{suffix}") not in paths))
    return paths


def drawn(image: Array, faces: Sequence[Face]) -> Array:
    canvas = image.copy()
    height, width = canvas.shape[:2]
    unit = max(max(width, height) / 640, 0.6)
    line, font = max(round(1.5 * unit), 1), (cv2.FONT_HERSHEY_SIMPLEX, 0.55 * unit)
    for face in faces:
        left, top, right, bottom = (
            round(edge * side) for edge, side in zip(face.box, (width, height) * 2, strict=True)
        )
        colour = LABELLED if face.label else UNLABELLED
        text = (
            f"{face.face} {face.label} {face.scores[face.label]:.0%}" if face.label else f"{face.face} ({face.reason})"
        )
        (wide, tall), below = cv2.getTextSize(text, *font, line)
        x, y = max(min(left, width - wide - 2 * below), 0), max(top, tall + 2 * below)
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, line)
        cv2.rectangle(canvas, (x, y - tall - 2 * below), (x + wide + 2 * below, y), colour, cv2.FILLED)
        cv2.putText(canvas, text, (x + below, y - below), *font, INK, line, cv2.LINE_AA)
    return canvas


@contextmanager
def annotating(source: Path, target: Path, *, overwrite: bool) -> Iterator["Annotator"]:
    """Yield an annotator. Its copy appears at `target` only if the block succeeds and all of it reached the disk."""
    with replacing_file(target, overwrite=overwrite) as partial:
        with closing(Annotator(source, partial)) as annotator:
            yield annotator
        if not annotator.is_whole():
            raise MienError(f"cannot write all of {target}; free some space on its disk")


class Annotator:
    """A video keeps its input's timing: a frame is repeated for as long as it was held."""

    def __init__(self, source: Path, path: Path) -> None:
        self._source, self._path = source, path
        self._writer: cv2.VideoWriter | None = None
        self._written = 0

    def add(self, image: Array, t_s: float, faces: Sequence[Face]) -> None:
        canvas = drawn(image, faces)
        if is_still(self._source):
            encoded, content = cv2.imencode(self._path.suffix, canvas)
            if not encoded:
                raise MienError(f"cannot save a copy of {self._source} as {self._path.suffix}; try .png")
            self._path.write_bytes(content.tobytes())
            return
        writer = self._writer or self._open(canvas)
        if canvas.shape[1::-1] != self._size:
            canvas = cv2.resize(canvas, self._size)
        for _ in range(round(t_s * self._fps) - self._written):
            writer.write(self._held)
            self._written += 1
        writer.write(canvas)
        self._held: Array = canvas
        self._written += 1

    def close(self) -> None:
        if self._writer:
            self._writer.release()

    def is_whole(self) -> bool:
        """Read the closed video's structure back, because OpenCV reports no failed write.

        FFmpeg writes nothing after a failure, and it writes a video's length last.
        """
        if not self._writer:
            return True
        with self._path.open("rb") as file:
            cut = cut_short(file)
        declared = recordings.measure(self._path).frames
        # Matroska declares a duration in milliseconds, so its count of frames may be one off.
        return not cut and declared is not None and abs(declared - self._written) <= 1

    def _open(self, first: Array) -> cv2.VideoWriter:
        self._fps, self._held = recordings.measure(self._source).fps, first
        # Codecs need even sides.
        self._size = (first.shape[1] + first.shape[1] % 2, first.shape[0] + first.shape[0] % 2)
        folder = os.open(self._path.parent, os.O_PATH)  # OpenCV cannot take every path's name.
        codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix])
        self._writer = cv2.VideoWriter(
            f"/proc/self/fd/{folder}/{self._path.name}", cv2.CAP_FFMPEG, codec, self._fps, self._size
        )
        os.close(folder)
        if not self._writer.isOpened():
            raise MienError(f"cannot start a {self._path.suffix} copy of {self._source}; free some space, or try .avi")
        return self._writer
