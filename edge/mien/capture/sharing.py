"""Sharing a source's frames with other programs, through GStreamer's `shmsink`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cv2

from mien.arrays import Array
from mien.capture import gstreamer
from mien.capture.live import SetupError
from mien.errors import MienError
from mien.events.listener import MODE, vacate

FRAMES_SHARED = 8


def caps_file(socket_path: Path) -> Path:
    return socket_path.with_name(f"{socket_path.name}.caps")


def check_share_path(path: Path) -> None:
    if not gstreamer.installed():
        raise MienError(f"--share needs GStreamer; {gstreamer.INSTALL}")
    vacate(path, "--share")


def remove_memory_of(pid: int) -> None:
    """Remove the shared memory that the shmsinks of a killed process have left behind."""
    for segment in Path("/dev/shm").glob(f"shmpipe.{pid:5}.*"):
        with suppress(OSError):
            segment.unlink()


class FrameSharer:
    """Frames go out as BGRx, described in `PATH.caps`. A reader that stalls loses frames and delays nothing of ours."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._shape: tuple[int, ...] = ()
        self._stack = ExitStack()
        self._pipeline: Any = None

    def send(self, image: Array) -> None:
        # shmsink fails for good when a reader hangs up while connecting, which must not cost us the camera.
        if image.shape != self._shape or gstreamer.failure(self._pipeline):
            self.close()
            self._open(image.shape[1], image.shape[0])
            self._shape = image.shape
        buffer = gstreamer.library().Buffer.new_wrapped(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA).tobytes())
        self._pipeline.get_by_name("frames").emit("push-buffer", buffer)

    def close(self) -> None:
        self._stack.close()

    def _open(self, width: int, height: int) -> None:
        caps = f"video/x-raw,format=BGRx,width={width},height={height},framerate=0/1"
        description = (
            "appsrc name=frames is-live=true format=time do-timestamp=true max-buffers=1 leaky-type=downstream"
            f" ! {caps} ! shmsink name=device sync=false async=false wait-for-connection=false perms={MODE}"
            f" shm-size={FRAMES_SHARED * width * height * 4}"
        )
        try:
            vacate(self._path, "--share")  # shmsink would otherwise pick another name.
            caps_file(self._path).write_text(caps + "\n")
            self._stack.callback(caps_file(self._path).unlink, missing_ok=True)
            self._pipeline = self._stack.enter_context(gstreamer.playing(description, {"socket-path": str(self._path)}))
            self._path.chmod(MODE)
        except OSError as error:
            raise SetupError(
                f"cannot share at {self._path} ({error.strerror}); check its folder, and the space in /dev/shm"
            ) from error
