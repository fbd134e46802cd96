"""When the detectors look for newcomers. They scan a little of the frame at a time."""

import math


class DetectionScheduler:
    """It hands out the numbers of `count` scans in turn, evenly over each period."""

    def __init__(self, count: int) -> None:
        self._count, self._next, self._due_s = count, 0, -math.inf

    def hurry(self) -> None:
        """Make every scan due at once."""
        self._due_s = -math.inf

    def take_due(self, t_s: float, period_s: float) -> list[int]:
        """Return the scans whose time has come, and count them as done."""
        due: list[int] = []
        step_s = period_s / self._count
        while t_s >= self._due_s and len(due) < self._count:
            due.append(self._next)
            self._next = (self._next + 1) % self._count
            self._due_s += step_s
        if t_s >= self._due_s:
            self._due_s = t_s + step_s
        return due
