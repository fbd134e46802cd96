"""A recording as a live source."""

import functools
import gc
import math
import os
import sys
import time

from mien.capture import recordings
from mien.capture.frame import ASSUMED_FPS, Frame
from mien.capture.live import FROZEN_S, MAX_PIXELS, Frames, LiveSource

REPEAT_S = 1.0  # A frame that a recording holds for longer is sent again, because silence would count as a fault.


class FileSource(LiveSource, frozen=True, tag="file"):
    """This source plays a recording in real time."""

    path: bytes  # It is bytes, since not every file name is text.
    loop: bool = False

    @property
    def name(self) -> str:
        return self.path.decode(errors="replace")

    @property
    def frozen_s(self) -> float:
        return math.inf if self.loop else FROZEN_S  # A loop repeats itself on purpose.

    def check(self) -> None:
        next(recordings.frames(os.fsdecode(self.path), MAX_PIXELS))

    def frames(self) -> Frames:
        while True:
            start_s, last_s, step_s, held = None, 0.0, 1 / ASSUMED_FPS, None
            for image, t_s in self._recorded():
                start_s = start_s or time.monotonic()
                step_s, last_s = t_s - last_s or step_s, t_s
                while (wait_s := start_s + t_s - time.monotonic()) > 0:
                    time.sleep(min(wait_s, REPEAT_S))
                    if wait_s > REPEAT_S and held is not None:
                        yield Frame(held, time.monotonic())
                yield Frame(held := image, time.monotonic())
            if not self.loop:
                return
            gc.collect()  # A closed decoder lies in a cycle, and this process seldom sets off a collection itself.
            time.sleep(min(step_s, REPEAT_S))

    def _recorded(self) -> Frames:
        try:
            yield from recordings.frames(os.fsdecode(self.path))
        except recordings.IncompleteError as error:  # Trying again would only play it again.
            _warn_once(str(error))


@functools.cache
def _warn_once(message: str) -> None:
    print(f"mien: {message}", file=sys.stderr)
