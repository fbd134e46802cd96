"""The tracks of one camera.

The mesh measures each face from where it last was: often while it changes, and seldom while it only moves. The
detectors only look for newcomers.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, NamedTuple

from mien.face.roi import RotatedRoi, Shift, is_new, separation
from mien.observation import FrameObservation
from mien.tracking.scheduler import DetectionScheduler
from mien.tracking.settings import TrackingSettings
from mien.tracking.track import M, Motion, Track


class Search(NamedTuple):
    """It asks the detectors to look for newcomers."""

    scans: list[int]
    known: list[RotatedRoi]  # The faces in these regions are tracked already.
    empty: bool  # No face is tracked, so a scan may be skipped where the picture has not changed.


class Tracker(Generic[M]):
    """For each frame, call `coast`, `update`, `take_search`, `admit` and `note_scores`, in that order.

    `numbers` may be shared, to keep them unique across cameras. `scans` is how many it takes to cover a frame.
    """

    def __init__(self, numbers: Iterator[int], scans: int, settings: TrackingSettings) -> None:
        self._numbers, self._settings = numbers, settings
        self._scheduler = DetectionScheduler(scans)
        self._tracks: list[Track[M]] = []
        self._expected: dict[Track[M], RotatedRoi] = {}  # This and the next two describe the current frame.
        self._coasting: list[Track[M]] = []
        self._measured = False

    @property
    def confirmed(self) -> dict[int, Track[M]]:
        """Return the confirmed tracks by number, oldest first. One that is absent has ended."""
        return {track.number: track for track in self._tracks if track.number}

    def expected_shifts(self, t_s: float) -> dict[Track[M], Shift]:
        """Return the tracks that a patch tracker may follow into this frame, with how far each has probably moved."""
        regions = self._expected_regions(t_s)
        recent = (track for track in self._tracks if track.is_recent(t_s))
        return {track: track.expected_shift(t_s) for track in recent if self._is_alone(track, regions[track], regions)}

    def coast(self, t_s: float, motions: Mapping[Track[M], Motion]) -> None:
        """Start a frame. A track whose patch has only moved goes on without a measurement."""
        self._expected = self._expected_regions(t_s)
        self._coasting = [track for track, motion in motions.items() if track.tolerates(motion.change, t_s)]
        for track, motion in motions.items():
            track.move(motion, t_s)

    def regions_to_measure(self, t_s: float) -> dict[Track[M], RotatedRoi]:
        return {track: track.expected_region(t_s) for track in self._tracks if track not in self._coasting}

    def update(self, t_s: float, measurements: Mapping[Track[M], M]) -> None:
        """Take what the mesh found in each track's region. A track that found nothing is hidden, and in time ends."""
        settings, self._measured = self._settings, len(self._coasting) < len(self._tracks)
        taken = {track: self._expected[track] for track in self._coasting}
        # Where two tracks settle on one face, it goes to the one that it looks like.
        for track, face in sorted(measurements.items(), key=lambda pair: -pair[0].similarity(pair[1])):
            if is_new(face.region, taken.values()):
                taken[track] = face.region
                track.update(face, t_s, alone=self._is_alone(track, face.region, self._expected))
                track.may_coast = not settings.every_frame and t_s - track.born_s >= settings.young_s
        for track in self._tracks:
            if track.visible and track not in taken:
                track.visible = False
                if track.number:
                    self._scheduler.hurry()  # The face may only have moved too fast.
        self._tracks = [track for track in self._tracks if track.visible or self._is_awaited(track, t_s)]

    def take_search(self, t_s: float) -> Search:
        """Return the scans that are due on this frame, and count them as done."""
        settings, visible = self._settings, [track for track in self._tracks if track.visible]
        slack_s = settings.scan_slack_s if self._measured and not settings.every_frame else 0
        period_s = settings.survey_s if visible and visible == self._tracks else settings.search_s
        scans = self._scheduler.take_due(t_s - slack_s, period_s)
        return Search(scans, [track.expected_region(t_s) for track in visible] if scans else [], not self._tracks)

    def admit(self, t_s: float, faces: Iterable[M]) -> None:
        """Give each detected face to a hidden track or to a new one, and confirm the tracks that have lasted."""
        for face in faces:
            if hidden := [track for track in self._tracks if self._may_have_returned(track, face, t_s)]:
                max(hidden, key=lambda track: track.similarity(face)).update(face, t_s, alone=False)
            else:
                self._start(face, t_s)
        for track in self._tracks:
            if not track.number and t_s - track.born_s >= self._settings.confirm_s:
                track.number = next(self._numbers)

    def note_scores(self, frame: FrameObservation) -> None:
        tracks = self.confirmed
        for face in frame.faces:
            if face.measurement:
                tracks[face.track].note_scores(face.measurement.scores)

    def _start(self, face: M, t_s: float) -> None:
        if len(self._tracks) == self._settings.max_faces:
            smallest = min(self._tracks, key=lambda track: track.measurement.region.side)
            if face.region.side < self._settings.oust_size_ratio * smallest.measurement.region.side:
                return
            self._tracks.remove(smallest)
        self._tracks.append(Track(face, t_s, self._settings))

    def _expected_regions(self, t_s: float) -> dict[Track[M], RotatedRoi]:
        return {track: track.expected_region(t_s) for track in self._tracks}

    def _is_alone(self, track: Track[M], region: RotatedRoi, regions: Mapping[Track[M], RotatedRoi]) -> bool:
        others = (theirs for other, theirs in regions.items() if other is not track)
        return all(separation(region, theirs) > self._settings.touching for theirs in others)

    def _is_awaited(self, track: Track[M], t_s: float) -> bool:
        settings, fronts = self._settings, (other.measurement.region for other in self._tracks if other.visible)
        behind = any(separation(track.expected_region(t_s), front) < settings.rejoin for front in fronts)
        return bool(track.number) and t_s - track.measured_s <= (settings.behind_s if behind else settings.hidden_s)

    def _may_have_returned(self, track: Track[M], face: M, t_s: float) -> bool:
        last, settings = track.measurement.region, self._settings
        return (
            not track.visible
            and abs(math.log(face.region.side / last.side)) < math.log(settings.rejoin_size_ratio)
            and min(separation(face.region, place) for place in (last, track.expected_region(t_s))) < settings.rejoin
        )
