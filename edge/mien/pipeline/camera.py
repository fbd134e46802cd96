"""One camera's frames go in, and its faces and events come out."""

from dataclasses import dataclass

from mien.arrays import Array
from mien.events.protocol import Camera, CameraState, Change, Cue, Face, Frame, Published, microseconds
from mien.observation import FrameObservation
from mien.optics import DEFAULT_OPTICS, Optics
from mien.perception.camera import CameraPerception
from mien.perception.measured_face import MeasuredFace
from mien.perception.scorer import Prediction
from mien.pipeline.models import Models
from mien.policy.camera import CameraPolicy
from mien.pyramid import Pyramid
from mien.tracking.settings import TrackingSettings
from mien.tracking.tracker import Tracker


@dataclass(frozen=True)
class Result:
    faces: list[Face]  # These are in view, and the oldest comes first.
    events: list[Change | Cue]  # This frame raised these.
    observation: FrameObservation  # The policy made both of the others from it.


class CameraPipeline:
    """It turns one camera's frames into events. `reference`, if given, is the largest face's neutral reference."""

    perception: CameraPerception  # This and the tracker are made for the size of the frames, when the first one comes.
    _tracker: Tracker[MeasuredFace]

    def __init__(
        self, models: Models, camera: str, reference: Prediction | None = None, optics: Optics = DEFAULT_OPTICS
    ) -> None:
        self.optics = optics
        self.models, self._camera, self._reference = models, camera, reference
        self.policy = CameraPolicy(camera, models.policy_config)
        self._size: tuple[int, int] | None = None  # This is the size of the last frame that was processed.
        self._tracking = False
        self._last_observation: FrameObservation | None = None

    @property
    def last_observation(self) -> FrameObservation | None:
        """Return what perception made of the latest frame, unless the camera or the models have changed since."""
        return self._last_observation

    def process(self, image: Array, t_s: float) -> Result:
        """Return the faces and events of a BGR frame.

        `t_s` must not go backwards. If a back end fails on the frame, no event is lost.
        """
        resized = self._size != (size := (image.shape[1], image.shape[0]))
        if resized or not self._tracking:
            self._start(size)
        tracker, perception, picture = self._tracker, self.perception, Pyramid(image)

        regions = tracker.coast(t_s, perception.follow(picture, tracker.expected_shifts(t_s)))
        measured = perception.measure(picture, t_s, regions)
        unsure = tracker.update(t_s, measured, perception.unlit(picture, regions, measured))
        regions = tracker.regions_after_pan(t_s, perception.pans(picture, unsure))
        tracker.settle(t_s, perception.measure(picture, t_s, regions))
        tracker.admit(t_s, perception.detect(picture, t_s, tracker.take_search(t_s)))
        observation = perception.observe(picture, t_s, tracker.confirmed)
        tracker.note(observation)
        faces, events = self.policy.update(observation, "camera" if resized else "gone")

        self._size, self._last_observation = size, observation
        return Result(faces, events, observation)

    def messages(self, image: Array, t_s: float) -> list[Published]:
        """Process a frame, and return what the protocol says of it. The `Frame` comes last."""
        size_before, result = self._size, self.process(image, t_s)
        resized = [Camera(self._camera, "up", *self._size)] if self._size and self._size != size_before else []
        return [*result.events, *resized, Frame(microseconds(t_s), self._camera, result.faces)]

    def interrupt(self, state: CameraState, detail: str | None = None, *, paused: bool = False) -> list[Change]:
        """Return the events of a camera that has stopped. Its faces go first, and a later frame starts afresh."""
        width, height = self._size or (None, None)
        self._size = self._last_observation = None
        return [*self.policy.lose_all("camera"), Camera(self._camera, state, width, height, detail, paused)]

    def switch(self, models: Models) -> list[Change]:
        """Go on with other models. No track survives, since its references were the old models' predictions."""
        lost = self.policy.lose_all("reloaded")
        self.models, self.policy, self._tracking = models, CameraPolicy(self._camera, models.policy_config), False
        self._last_observation = None
        return lost

    def retune(self) -> None:
        """Take up the models' new sensitivity. Every track keeps its number, references and label."""
        self.policy.retune(self.models.policy_config)

    def _start(self, size: tuple[int, int]) -> None:
        models, options = self.models, self.models.options
        self.perception = CameraPerception(
            models.finder, models.tracking_mesh, models.follower, models.scorer, size, self.optics, self._reference
        )
        settings = TrackingSettings(max_faces=options.faces, every_frame=options.every_frame)
        self._tracker, self._tracking = Tracker(models.face_numbers, len(self.perception.scans), settings), True
