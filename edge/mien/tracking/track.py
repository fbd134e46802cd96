"""One face as it is followed from frame to frame."""

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from mien.arrays import Array
from mien.face.roi import RotatedRoi, Shift
from mien.tracking.settings import TrackingSettings


class Measurement(Protocol):
    """This is all that tracking knows of a face that the mesh has measured."""

    @property
    def region(self) -> RotatedRoi: ...

    @property
    def descriptor(self) -> Array:
        """Return a unit vector of the head's appearance. The product of two is their similarity."""


class Motion(NamedTuple):
    """This is what a patch tracker saw of a face since it was measured."""

    shift: Shift
    change: float  # It is 0 for a face that has only moved, and infinite for one that was lost.


M = TypeVar("M", bound=Measurement)


class Track(Generic[M]):
    def __init__(self, measurement: M, t_s: float, settings: TrackingSettings) -> None:
        self.measurement = measurement  # This is the latest one.
        self.number: int | None = None  # It is given when the track is confirmed.
        self.visible = True
        self.born_s = self.measured_s = t_s
        self.shift = Shift()  # The face has moved this far since its measurement.
        self.doubted = False  # At its latest measurement, the track may have passed to another person.
        self.may_coast = False  # A patch tracker may follow it from that measurement.
        self._settings = settings
        self._own_descriptor = measurement.descriptor  # This is from the last time that no other face was close.
        self._usual_similarity = 1.0
        self._velocity = Shift()
        self._placed_s = t_s
        self._leader = -1  # This label had the top score at the latest measurement.
        self._leading_since_s = t_s

    def similarity(self, measurement: Measurement) -> float:
        """Return how much a face looks like this track's person, from -1 to 1."""
        return float(self._own_descriptor @ measurement.descriptor)

    def resembles(self, descriptor: Array) -> bool:
        """Return whether a face looks as much like the latest measurement as this track's frames usually do."""
        return float(self.measurement.descriptor @ descriptor) >= self._settings.same_person * self._usual_similarity

    def expected_shift(self, t_s: float) -> Shift:
        elapsed_s = t_s - self._placed_s
        return Shift(self.shift.x + self._velocity.x * elapsed_s, self.shift.y + self._velocity.y * elapsed_s)

    def expected_region(self, t_s: float) -> RotatedRoi:
        return self.measurement.region.shifted(self.expected_shift(t_s))

    def is_recent(self, t_s: float) -> bool:
        """Return whether the latest measurement is young enough to serve for this frame."""
        steady = self.measured_s - self._leading_since_s >= self._settings.steady_s
        longest_s = self._settings.steady_coast_s if steady else self._settings.coast_s
        return self.may_coast and self.visible and t_s - self.measured_s <= longest_s

    def tolerates(self, change: float, t_s: float) -> bool:
        """Return whether the face may have changed this much and not be measured. The tolerance falls with age."""
        settings = self._settings
        aged = max(t_s - self.measured_s - settings.coast_s, 0) / (settings.steady_coast_s - settings.coast_s)
        return change < settings.coast_change + aged * (settings.steady_coast_change - settings.coast_change)

    def move(self, motion: Motion, t_s: float) -> None:
        """Follow the patch tracker, unless the face has changed too much for its shift to be trusted."""
        if motion.change < self._settings.coast_change:
            self.shift, self._placed_s = motion.shift, t_s

    def update(self, measurement: M, t_s: float, *, alone: bool) -> None:
        """Take a new measurement. `alone` says that no other face is close enough to have been mistaken for it."""
        settings, before = self._settings, self.measurement
        self.doubted = not (self.visible and alone and self.resembles(measurement.descriptor))
        if alone and self.visible and (step_s := t_s - self.measured_s):
            share, (x, y) = 1 - math.exp(-step_s / settings.velocity_s), self._velocity
            self._velocity = Shift(
                x + share * ((measurement.region.x - before.region.x) / step_s - x),
                y + share * ((measurement.region.y - before.region.y) / step_s - y),
            )
            similarity = float(before.descriptor @ measurement.descriptor)
            self._usual_similarity += settings.similarity_gain * (similarity - self._usual_similarity)
        if alone:
            self._own_descriptor = measurement.descriptor
        self.measurement, self.visible, self.shift, self.may_coast = measurement, True, Shift(), False
        self.measured_s = self._placed_s = t_s

    def note_scores(self, scores: Sequence[float]) -> None:
        """Take the latest measurement's scores. A face is measured less often while one label keeps a clear lead."""
        leader = scores.index(max(scores))
        if leader != self._leader or scores[leader] < self._settings.steady_score:
            self._leader, self._leading_since_s = leader, self.measured_s
