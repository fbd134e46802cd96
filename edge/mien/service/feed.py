"""One camera of the daemon: its capture process, kept alive, and the stream that it feeds."""

import logging
import math
import time

from mien.capture.frame import Frame
from mien.capture.process import CaptureProcess
from mien.capture.sources import Source
from mien.events import protocol
from mien.events.protocol import CameraState, Change
from mien.pipeline.stream import Stream

RETRY_S = 1.0
STARTUP_S = 10.0  # added to a source's allowed silence before its first frame

log = logging.getLogger("mien")


class Feed:
    """Only the inference thread calls its methods. Health reads its public attributes from another."""

    def __init__(self, name: str, source: Source, stream: Stream) -> None:
        self.name = name
        self.state: CameraState = "starting"
        self.detail: str | None = None
        self.processed = self.dropped = 0
        self.last: protocol.Frame | None = None
        self.capture: CaptureProcess | None = None
        self._source, self._stream = source, stream
        self._due_s = 0.0  # when to start the process, or to give up on its silence
        self._captured_s = -math.inf

    def start(self) -> None:
        """Start the process, which opens the source once `resume` asks for a frame."""
        self.capture = CaptureProcess(self._source)

    def resume(self, patience_s: float = STARTUP_S) -> None:
        if self.capture:
            self.capture.request()
            self._due_s = time.monotonic() + self._source.silence_s + patience_s

    def step(self, readable: bool) -> list[Change | protocol.Frame]:
        """Handle the capture process's note if there is one, or else the passing of time."""
        if self.capture and readable:
            note, dropped = self.capture.receive()
            self.dropped += dropped
            return self._process(note) if isinstance(note, Frame) else self._stop(note.error)
        if self.state != "ended" and time.monotonic() >= self._due_s:
            if self.capture:
                return self._stop(f"{self._source.path} stopped sending frames")
            self.start()
            self.resume()
        return []

    def close(self) -> None:
        if self.capture:
            self.capture.close()
            self.capture = None

    def _process(self, frame: Frame) -> list[Change | protocol.Frame]:
        self._captured_s = max(frame.t_s, self._captured_s)
        messages = self._stream.messages(frame.image, self._captured_s)
        self.resume(patience_s=0)
        if self.state != "up":
            log.info("%s is up: %s", self.name, self._source.path)
        self.state, self.detail = "up", None
        self.last = next(message for message in messages if isinstance(message, protocol.Frame))
        self.processed += 1
        return messages

    def _stop(self, error: str | None) -> list[Change | protocol.Frame]:
        self.close()
        self._due_s = time.monotonic() + RETRY_S
        state: CameraState = "down" if error else "ended"
        if state == self.state:
            return []
        log.log(
            logging.WARNING if error else logging.INFO,
            "%s %s",
            self.name,
            f"is down: {error}" if error else state,
        )
        self.state, self.detail = state, error
        return [*self._stream.interrupt(state, error)]
