"""Where the frames of `mien record` come from."""

import select
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from mien.arrays import Array
from mien.capture.devices import Locator
from mien.capture.frame import Frame
from mien.capture.process import CaptureProcess
from mien.capture.sources import parse
from mien.capture.worker import Job
from mien.errors import MienError
from mien.events.client import DaemonError
from mien.events.heartbeat import wait_for_heartbeat
from mien.service.preview_socket import PreviewClient, camera_with_source

FRAME_S = 25.0
Images = Generator[Array, None, None]


def camera_images(name: str | None, socket_path: Path) -> Images:
    """Yield the newest frame each time: through the daemon if it holds that camera, and else from the camera itself."""
    try:
        _, beat = wait_for_heartbeat(socket_path)
    except DaemonError as error:
        if not name and isinstance(error.__cause__, PermissionError):
            raise MienError("a daemon may hold the camera, and only root and its user may ask it; use sudo") from error
        beat = None
    cameras = sorted(beat.cameras if beat else [], key=lambda camera: camera.state != "up")
    named = next((camera.camera for camera in cameras if name in (None, camera.camera)), None)
    source = parse(name if name and not named else "auto", loop=True)  # A camera's name need not be a valid source.
    if held := named or camera_with_source(source, beat, socket_path):
        with closing(PreviewClient(socket_path)) as previews:
            while preview := previews.next(held):
                yield preview.frame.image
        raise MienError(f"the daemon's camera {held} gives no frames; see `mien status`")
    with closing(CaptureProcess(Job(Locator(source).find()))) as capture:
        while True:
            capture.request()
            note = capture.receive()[0] if select.select([capture], [], [], FRAME_S)[0] else None
            if not isinstance(note, Frame):
                raise MienError((note and note.error) or f"{source.name} gives no frames; check its cable")
            yield note.image.copy()


def spaced(images: Iterator[Array], count: int, seconds: float) -> Iterator[Array]:
    start_s = time.monotonic()
    for index in range(count):
        time.sleep(max(start_s + index * seconds / count - time.monotonic(), 0))
        yield next(images)
