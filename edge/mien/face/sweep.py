"""When to look for newcomers, and where: a little of the frame at a time."""

import math

import cv2

from mien.arrays import Array
from mien.face.detect import Scan, plan_scans

HUNT_S, SWEEP_S = 0.36, 1.0  # how often the whole frame is scanned with no face or a hidden one, and otherwise
SKETCH, STIR = 48, 20  # the side of a scan's sketch, and the change in any of its values that is more than noise


class Sweep:
    def __init__(self, width: int, height: int) -> None:
        self._scans = plan_scans(width, height)
        self._next = 0
        self._due_s = -math.inf
        self._sketches: dict[Scan, tuple[Array, float]] = {}

    def hurry(self) -> None:
        """Make every scan due at once."""
        self._due_s = -math.inf

    def due(self, image: Array, t_s: float, *, empty: bool, hidden: bool) -> list[Scan]:
        """The scans to run on this frame, given whether no face is tracked and whether one is out of sight."""
        due: list[Scan] = []
        step_s = (HUNT_S if empty or hidden else SWEEP_S) / len(self._scans)
        while t_s >= self._due_s and len(due) < len(self._scans):
            due.append(self._scans[self._next])
            self._next = (self._next + 1) % len(self._scans)
            self._due_s += step_s
        if t_s >= self._due_s:
            self._due_s = t_s + step_s
        if empty:
            return [scan for scan in due if self._stirred(image, scan, t_s)]
        self._sketches.clear()
        return due

    def _stirred(self, image: Array, scan: Scan, t_s: float) -> bool:
        """Whether an empty scene has changed since this scan last ran, or that was long ago."""
        sketch = cv2.resize(scan.region.cut(image, 2 * SKETCH), (SKETCH, SKETCH), interpolation=cv2.INTER_AREA)
        before, scanned_s = self._sketches.get(scan, (sketch, -math.inf))
        if stirred := t_s - scanned_s > SWEEP_S or cv2.norm(sketch, before, cv2.NORM_INF) > STIR:
            self._sketches[scan] = sketch, t_s
        return stirred
