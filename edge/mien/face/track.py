"""Following faces from frame to frame.

The mesh measures each face from where it last was: often while it changes, and seldom while it only moves. The
detectors only look for newcomers, a little at a time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mien.arrays import Array
from mien.face.crop import Square
from mien.face.find import Finder, is_new, separation
from mien.face.glide import Glide
from mien.face.landmarks import Landmarks, Mesh
from mien.face.likeness import Likeness
from mien.face.sweep import Sweep

CONFIRM_S = 0.09
# How long a measurement serves, and the change in the face that it survives at that age. At 30 fps it serves for two
# frames, or for up to four of a calm face.
BRIEF_S, BRIEF_CHANGE = 0.045, 2.5
LONG_S, LONG_CHANGE = 0.11, 0.7
YOUNG_S = 0.4  # a new track is measured on every frame, so that its resting reference comes before its first label
SCAN_SLACK_S = 0.045  # a scan waits this long for a frame on which no face is measured
GRACE_S, BEHIND_S = 0.9, 3.0  # how long a hidden face keeps its number, and one that is behind another
# Distances, as shares of a region's side.
REJOIN = 0.6  # from where it vanished, or from where it was heading, within which a face may come back
JUMP = 0.06  # a face that moved further was off centre, and is measured again
TOUCHING = 0.5
SIZE_RATIO = 1.6  # past which a face is not one that was hidden
OUST_RATIO = 1.15  # by which a newcomer must be larger to take the last place
SPEED_S = 0.3
SAME = 0.87  # of the likeness that is usual between this track's frames; two people reach 0.84 in the same light


@dataclass(eq=False)
class Track:
    landmarks: Landmarks  # the last seen
    likeness: Likeness  # likewise
    own: Likeness  # the last seen with no other face close by
    born_s: float
    seen_s: float
    visible: bool = True
    number: int | None = None  # given on confirmation
    doubted: bool = False  # in this frame, it may have passed to another person
    calm: bool = False  # whoever reads it expects no news
    drift: complex = 0  # pixels that it has moved since `landmarks`
    glide: Glide | None = None
    _velocity: complex = 0
    _usual: float = 1.0
    _placed_s: float = -math.inf

    def resembles(self, other: Likeness) -> bool:
        return self.likeness.to(other) >= SAME * self._usual

    def glides(self, image: Array, t_s: float) -> bool:
        """Follow it into this frame without measuring it, if that will do."""
        age_s = t_s - self.seen_s
        if not (self.glide and self.visible) or age_s > (LONG_S if self.calm else BRIEF_S):
            return False
        drift, change = self.glide.glance(image, self._moved(t_s))
        if change < BRIEF_CHANGE:
            self.drift, self._placed_s = drift, t_s
        return change < BRIEF_CHANGE + (LONG_CHANGE - BRIEF_CHANGE) * max(age_s - BRIEF_S, 0) / (LONG_S - BRIEF_S)

    def _moved(self, t_s: float) -> complex:
        return self.drift + self._velocity * (t_s - max(self.seen_s, self._placed_s))

    def heading(self, t_s: float) -> Square:
        region, moved = self.landmarks.region, self._moved(t_s)
        return region._replace(x=region.x + moved.real, y=region.y + moved.imag)

    def see(self, face: Landmarks, likeness: Likeness, t_s: float, *, alone: bool) -> None:
        self.doubted = not (self.visible and alone and self.resembles(likeness))
        if alone and self.visible and (step_s := t_s - self.seen_s):
            before, share = self.landmarks.region, 1 - math.exp(-step_s / SPEED_S)
            velocity = complex(face.region.x - before.x, face.region.y - before.y) / step_s
            self._velocity += share * (velocity - self._velocity)
            self._usual += 0.1 * (self.likeness.to(likeness) - self._usual)
        self.landmarks, self.likeness, self.seen_s, self.visible = face, likeness, t_s, True
        self.drift, self.glide = 0, None
        self.own = likeness if alone else self.own


class Tracker:
    """Tracks of one camera, which `mesh` follows. `numbers` may be shared, to keep them unique across cameras."""

    def __init__(
        self, finder: Finder, mesh: Mesh, numbers: Iterator[int], size: tuple[int, int], most: int, *, every_frame: bool
    ) -> None:
        self._finder, self._mesh, self._most, self._every_frame = finder, mesh, most, every_frame
        self._numbers = numbers
        self._sweep = Sweep(*size)
        self._tracks: list[Track] = []

    def update(self, image: Array, t_s: float) -> dict[int, Track]:
        """The confirmed tracks by number after this BGR frame, oldest first. One that is absent has ended."""
        measured = self._follow(image, t_s)
        self._tracks = [track for track in self._tracks if track.visible or self._awaited(track, t_s)]
        visible = [track for track in self._tracks if track.visible]
        slack_s = SCAN_SLACK_S * (measured and not self._every_frame)
        if scans := self._sweep.due(image, t_s - slack_s, empty=not self._tracks, hidden=visible != self._tracks):
            known = [track.heading(t_s) for track in visible]
            for face in self._finder.search(image, scans, known):
                self._admit(face, Likeness.of(image, face), t_s)
        for track in self._tracks:
            if not track.number and t_s - track.born_s >= CONFIRM_S:
                track.number = next(self._numbers)
        return {track.number: track for track in self._tracks if track.number}

    def _follow(self, image: Array, t_s: float) -> bool:
        """Whether any face had to be measured."""
        regions = {track: track.heading(t_s) for track in self._tracks}

        def alone(track: Track, region: Square) -> bool:
            return all(separation(region, theirs) > TOUCHING for other, theirs in regions.items() if other is not track)

        taken = {t: region for t, region in regions.items() if alone(t, region) and t.glides(image, t_s)}
        due = {track: track.heading(t_s) for track in self._tracks if track not in taken}
        sightings = []
        for (track, region), face in zip(due.items(), self._mesh.measure(image, [*due.values()]), strict=True):
            if face and separation(face.region, region) > JUMP:
                (face,) = self._mesh.measure(image, [face.region])
            if face:
                sightings.append((track, face, Likeness.of(image, face)))
        # Where two tracks settle on one face, it goes to the one that it looks like.
        sightings.sort(key=lambda sighting: -sighting[0].own.to(sighting[2]))
        for track, face, likeness in sightings:
            if is_new(face.region, taken.values()):
                taken[track] = face.region
                track.see(face, likeness, t_s, alone=alone(track, face.region))
                if not self._every_frame and t_s - track.born_s >= YOUNG_S:
                    track.glide = Glide(image, face)
        for track in self._tracks:
            if track.visible and track not in taken:
                track.visible = False
                if track.number:
                    self._sweep.hurry()  # it may only have moved too fast
        return bool(due)

    def _awaited(self, track: Track, t_s: float) -> bool:
        fronts = (other.landmarks.region for other in self._tracks if other.visible)
        behind = any(separation(track.heading(t_s), front) < REJOIN for front in fronts)
        return bool(track.number) and t_s - track.seen_s <= (BEHIND_S if behind else GRACE_S)

    def _admit(self, face: Landmarks, likeness: Likeness, t_s: float) -> None:
        hidden = [
            track
            for track in self._tracks
            if not track.visible
            and abs(math.log(face.size / track.landmarks.size)) < math.log(SIZE_RATIO)
            and min(separation(face.region, r) for r in (track.landmarks.region, track.heading(t_s))) < REJOIN
        ]
        if hidden:
            max(hidden, key=lambda track: track.own.to(likeness)).see(face, likeness, t_s, alone=False)
            return
        if len(self._tracks) == self._most:
            smallest = min(self._tracks, key=lambda track: track.landmarks.size)
            if face.size < OUST_RATIO * smallest.landmarks.size:
                return
            self._tracks.remove(smallest)
        self._tracks.append(Track(face, likeness, likeness, t_s, t_s))
