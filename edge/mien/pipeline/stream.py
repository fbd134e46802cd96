"""One camera's frames in; its faces and events out."""

from dataclasses import dataclass

from mien.arrays import Array
from mien.events.protocol import (
    Camera,
    CameraState,
    Change,
    Expression,
    Face,
    FaceFound,
    FaceLost,
    Frame,
    LostReason,
    Reason,
)
from mien.expression.reader import ExpressionReader, Latest
from mien.face.track import Track, Tracker
from mien.model.fusion import Tally
from mien.model.scorer import Reading
from mien.pipeline import report
from mien.pipeline.pipeline import Pipeline


@dataclass(frozen=True)
class Result:
    faces: list[Face]  # those in view, oldest first
    events: list[Change]  # what this frame changed
    workings: dict[int, tuple[Latest, complex]]  # by face number, with how far it has moved since

    @property
    def readings(self) -> dict[int, Reading]:
        """What each branch last said, by face number."""
        return {number: latest.reading for number, (latest, _) in self.workings.items()}


class Stream:
    """`rest`, if given, is the resting reference of whichever face is largest."""

    def __init__(self, pipeline: Pipeline, camera: str, rest: Reading | None = None) -> None:
        self._pipeline, self._camera, self._rest = pipeline, camera, rest
        self._size: tuple[int, int] | None = None
        self._tracker: Tracker | None = None
        self._readers: dict[int, ExpressionReader] = {}
        self._told: dict[
            int, tuple[str | None, Reason | None]
        ] = {}  # each face's label and reason, as the events so far have it
        self._capture_us = 0

    def process(self, image: Array, t_s: float) -> Result:
        """Take a BGR frame. `t_s` must not go backwards. If a back end fails on it, no event is lost."""
        self._capture_us, pipeline = report.microseconds(t_s), self._pipeline
        resized = self._size != (size := (image.shape[1], image.shape[0]))
        if resized or not self._tracker:
            self._tracker = Tracker(
                pipeline.finder,
                pipeline.follower,
                pipeline.face_numbers,
                size,
                pipeline.options.faces,
                every_frame=pipeline.options.every_frame,
            )
        tracks = self._tracker.update(image, t_s)
        self._readers = {
            number: self._readers.get(number) or ExpressionReader(pipeline.bundle, t_s, pipeline.options.sensitivity)
            for number in tracks
        }
        self._read(image, tracks, t_s)
        self._size = size
        events = self._lose([number for number in self._told if number not in tracks], "camera" if resized else "gone")
        faces = [self._tell(number, track, image, events) for number, track in tracks.items()]
        faces = [face for face in faces if tracks[face.face].visible]
        return Result(faces, events, {f.face: (self._readers[f.face].last, tracks[f.face].drift) for f in faces})

    def messages(self, image: Array, t_s: float) -> tuple[list[Change | Frame], Result]:
        """`process`, and how the protocol tells it."""
        size_before = self._size
        result = self.process(image, t_s)
        messages: list[Change | Frame] = [*result.events, Frame(self._capture_us, self._camera, result.faces)]
        if self._size and self._size != size_before:  # no face is confirmed on such a frame, but old ones go
            messages.insert(-1, Camera(self._camera, "up", *self._size))
        return messages, result

    def interrupt(self, state: CameraState, detail: str | None = None) -> list[Change]:
        """The camera stopped: its faces go first. A later frame starts afresh."""
        width, height = self._size or (None, None)
        self._size = None
        return [*self._lose(list(self._told), "camera"), Camera(self._camera, state, width, height, detail)]

    def switch(self, pipeline: Pipeline) -> list[Change]:
        """Go on with other models. No track survives it, since its references were the old ones' readings."""
        self._pipeline, self._tracker = pipeline, None
        return self._lose(list(self._told), "reloaded")

    def tallies(self) -> dict[int, Tally]:
        """How the frames of each current face have voted so far."""
        return {number: reader.tally for number, reader in self._readers.items()}

    def _lose(self, numbers: list[int], reason: LostReason) -> list[Change]:
        for number in numbers:
            del self._told[number]
        return [FaceLost(self._capture_us, self._camera, number, reason) for number in numbers]

    def _read(self, image: Array, tracks: dict[int, Track], t_s: float) -> None:
        """Move every track's reader on by a frame, with a new reading where it has been measured anew."""
        visible = {number: track for number, track in tracks.items() if track.visible}
        fresh = {number: track for number, track in visible.items() if self._readers[number].lacks(track.landmarks)}
        rests = {number: self._readers[number].reference.choose(track) for number, track in fresh.items()}
        if self._rest and fresh and (largest := max(visible, key=lambda n: visible[n].landmarks.size)) in fresh:
            rests[largest] = self._rest
        read = (
            self._pipeline.read(image, [track.landmarks for track in fresh.values()], list(rests.values()))
            if fresh
            else []
        )
        for (number, track), reading in zip(fresh.items(), read, strict=True):
            self._readers[number].take(t_s, reading, rests[number], track.likeness)
        for number, track in tracks.items():
            self._readers[number].advance(t_s, visible=track.visible)
            track.calm = self._readers[number].calm

    def _tell(self, number: int, track: Track, image: Array, events: list[Change]) -> Face:
        """Describe one track, adding to `events` how it differs from what was last told."""
        settled, (previous, reason) = self._readers[number].smoother, self._told.get(number, (None, "unsure"))
        labels = self._pipeline.labels
        face = report.face(
            number, track.landmarks, image, labels, settled.scores, settled.label, settled.reason, track.drift
        )
        if number not in self._told:
            events.append(FaceFound(self._capture_us, self._camera, number, face.box))
        if (face.label, face.reason) != (previous, reason):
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
        self._told[number] = face.label, face.reason
        return face
