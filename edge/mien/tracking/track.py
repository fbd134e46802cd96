"""One face as it is followed from frame to frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from mien.arrays import Array
from mien.face.roi import RotatedRoi, Shift, separation
from mien.speech import SpeechDetector
from mien.tracking.appearance import Appearance
from mien.tracking.measurement import M, Measurement, Motion
from mien.tracking.settings import TrackingSettings


@dataclass
class Trial:
    """It tests whether the face that a track has taken up is still its person."""

    least_likeness: float = 0.0
    seen: Appearance | None = None  # It holds the measurements that could be judged.
    judged_s: float = 0.0  # They span this long.


class Track(Generic[M]):
    def __init__(self, measurement: M, t_s: float, settings: TrackingSettings) -> None:
        self.measurement = measurement  # This is the latest one.
        self.number: int | None = None  # It is given when the track is confirmed.
        self.visible = True
        self.born_s = self.measured_s = t_s
        self.shift = Shift()  # The face has moved this far since its measurement.
        self.pan = Shift()  # The whole picture has moved this far since then, as far as anyone has asked.
        self.doubted = False  # At its latest measurement, the track may have passed to another person.
        self.keeps_references = True  # That measurement was not doubted, or plainly shows the same person.
        self.may_coast = False  # A patch tracker may follow it from that measurement.
        self.keeps_scores = False  # That measurement was only for the pose and the lips, so older scores still serve.
        self.talking = False  # Its lips have lately moved in syllables.
        self.appearance = Appearance(measurement, settings)
        self._settings = settings
        self._sampled_s = t_s  # The appearance last took a measurement then.
        self._trial: Trial | None = None
        self._alone = True  # No other face was close at its latest measurement.
        self._usual_similarity = 1.0
        self._velocity = Shift()
        self._placed_s = t_s
        self._leader = -1  # This label had the top score at the latest measurement.
        self._leading_score = 0.0
        self._leading_since_s = t_s
        self._turned_s = -math.inf  # The head was last seen turning then.
        self._scored_s = t_s  # The scores that may be kept are from then.
        self._speech = SpeechDetector()

    @property
    def mistaken(self) -> bool:
        """Return whether the face that it follows has proved to be another person's."""
        return bool(self._trial and self._trial.judged_s >= self._settings.trial_s)

    @property
    def is_settled(self) -> bool:
        """Return whether it is past its youth, is surely the same person, and is not turning its head."""
        unsettled = self.doubted or self._trial or self._is_turning
        return not unsettled and self.measured_s - self.born_s >= self._settings.young_s

    @property
    def panned_region(self) -> RotatedRoi:
        """Return where the face is, if only the camera has moved."""
        return self.measurement.region.shifted(self.pan)

    @property
    def _is_steady(self) -> bool:
        judging = self._trial and self._trial.seen  # A stranger would otherwise keep this number for longer.
        return not judging and self.measured_s - self._leading_since_s >= self._settings.steady_s

    @property
    def _is_turning(self) -> bool:
        return self.measured_s - self._turned_s < self._settings.turning_s

    def resembles(self, descriptor: Array) -> bool:
        """Return whether a face looks as much like the latest measurement as this track's frames usually do."""
        return float(self.measurement.descriptor @ descriptor) >= self._settings.same_person * self._usual_similarity

    def margin(self, seen: Appearance, region: RotatedRoi, t_s: float) -> float:
        """Return by how much a face's likeness passes what this track's person would need, at that place and time."""
        nearby = self.is_near(region, t_s)
        return self.appearance.likeness(seen) - (self._least_likeness(t_s) if nearby else self._settings.moved_likeness)

    def may_be(self, face: Measurement, seen: Appearance, t_s: float) -> bool:
        """Return whether a face that cannot be judged may be this one.

        After a long absence it needs some likeness, unless this one went behind another face.
        """
        expected = not self._alone or t_s - self.measured_s <= self._settings.probe_s
        plausible = expected or self.appearance.likeness(seen) >= self._settings.unclear_likeness
        return plausible and not self.appearance.can_judge(face)

    def is_near(self, region: RotatedRoi, t_s: float) -> bool:
        """Return whether a face is of this one's size, and where it was, was heading or was taken by the camera."""
        last, settings = self.measurement.region, self._settings
        places = last, self.expected_region(t_s), self.panned_region
        alike = abs(math.log(region.side / last.side)) < math.log(settings.rejoin_size_ratio)
        return alike and min(separation(region, place) for place in places) < settings.rejoin

    def was_panned_from(self, region: RotatedRoi) -> bool:
        """Return whether the camera has turned far, and has taken this face away from that region."""
        away = separation(region, self.panned_region) >= self._settings.rejoin
        return away and separation(self.measurement.region, self.panned_region) > self._settings.pan_apart

    def expected_shift(self, t_s: float) -> Shift:
        elapsed_s = t_s - self._placed_s
        return Shift(self.shift.x + self._velocity.x * elapsed_s, self.shift.y + self._velocity.y * elapsed_s)

    def expected_region(self, t_s: float) -> RotatedRoi:
        return self.measurement.region.shifted(self.expected_shift(t_s))

    def is_recent(self, t_s: float) -> bool:
        """Return whether the latest measurement is young enough to serve for this frame."""
        settings = self._settings
        longest_s = settings.steady_coast_s if self._is_steady and not self._is_turning else settings.coast_s
        return self.may_coast and self.visible and t_s - self.measured_s <= longest_s

    def may_wait(self, previous_s: float, t_s: float) -> bool:
        """Return whether it may sit out a dark frame. `previous_s` is the time of the frame before."""
        return self.visible and self._placed_s >= min(previous_s, t_s - self._settings.unlit_s)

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
        elif t_s - self.measured_s > settings.probe_s:
            self._velocity = Shift()
        # A face follows on from the last when it turns quickly, steps into light, or gasps between two frames.
        continuity = float(before.signature @ measurement.signature) if self.doubted and self.visible and alone else -1
        self.keeps_references = not self.doubted or continuity >= settings.moved_likeness
        if self.doubted and self.number and continuity < settings.unbroken_likeness:
            self._trial = self._trial or Trial()
            self._trial.least_likeness = self._least_likeness(t_s)
        self.keeps_scores = self.may_coast and not self.doubted and self._scores_serve(t_s)
        self._scored_s = self._scored_s if self.keeps_scores else t_s
        if math.dist(measurement.turn_deg, before.turn_deg) >= settings.turning_deg:
            self._turned_s = t_s
        self._recognise(measurement, t_s)
        self.measurement, self.visible, self.may_coast = measurement, True, False
        self.shift, self.pan, self._alone = Shift(), Shift(), alone
        self.measured_s = self._placed_s = t_s

    def hide(self) -> None:
        self.visible = False
        if self._trial:  # The next face may be another one again.
            self._trial = Trial(self._trial.least_likeness)

    def note(self, scores: Sequence[float], lip_gap: float) -> None:
        """Take the latest measurement's results. A face is measured less often while one label keeps a clear lead."""
        leader, settings = scores.index(max(scores)), self._settings
        self.talking = self._speech.update(self.measured_s, lip_gap) > settings.talking
        falling = self._leading_score - scores[self._leader] > settings.falling_score
        if falling and not self.talking:
            self._scored_s = -math.inf
        if falling or leader != self._leader or scores[leader] < settings.steady_score:
            self._leader, self._leading_since_s = leader, self.measured_s
        self._leading_score = scores[leader]

    def _scores_serve(self, t_s: float) -> bool:
        """Return whether a measurement at this time can do without new scores.

        A silent face that changes abruptly may be starting an expression. A talking one does so with every syllable,
        and is judged by its average over time.
        """
        age_s, abrupt = t_s - self._scored_s, t_s - self.measured_s <= self._settings.coast_s
        if self.talking:
            return age_s <= self._settings.talk_rescore_s
        return not abrupt and age_s <= self._settings.rescore_s

    def _least_likeness(self, t_s: float) -> float:
        """Return the likeness that a face in this one's place needs. The longer it was hidden, the more that is."""
        settings = self._settings
        share = 0 if self.visible else min((t_s - self.measured_s) / settings.changeover_s, 1)
        least = settings.unbroken_likeness + share * (settings.returned_likeness - settings.unbroken_likeness)
        return max(least, self._trial.least_likeness if self._trial else least)

    def _recognise(self, face: Measurement, t_s: float) -> None:
        """Learn from a face that is surely this track's person, or else go on with its trial."""
        settings = self._settings
        if not (trial := self._trial):
            if not self.number or t_s - self._sampled_s >= settings.appearance_s:
                self.appearance.add(face)
                self._sampled_s = t_s
        elif self.appearance.can_judge(face):
            if trial.seen:
                trial.seen.add(face)
                trial.judged_s += min(t_s - self.measured_s, settings.trial_s / 2)
            trial.seen = trial.seen or Appearance(face, settings)
            if self.appearance.likeness(trial.seen) >= trial.least_likeness:
                self._trial = None
        elif self.appearance.likeness(Appearance(face, settings)) >= trial.least_likeness:
            self._trial = None
