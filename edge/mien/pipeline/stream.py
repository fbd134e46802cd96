"""One camera's frames in; its faces and events out."""

from dataclasses import dataclass

from mien.arrays import Array
from mien.events.protocol import Camera, CameraState, Change, Expression, Face, FaceFound, FaceLost, Frame
from mien.expression.reader import ExpressionReader
from mien.face.track import Track, Tracker
from mien.model.fusion import Tally
from mien.model.scorer import Reading
from mien.pipeline import report
from mien.pipeline.pipeline import Pipeline


@dataclass(frozen=True)
class Result:
    faces: list[Face]  # those in view, oldest first
    events: list[Change]  # what this frame changed
    readings: dict[int, Reading]  # what each branch said, by face number


class Stream:
    """`rest`, if given, is the resting reference of whichever face is largest."""

    def __init__(self, pipeline: Pipeline, camera: str, rest: Reading | None = None) -> None:
        self._pipeline, self._camera, self._rest = pipeline, camera, rest
        self._size: tuple[int, int] | None = None
        self._readers: dict[int, ExpressionReader] = {}
        self._capture_us = 0

    def process(self, image: Array, t_s: float) -> Result:
        """Take a BGR frame. `t_s` must not go backwards."""
        self._capture_us = report.microseconds(t_s)
        events: list[Change] = []
        if self._size != (size := (image.shape[1], image.shape[0])):
            events += self._lose_all()
            self._size = size
            self._tracker = Tracker(self._pipeline.finder, self._pipeline.face_numbers, *size)
        tracks = self._tracker.update(image, t_s)
        for number in [number for number in self._readers if number not in tracks]:
            del self._readers[number]
            events.append(FaceLost(self._capture_us, self._camera, number, "gone"))
        before = {number: reader.smoother.label for number, reader in self._readers.items()}
        for number in [number for number in tracks if number not in before]:
            self._readers[number] = ExpressionReader(self._pipeline.bundle, t_s, self._pipeline.sensitivity)
        readings = self._read(image, tracks, t_s)
        faces = []
        for number, track in tracks.items():
            face = self._tell(number, track, before, image, events)
            if track.visible:
                faces.append(face)
        return Result(faces, events, readings)

    def messages(self, image: Array, t_s: float) -> list[Change | Frame]:
        """`process`, as the protocol tells it."""
        size_before = self._size
        result = self.process(image, t_s)
        messages: list[Change | Frame] = [*result.events, Frame(self._capture_us, self._camera, result.faces)]
        if self._size and self._size != size_before:  # no face is confirmed on such a frame, but old ones go
            messages.insert(-1, Camera(self._camera, "up", *self._size))
        return messages

    def interrupt(self, state: CameraState, detail: str | None = None) -> list[Change]:
        """The camera stopped: its faces go first. A later frame starts afresh."""
        width, height = self._size or (None, None)
        self._size = None
        return [*self._lose_all(), Camera(self._camera, state, width, height, detail)]

    def tallies(self) -> dict[int, Tally]:
        """How the frames of each current face have voted so far."""
        return {number: reader.tally for number, reader in self._readers.items()}

    def _lose_all(self) -> list[Change]:
        numbers, self._readers = self._readers, {}
        return [FaceLost(self._capture_us, self._camera, number, "camera") for number in numbers]

    def _read(self, image: Array, tracks: dict[int, Track], t_s: float) -> dict[int, Reading]:
        """Move every track's reader on by a frame."""
        visible = {number: track.landmarks for number, track in tracks.items() if track.visible}
        rests = {number: self._readers[number].reference.choose(tracks[number]) for number in visible}
        if self._rest and visible:
            rests[max(visible, key=lambda number: visible[number].size)] = self._rest
        read = self._pipeline.read(image, list(visible.values()), list(rests.values()))
        readings = dict(zip(visible, read, strict=True))
        for number, track in tracks.items():
            if track.visible:
                self._readers[number].update(t_s, readings[number], rests[number], track.likeness)
            else:
                self._readers[number].miss(t_s)
        return readings

    def _tell(
        self, number: int, track: Track, before: dict[int, str | None], image: Array, events: list[Change]
    ) -> Face:
        """Describe one track, adding to `events` how it differs from the labels `before` this frame."""
        settled, previous = self._readers[number].smoother, before.get(number)
        labels = self._pipeline.labels
        face = report.face(number, track.landmarks, image, labels, settled.scores, settled.label, settled.reason)
        if number not in before:
            events.append(FaceFound(self._capture_us, self._camera, number, face.box))
        if face.label != previous:
            events.append(
                Expression(
                    capture_us=self._capture_us,
                    camera=self._camera,
                    face=number,
                    label=face.label,
                    previous=previous,
                    since_us=report.microseconds(settled.since_s),
                    confidence=face.scores[face.label] if face.label else 0.0,
                    scores=face.scores,
                    box=face.box,
                    reason=face.reason,
                )
            )
        return face
