"""One camera of the daemon: its capture process, kept alive, and the stream that it feeds."""

import logging
import math
import time

from mien.capture.frame import Frame
from mien.capture.process import CaptureProcess
from mien.capture.worker import Job, Stopped
from mien.errors import MienError
from mien.events import protocol
from mien.events.protocol import CameraState, Change
from mien.pipeline.stream import Stream

RETRY_S = 1.0
STARTUP_S = 25.0  # added to a source's allowed silence before its first frame, as it may try several pipelines

log = logging.getLogger("mien")


class Feed:
    """Only the inference thread calls its methods. Health reads its attributes, and sets `max_fps`, from another."""

    def __init__(self, name: str, job: Job, stream: Stream) -> None:
        self.name, self.source = name, job.source
        self.state: CameraState = "starting"
        self.detail: str | None = None
        self.max_fps: float | None = None
        self.processed = self.dropped = 0
        self.busy_s = 0.0
        self.last: protocol.Frame | None = None
        self.capture: CaptureProcess | None = None
        self.due_s = 0.0  # when to start the process, ask it for a frame, or give up on its silence
        self._job, self._stream = job, stream
        self._asked = self._flowing = False
        self._captured_s = -math.inf

    def start(self) -> None:
        """Start the process, which opens the source only when it is asked for a frame."""
        self.capture = CaptureProcess(self._job)
        self._asked = self._flowing = False

    def step(self, readable: bool) -> list[Change | protocol.Frame]:
        """Handle the capture process's note if there is one, or else the passing of time."""
        messages: list[Change | protocol.Frame] = []
        if self.capture and readable:
            note, dropped = self.capture.receive()
            self.dropped += dropped
            messages = self._process(note) if isinstance(note, Frame) else self._stop(note)
        if time.monotonic() < self.due_s:
            return messages
        if not self.capture:
            self.start()
        elif self._asked:
            messages += self._stop(Stopped(f"{self.source.name} stopped sending frames"))
        else:
            self.capture.request()
            self._asked = True
            self.due_s = time.monotonic() + self.source.silence_s + (0 if self._flowing else STARTUP_S)
        return messages

    def close(self) -> None:
        if self.capture:
            self.capture.close()
            self.capture = None

    def _process(self, frame: Frame) -> list[Change | protocol.Frame]:
        start_s = time.monotonic()
        self._captured_s = max(frame.t_s, self._captured_s)
        messages = self._stream.messages(frame.image, self._captured_s)
        # Waiting before asking, and not after, means that a limited camera still gives its newest frame.
        self.due_s = start_s + (1 / max_fps if (max_fps := self.max_fps) else 0)
        self._asked, self._flowing = False, True
        if self.state != "up":
            log.info("%s is up: %s", self.name, self.source.name)
        self.state, self.detail = "up", None
        self.last = next(message for message in messages if isinstance(message, protocol.Frame))
        self.processed += 1
        self.busy_s += time.monotonic() - start_s
        return messages

    def _stop(self, stopped: Stopped) -> list[Change | protocol.Frame]:
        self.close()
        if stopped.hopeless and self.state == "starting":
            raise MienError(stopped.error)
        self.due_s = time.monotonic() + RETRY_S if stopped.error else math.inf
        state: CameraState = "down" if stopped.error else "ended"
        if state == self.state:
            return []
        if stopped.error:
            log.warning("%s is down: %s", self.name, stopped.error)
        self.state, self.detail = state, stopped.error
        return [*self._stream.interrupt(state, stopped.error)]
