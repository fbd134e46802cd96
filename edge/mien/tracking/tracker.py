"""The tracks of one camera.

The mesh measures each face from where it last was: often while it changes, and seldom while it only moves. The
detectors only look for newcomers.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, NamedTuple

from mien.face.roi import RotatedRoi, Shift, is_new, separation
from mien.observation import FrameObservation
from mien.tracking.association import Sighting, associate, returner
from mien.tracking.measurement import M, Motion
from mien.tracking.scheduler import DetectionScheduler
from mien.tracking.settings import TrackingSettings
from mien.tracking.track import Track


class Search(NamedTuple):
    """It asks the detectors to look for newcomers."""

    scans: list[int]
    known: list[RotatedRoi]  # The faces in these regions are tracked already.


class Tracker(Generic[M]):
    """For each frame, call its methods in the order in which they stand here.

    `numbers` may be shared, to keep them unique across cameras. `scans` is how many it takes to cover a frame.
    """

    def __init__(self, numbers: Iterator[int], scans: int, settings: TrackingSettings) -> None:
        self._numbers, self._settings = numbers, settings
        self._scheduler = DetectionScheduler(scans, settings.scans_a_frame)
        self._search_s = max(settings.search_s, scans / settings.search_scans_per_s)
        self._survey_s = max(settings.survey_s, scans / settings.survey_scans_per_s)
        self._found_s = self._previous_s = -math.inf  # The last newcomer was detected then, and the last frame came.
        self._tracks: list[Track[M]] = []
        self._expected: dict[Track[M], RotatedRoi] = {}  # This and the rest describe the current frame.
        self._placed: dict[Track[M], RotatedRoi] = {}  # These tracks have their faces.
        self._sightings: list[Sighting[M]] = []  # These faces may be anyone's.
        self._unlit: list[Track[M]] = []
        self._measured = False

    def expected_shifts(self, t_s: float) -> dict[Track[M], Shift]:
        """Start a frame. Return the tracks that a patch tracker may follow, with how far each has probably moved."""
        self._expected = {track: track.expected_region(t_s) for track in self._tracks}
        recent = (track for track in self._tracks if track.is_recent(t_s))
        return {track: track.expected_shift(t_s) for track in recent if self._is_alone(track, self._expected[track])}

    def coast(self, t_s: float, motions: Mapping[Track[M], Motion]) -> dict[Track[M], RotatedRoi]:
        """Let each track whose patch has only moved go unmeasured. Return where the mesh should look for the others."""
        self._placed = {t: self._expected[t] for t, motion in motions.items() if t.tolerates(motion.change, t_s)}
        for track, motion in motions.items():
            track.move(motion, t_s)
        regions = {track: track.expected_region(t_s) for track in self._seeking() if self._is_probed(track, t_s)}
        self._measured = bool(regions)
        return regions

    def update(self, t_s: float, faces: Mapping[Track[M], M], unlit: Iterable[Track[M]]) -> list[Track[M]]:
        """Give each track the face in its region if that is plainly the same. Return the tracks that are left.

        An `unlit` track waits a moment for the light, unless its face turns up elsewhere.
        """
        self._unlit, self._previous_s = [track for track in unlit if track.may_wait(self._previous_s, t_s)], t_s
        self._sightings = []
        for track, face in faces.items():
            if track in self._unlit:
                continue
            if track.visible and track.resembles(face.descriptor) and self._is_alone(track, face.region):
                self._place(track, face, t_s)
            else:
                self._sightings.append((track, face))
        return self._seeking()

    def regions_after_pan(self, t_s: float, pans: Mapping[Track[M], Shift]) -> dict[Track[M], RotatedRoi]:
        """Take how far the picture has moved since each track was last measured or told. Return where else to look."""
        regions = {}
        for track, (x, y) in pans.items():
            track.pan = Shift(track.pan.x + x, track.pan.y + y)
            elsewhere = separation(track.panned_region, track.expected_region(t_s)) > self._settings.pan_apart
            if elsewhere and self._is_probed(track, t_s):
                regions[track] = track.panned_region
        return regions

    def settle(self, t_s: float, faces: Mapping[Track[M], M]) -> None:
        """Take the faces in those regions, and share out all that are in doubt. A track that gets none is hidden."""
        sightings = [*self._sightings, *faces.items()]
        if sightings:
            shares = associate(sightings, self._seeking(), self._placed.values(), t_s, self._settings)
            for track, face in shares.items():
                self._place(track, face, t_s)
        for track in self._tracks:
            if track.mistaken:
                sightings.append((track, track.measurement))
                del self._placed[track]
            if track in self._unlit:
                self._placed.setdefault(track, self._expected[track])
            if track.visible and track not in self._placed:
                track.hide()
                if track.number:
                    self._scheduler.hurry()  # The face may only have moved too fast.
        self._tracks = [track for track in self._tracks if track.visible or self._is_awaited(track, t_s)]
        self._start([face for _, face in sightings], t_s)

    def take_search(self, t_s: float) -> Search:
        """Return the scans that are due, and count them as done."""
        settings, visible = self._settings, [track for track in self._tracks if track.visible]
        slack_s = settings.scan_slack_s if self._measured and not settings.every_frame else 0
        at_ease = visible and visible == self._tracks and t_s - self._found_s > self._search_s
        scans = self._scheduler.take_due(t_s - slack_s, self._survey_s if at_ease else self._search_s)
        return Search(scans, list(self._placed.values()))

    def admit(self, t_s: float, faces: Iterable[M]) -> None:
        """Start a track on each detected face. One that shows a hidden person joins theirs, or else is confirmed."""
        self._start(faces, t_s)
        settings = self._settings
        for newcomer in [track for track in self._tracks if not track.number and track.measured_s == t_s]:
            hidden = [track for track in self._tracks if not track.visible]
            waiting = [track for track in self._unlit if track.number and track.measured_s < t_s]
            if returned := returner(newcomer, hidden + waiting, t_s):
                self._tracks.remove(newcomer)
                returned.update(newcomer.measurement, t_s, alone=False)
                continue
            # The mesh can also fit a second face to the forehead of one that a hand covers.
            region, shown = newcomer.measurement.region, [t for t in self.confirmed.values() if t.visible]
            overlaps = any(separation(region, track.measurement.region) < settings.overlapping for track in shown)
            contested = overlaps or any(track.is_near(region, t_s) for track in hidden)
            if t_s - newcomer.born_s >= (settings.trial_s if contested else settings.confirm_s):
                self._confirm(newcomer, t_s)

    @property
    def confirmed(self) -> dict[int, Track[M]]:
        """Return the confirmed tracks by number, oldest first. One that is absent has ended."""
        return {track.number: track for track in self._tracks if track.number}

    def note(self, frame: FrameObservation) -> None:
        tracks = self.confirmed
        for face in frame.faces:
            if face.measurement:
                tracks[face.track].note(face.measurement.scores, face.measurement.lip_gap)

    def _seeking(self) -> list[Track[M]]:
        return [track for track in self._tracks if track not in self._placed]

    def _place(self, track: Track[M], face: M, t_s: float) -> None:
        track.update(face, t_s, alone=self._is_alone(track, face.region))
        track.may_coast = not self._settings.every_frame and t_s - track.born_s >= self._settings.young_s
        self._placed[track] = face.region

    def _start(self, faces: Iterable[M], t_s: float) -> None:
        for face in faces:
            if is_new(face.region, self._placed.values()) and self._has_room(face):
                self._tracks.append(track := Track(face, t_s, self._settings))
                self._placed[track], self._found_s = face.region, t_s

    def _has_room(self, face: M) -> bool:
        """Return whether a face is among the largest in view. A newcomer must beat the smallest clearly."""
        least = face.region.side / self._settings.oust_size_ratio
        rivals = sum(track.visible and track.measurement.region.side > least for track in self._tracks)
        return rivals < self._settings.max_faces

    def _confirm(self, newcomer: Track[M], t_s: float) -> None:
        """Number a track. At the limit, it takes the place of one that is long hidden, or of a clearly smaller one."""
        settings = self._settings
        if len(others := self.confirmed.values()) == settings.max_faces:
            last = min(others, key=lambda track: track.measured_s)
            if last.visible or t_s - last.measured_s <= settings.probe_s:
                last = min(others, key=lambda track: track.measurement.region.side)
                if newcomer.measurement.region.side < settings.oust_size_ratio * last.measurement.region.side:
                    self._tracks.remove(newcomer)
                    return
            self._tracks.remove(last)
        newcomer.number = next(self._numbers)
        self._tracks.sort(key=lambda track: track.number or math.inf)

    def _is_alone(self, track: Track[M], region: RotatedRoi) -> bool:
        others = (theirs for other, theirs in self._expected.items() if other is not track and other.visible)
        return all(separation(region, theirs) > self._settings.touching for theirs in others)

    def _is_probed(self, track: Track[M], t_s: float) -> bool:
        """Return whether the mesh still looks for a track. After that, only the detectors can bring it back."""
        if track.visible or t_s - track.measured_s <= self._settings.probe_s:
            return True
        fronts = (region for other, region in self._expected.items() if other.visible)
        return any(separation(self._expected[track], front) < self._settings.rejoin for front in fronts)

    def _is_awaited(self, track: Track[M], t_s: float) -> bool:
        return bool(track.number) and t_s - track.measured_s <= self._settings.hidden_s
