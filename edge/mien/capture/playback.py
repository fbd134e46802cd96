"""A recording as a live source."""

import math
import os
import time
from pathlib import Path
from typing import ClassVar

from mien.capture import recordings
from mien.capture.frame import Frame
from mien.capture.live import Frames, LiveSource, check_live_size


class FileSource(LiveSource, frozen=True, tag="file"):
    """Played in real time."""

    silence_s: ClassVar[float] = math.inf  # a recording may hold one frame for as long as it likes
    path: bytes  # since not every file name is text
    loop: bool = False

    @property
    def name(self) -> str:
        return self.path.decode(errors="replace")

    def check(self) -> None:
        check_live_size(next(recordings.frames(Path(os.fsdecode(self.path)))), self.name)

    def frames(self) -> Frames:
        while True:
            start_s, last_s, step_s = None, 0.0, 1 / recordings.ASSUMED_FPS
            for image, t_s in recordings.frames(Path(os.fsdecode(self.path))):
                start_s = start_s or time.monotonic()
                step_s, last_s = t_s - last_s or step_s, t_s
                time.sleep(max(start_s + t_s - time.monotonic(), 0))
                yield Frame(image, time.monotonic())
            if not self.loop:
                return
            time.sleep(step_s)
