"""Following faces from frame to frame.

The mesh follows each face from where it last was. The detectors only look for newcomers, a little at a time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mien.arrays import Array
from mien.face.crop import Square
from mien.face.detect import Scan, plan_scans
from mien.face.find import MAX_FACES, Finder, is_new, separation
from mien.face.landmarks import Landmarks

HUNT_S, SWEEP_S = 0.4, 1.0  # how often the whole frame is scanned with no face or a hidden one, and otherwise
CONFIRM_S = 0.09
GRACE_S = 0.7  # how long a hidden face keeps its number
REJOIN = 0.6  # of a region's side: how far from where it vanished a face may come back
REJOIN_SIZE_RATIO = 1.6
JUMP = 0.06  # of a region's side: a face that moved further was off centre, and is measured again


@dataclass(eq=False)
class Track:
    landmarks: Landmarks  # the last seen
    born_s: float
    seen_s: float
    visible: bool = True
    number: int | None = None  # given on confirmation


class Tracker:
    """Tracks of one camera. `numbers` may be shared, to keep them unique across cameras."""

    def __init__(self, finder: Finder, numbers: Iterator[int], width: int, height: int) -> None:
        self._finder = finder
        self._numbers = numbers
        self._scans = plan_scans(width, height)
        self._next_scan = 0
        self._scan_due_s = -math.inf
        self._tracks: list[Track] = []

    def update(self, image: Array, t_s: float) -> dict[int, Track]:
        """The confirmed tracks by number after this BGR frame, oldest first. One that is absent has ended."""
        self._follow(image, t_s)
        self._tracks = [t for t in self._tracks if t.visible or (t.number and t_s - t.seen_s <= GRACE_S)]
        if scans := self._due_scans(t_s):
            known = [track.landmarks.region for track in self._tracks if track.visible]
            for face in self._finder.search(image, scans, known):
                self._admit(face, t_s)
        for track in self._tracks:
            if not track.number and t_s - track.born_s >= CONFIRM_S:
                track.number = next(self._numbers)
        return {track.number: track for track in self._tracks if track.number}

    def _follow(self, image: Array, t_s: float) -> None:
        # Where two tracks settle on one face, it stays with the one that was already on it.
        tracks = sorted(self._tracks, key=lambda track: not track.visible)
        regions = [track.landmarks.region for track in tracks]
        taken: list[Square] = []
        for track, region, face in zip(tracks, regions, self._finder.mesh.measure(image, regions), strict=True):
            if face and separation(face.region, region) > JUMP:
                (face,) = self._finder.mesh.measure(image, [face.region])
            if face and is_new(face.region, taken):
                taken.append(face.region)
                track.landmarks, track.seen_s, track.visible = face, t_s, True
            else:
                if track.visible and track.number:
                    self._scan_due_s = -math.inf  # it may only have moved too fast
                track.visible = False

    def _due_scans(self, t_s: float) -> list[Scan]:
        due: list[Scan] = []
        content = self._tracks and all(track.visible for track in self._tracks)
        step_s = (SWEEP_S if content else HUNT_S) / len(self._scans)
        while t_s >= self._scan_due_s and len(due) < len(self._scans):
            due.append(self._scans[self._next_scan])
            self._next_scan = (self._next_scan + 1) % len(self._scans)
            self._scan_due_s += step_s
        if t_s >= self._scan_due_s:
            self._scan_due_s = t_s + step_s
        return due

    def _admit(self, face: Landmarks, t_s: float) -> None:
        def distance(track: Track) -> float:
            alike = abs(math.log(face.size / track.landmarks.size)) < math.log(REJOIN_SIZE_RATIO)
            return separation(face.region, track.landmarks.region) if alike and not track.visible else math.inf

        nearest = min(self._tracks, key=distance, default=None)
        if nearest and distance(nearest) < REJOIN:
            nearest.landmarks, nearest.seen_s, nearest.visible = face, t_s, True
        elif len(self._tracks) < MAX_FACES:
            self._tracks.append(Track(face, t_s, t_s))
