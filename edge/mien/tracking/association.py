"""Which measured face is whose."""

import math
from collections.abc import Collection, Iterable, Sequence

from mien.face.roi import RotatedRoi, is_new, separation
from mien.tracking.appearance import Appearance
from mien.tracking.measurement import M
from mien.tracking.settings import TrackingSettings
from mien.tracking.track import Track

Sighting = tuple[Track[M], M]  # The mesh found this face where it looked for this track.


def associate(
    sightings: Sequence[Sighting[M]],
    seeking: Collection[Track[M]],
    taken: Iterable[RotatedRoi],
    t_s: float,
    settings: TrackingSettings,
) -> dict[Track[M], M]:
    """Share out the faces that were sighted outside the taken regions, best likeness first.

    Any of the `seeking` tracks may claim a face that looks like its person. Failing that, a track keeps what was found
    in its own place, unless the camera has turned away from there, or it was hidden and the face is plainly another's.
    """
    claims = []
    for owner, face in sightings:
        seen = Appearance(face, settings)
        for track in seeking:
            if track is owner:
                allowed = track.margin(seen, face.region, t_s) >= 0 or _keeps_by_place(track, face, seen, t_s, settings)
            else:
                allowed = bool(track.number) and track.appearance.likeness(seen) >= settings.moved_likeness
            if allowed:
                claims.append((track.appearance.likeness(seen), track, face))
    faces: dict[Track[M], M] = {}
    regions = list(taken)
    for _, track, face in sorted(claims, key=lambda claim: -claim[0]):
        if track not in faces and is_new(face.region, regions):
            faces[track] = face
            regions.append(face.region)
    return faces


def _keeps_by_place(track: Track[M], face: M, seen: Appearance, t_s: float, settings: TrackingSettings) -> bool:
    in_place = separation(face.region, track.panned_region) < settings.rejoin
    return in_place and (track.visible or track.may_be(face, seen, t_s))


def returner(newcomer: Track[M], hidden: Iterable[Track[M]], t_s: float) -> Track[M] | None:
    """Return the hidden track whose person a new one shows, if any.

    A face that cannot be judged yet, such as one that is still turning back, goes on trial to a track that was there.
    """
    face, best, best_margin = newcomer.measurement, None, -math.inf
    for track in hidden:
        margin = track.margin(newcomer.appearance, face.region, t_s)
        in_place = track.is_near(face.region, t_s) and not track.was_panned_from(face.region)
        unclear = in_place and track.may_be(face, newcomer.appearance, t_s)
        if (margin >= 0 or unclear) and margin > best_margin:
            best, best_margin = track, margin
    return best
