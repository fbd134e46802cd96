"""The perception of one camera. It does what tracking asks for, and ends each frame with observations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from mien.events.protocol import Box
from mien.face.landmarks import Bounds
from mien.face.position import Locator
from mien.face.rectification import Rectifier
from mien.face.roi import RotatedRoi, Shift
from mien.model.fusion import raise_neutral
from mien.model.labels import NEUTRAL
from mien.observation import FaceMeasurement, FaceObservation, FrameObservation, Quality, Scores, pack_landmarks
from mien.optics import Optics
from mien.perception import quality
from mien.perception.camera_motion import Thumbnail
from mien.perception.deformation import INNER_FACE, DeformationGauge
from mien.perception.detector import plan_scans
from mien.perception.eyelids import EyelidReader
from mien.perception.finder import Finder
from mien.perception.follower import Follower
from mien.perception.landmarker import FaceTrack, Landmarker
from mien.perception.measured_face import MeasuredFace
from mien.perception.mesh import Mesh
from mien.perception.patch_tracker import PatchTracker
from mien.perception.reference import NeutralReferences
from mien.perception.scan_filter import ScanFilter
from mien.perception.scorer import Prediction, Scorer
from mien.perception.settings import SETTINGS
from mien.pyramid import Pyramid
from mien.tracking.measurement import Motion
from mien.tracking.tracker import Search


class Scoring(NamedTuple):
    quality: Quality
    branches: dict[str, Scores]
    scores: Scores
    reference_taken_s: float | None


@dataclass
class FaceMemory:
    """It holds the pixels that perception keeps for a track, which end with the track."""

    references: NeutralReferences
    seen: MeasuredFace | None = None  # This is the latest measurement that has been taken up.
    prediction: Prediction | None = None  # This is the latest one.
    reference: Prediction | None = None  # That prediction was made against this one.
    scoring: Scoring | None = None  # This is what the observations say of those two.
    patch: PatchTracker | None = None
    backdrop: Thumbnail | None = None  # The camera's motion is measured from this frame.
    gauge: DeformationGauge = field(default_factory=DeformationGauge)
    eyelids: EyelidReader = field(default_factory=EyelidReader)


class CameraPerception:
    """Every method takes the current frame, whose width and height are `size`.

    `given_reference`, if any, is the neutral reference of whichever face is largest.
    """

    def __init__(
        self,
        finder: Finder,
        mesh: Mesh,
        follower: Follower,
        scorer: Scorer,
        size: tuple[int, int],
        optics: Optics,
        given_reference: Prediction | None,
    ) -> None:
        self._finder, self._scorer = finder, scorer
        self._size, self._optics, self._given_reference = size, optics, given_reference
        self._landmarker = Landmarker(mesh, follower, Rectifier(size, optics))
        self._locator = Locator(size, optics)
        self.scans = plan_scans(*size, optics.min_face_px)
        self._filter = ScanFilter(self.scans)
        self.memories: dict[FaceTrack, FaceMemory] = {}

    def follow(self, picture: Pyramid, expected: Mapping[FaceTrack, Shift]) -> dict[FaceTrack, Motion]:
        """Return how each of these tracks has moved, by its patch alone."""
        patches = {track: memory.patch for track, memory in self.memories.items() if memory.patch}
        motions = {
            track: patches[track].motion(picture.image, shift) for track, shift in expected.items() if track in patches
        }
        return {
            t: motion for t, motion in motions.items() if self._is_wanted(t.measurement.region.shifted(motion.shift))
        }

    def measure(
        self, picture: Pyramid, t_s: float, regions: Mapping[FaceTrack, RotatedRoi]
    ) -> dict[FaceTrack, MeasuredFace]:
        """Return the face in each track's region, where there is one."""
        faces = self._landmarker.measure(picture, t_s, regions) if regions else {}
        return {track: face for track, face in faces.items() if self._is_wanted(face.region)}

    def unlit(
        self, picture: Pyramid, tracks: Iterable[FaceTrack], faces: Mapping[FaceTrack, MeasuredFace]
    ) -> list[FaceTrack]:
        """Return the tracks whose face, or else its last place, is much darker than when they were last measured."""
        return [
            track
            for track in tracks
            if (faces[track].brightness if track in faces else track.measurement.brightness_in(picture))
            < SETTINGS.unlit_face * track.measurement.brightness
        ]

    def pans(self, picture: Pyramid, tracks: Iterable[FaceTrack]) -> dict[FaceTrack, Shift]:
        """Return how far the picture has moved since each confirmed track was last measured or asked about."""
        backdrops = {t: backdrop for t in tracks if t in self.memories and (backdrop := self.memories[t].backdrop)}
        if not backdrops:
            return {}
        now = Thumbnail(picture.image)
        shifts = {backdrop: now.shift_since(backdrop) for backdrop in set(backdrops.values())}
        for track in backdrops:
            self.memories[track].backdrop = now
        return {track: shifts[backdrop] for track, backdrop in backdrops.items()}

    def detect(self, picture: Pyramid, t_s: float, search: Search) -> list[MeasuredFace]:
        """Return the faces that no track follows, largest first."""
        scans = self._filter.take(picture.image, [self.scans[index] for index in search.scans], t_s, search.known)
        faces = self._finder.search(picture.image, scans, self._optics, search.known) if scans else []
        return [MeasuredFace(picture, face) for face in faces]

    def observe(self, picture: Pyramid, t_s: float, tracks: Mapping[int, FaceTrack]) -> FrameObservation:
        """Describe every confirmed track, scoring those whose new measurement is not only for the pose."""
        least_score = self._scorer.bundle.gate.rest_above
        self.memories = {t: self.memories.get(t) or FaceMemory(NeutralReferences(least_score)) for t in tracks.values()}
        fresh = [
            track for track in tracks.values() if track.visible and track.measurement is not self.memories[track].seen
        ]
        backdrop = Thumbnail(picture.image) if fresh else None
        for track in fresh:
            self._prepare(picture, track)
            self.memories[track].backdrop = backdrop
        self._score(picture, [t for t in fresh if not (t.keeps_scores and self.memories[t].scoring)], t_s)
        measurements = {track: self._describe(picture, track, t_s) for track in fresh}
        self._landmarker.keep(self.memories)
        self._landmarker.anchor(picture, t_s, {track: seen.quality for track, seen in measurements.items()})
        observations = []
        for number, track in tracks.items():
            face = track.measurement.landmarks
            box = relative_box(face.image_box, track.shift, self._size)
            position = self._locator.position(face, track.shift)
            observations.append(
                FaceObservation(number, t_s, track.visible, box, face.head.pose, measurements.get(track), position)
            )
        return FrameObservation(t_s, tuple(observations))

    def _is_wanted(self, region: RotatedRoi) -> bool:
        return not (self._optics.ignore and self._optics.ignores(region.x, region.y, self._size))

    def _prepare(self, picture: Pyramid, track: FaceTrack) -> None:
        """Bring a track's patch up to its new measurement, and hold back references that may be another person's."""
        memory = self.memories[track]
        memory.seen = track.measurement
        memory.patch = PatchTracker(picture.image, track.measurement.landmarks) if track.may_coast else None
        if not track.keeps_references:
            memory.references.suspend()
        memory.references.restore_if(track.resembles)

    def _reference(self, track: FaceTrack) -> Prediction | None:
        if self._given_reference:
            visible = (other for other in self.memories if other.visible)
            if track is max(visible, key=lambda other: other.measurement.landmarks.size):
                return self._given_reference
        return self.memories[track].references.nearest(track.measurement.landmarks)

    def _score(self, picture: Pyramid, tracks: list[FaceTrack], t_s: float) -> None:
        """Remember each track's prediction, and consider it as a reference."""
        references, bundle = [self._reference(track) for track in tracks], self._scorer.bundle
        faces = [track.measurement.landmarks for track in tracks]
        predictions = self._scorer.predict(picture, faces, references, live=True) if tracks else []
        for track, prediction, reference in zip(tracks, predictions, references, strict=True):
            memory, scores, neutral = self.memories[track], prediction.scores, bundle.labels.index(NEUTRAL)
            if not bundle.manifest.gate:  # Its own branches have never seen a live face at rest.
                scores = raise_neutral(scores, neutral, prediction.neutral_score)
            assessed, calm = quality.assess(prediction.face, prediction.occlusion), bool(scores.argmax() == neutral)
            branches = {name: tuple(answer.tolist()) for name, answer in prediction.branches.items()}
            memory.prediction, memory.reference = prediction, reference
            memory.scoring = Scoring(assessed, branches, tuple(scores.tolist()), memory.references.taken_s(reference))
            memory.references.consider(prediction, track.measurement.template, assessed, t_s, calm=calm)

    def _describe(self, picture: Pyramid, track: FaceTrack, t_s: float) -> FaceMeasurement:
        """Return a track's new measurement with its latest scores, and without pixels."""
        memory, face = self.memories[track], track.measurement.landmarks
        assert memory.scoring
        assessed, branches, scores, taken_s = memory.scoring
        view = INNER_FACE.cut(picture, face)
        deformation = memory.gauge.measure(view, t_s, covered=assessed.obstacle == "covered", doubted=track.doubted)
        return FaceMeasurement(
            pack_landmarks(face.shape),
            face.lip_gap,
            replace(assessed, presence=face.presence),  # Gestures judge each pose by its own presence.
            branches,
            scores,
            memory.reference is not None,
            memory.references.replaced,
            None if taken_s is None else t_s - taken_s,
            memory.eyelids.read(view, face, deformation, t_s),
            deformation,
        )


def relative_box(box: Bounds, shift: Shift, size: tuple[int, int]) -> Box:
    """Return a face's box after it has moved, in shares of the width and height of its frame, and within them."""
    (left, top, right, bottom), (x, y), (width, height) = box, shift, size
    shares = (left + x) / width, (top + y) / height, (right + x) / width, (bottom + y) / height
    left, top, right, bottom = [0.0 if share < 0 else 1.0 if share > 1 else share for share in shares]
    return left, top, right, bottom
