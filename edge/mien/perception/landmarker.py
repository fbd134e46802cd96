"""The landmarks of one camera's tracked faces: from the follower where it will do, and otherwise from the mesh."""

from collections.abc import Collection, Mapping

from mien.face.rectification import Rectifier
from mien.face.roi import RotatedRoi, Shift
from mien.observation import Quality
from mien.perception.follower import VIEW, Anchor, Follower, Look
from mien.perception.measured_face import MeasuredFace
from mien.perception.mesh import Mesh
from mien.perception.refit import unsqueezed
from mien.perception.settings import SETTINGS
from mien.pyramid import Pyramid
from mien.tracking.track import Track

FaceTrack = Track[MeasuredFace]


class Landmarker:
    def __init__(self, mesh: Mesh, follower: Follower, rectifier: Rectifier) -> None:
        self._mesh, self._follower, self._rectifier = mesh, follower, rectifier
        self._anchors: dict[FaceTrack, Anchor] = {}  # A track without one is measured by the mesh.
        self._reviewed_s: dict[FaceTrack, float] = {}  # Each track's squeeze was last tested then.

    def measure(
        self, picture: Pyramid, t_s: float, regions: Mapping[FaceTrack, RotatedRoi]
    ) -> dict[FaceTrack, MeasuredFace]:
        """Return the face in each track's region, where there is one."""
        faces = self._by_follower(picture, t_s, regions)
        faces |= self._by_mesh(picture, t_s, {track: region for track, region in regions.items() if track not in faces})
        return {track: faces[track] for track in regions if track in faces}

    def anchor(self, picture: Pyramid, t_s: float, qualities: Mapping[FaceTrack, Quality]) -> None:
        """Let the follower go on from these tracks' new measurements, but leave every hard case to the mesh."""
        renewed = {}
        for track, quality in qualities.items():
            if quality.obstacle or track.measurement.presence < SETTINGS.min_presence or not track.is_settled:
                self._anchors.pop(track, None)
            elif not track.measurement.followed:
                renewed[track] = track.measurement.landmarks
        if renewed:
            self._anchors.update(zip(renewed, self._follower.anchor(picture, list(renewed.values()), t_s), strict=True))

    def keep(self, tracks: Collection[FaceTrack]) -> None:
        """Forget every other track."""
        self._anchors = {track: anchor for track, anchor in self._anchors.items() if track in tracks and track.visible}
        self._reviewed_s = {track: t_s for track, t_s in self._reviewed_s.items() if track in tracks}

    def _by_follower(
        self, picture: Pyramid, t_s: float, regions: Mapping[FaceTrack, RotatedRoi]
    ) -> dict[FaceTrack, MeasuredFace]:
        """Return the faces that the follower can answer for. It cannot see a face go, so each must look as it did."""
        anchors, looks = {}, []
        for track, region in regions.items():
            anchor, lasts_s = self._anchors.get(track), SETTINGS.talk_anchor_s if track.talking else SETTINGS.anchor_s
            if anchor and t_s - anchor.t_s < lasts_s and t_s - track.measured_s < SETTINGS.follow_gap_s:
                last, anchors[track] = track.measurement.landmarks, anchor
                square = VIEW.square(last).shifted(Shift(region.x - last.region.x, region.y - last.region.y))
                looks.append(Look(square, self._rectifier.at(region, last.squeeze)))
        found = self._follower.follow(picture, looks, list(anchors.values())) if anchors else []
        faces = {t: MeasuredFace(picture, face, followed=True) for t, face in zip(anchors, found, strict=True) if face}
        return {track: face for track, face in faces.items() if track.resembles(face.descriptor)}

    def _by_mesh(
        self, picture: Pyramid, t_s: float, regions: Mapping[FaceTrack, RotatedRoi]
    ) -> dict[FaceTrack, MeasuredFace]:
        faces, squeezes = {}, [track.measurement.landmarks.squeeze for track in regions]
        found = self._mesh.follow(picture.image, list(regions.values()), self._rectifier, squeezes)
        for track, face in zip(regions, found, strict=True):
            if face and t_s - self._reviewed_s.get(track, track.born_s) >= SETTINGS.squeeze_review_s:
                face, self._reviewed_s[track] = unsqueezed(self._mesh, picture.image, face, self._rectifier), t_s
            if face:
                faces[track] = MeasuredFace(picture, face)
        return faces
