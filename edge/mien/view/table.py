"""Frames as CSV: a row for each face, and an empty one for a frame without any."""

import csv
from typing import TextIO

from mien.events.protocol import Frame

COLUMNS = ("input", "frame", "t_s", "face", "label", "reason", "xmin", "ymin", "xmax", "ymax", "yaw", "pitch", "roll")
FORMULA_STARTS = ("=", "+", "-", "@")


def _inert(text: str, prefix: str = "'") -> str:
    """Return the text, with a prefix if a spreadsheet would otherwise run it as a formula."""
    return prefix + text if text.lstrip().startswith(FORMULA_STARTS) or text[:1].isspace() else text


class Table:
    def __init__(self, file: TextIO, labels: list[str]) -> None:
        self._writer, self._blank = csv.writer(file, lineterminator="\n"), [""] * (len(COLUMNS) + len(labels) - 3)
        self._writer.writerow([*COLUMNS, *map(_inert, labels)])

    def add(self, frame: Frame, index: int) -> None:
        start = [
            _inert(frame.camera, "./").replace("\r", "\ufffd"),  # With that prefix, it is still the input's path.
            index,
            f"{frame.capture_us / 1e6:.6f}",
        ]
        rows: list[list[object]] = [
            [f.face, _inert(f.label or ""), f.reason, *f.box, *f.pose, *f.scores.values()] for f in frame.faces
        ]
        self._writer.writerows([*start, *row] for row in rows or [[*self._blank]])
