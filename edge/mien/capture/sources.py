"""Live sources: what the user's name for one means, and how it is read."""

import fcntl
import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import cv2
import msgspec

from mien.capture import recordings
from mien.capture.frame import Frame
from mien.errors import MienError

MAX_PIXELS = 4096 * 4096
VIDIOC_QUERYCAP = 0x80685600
DEVICE_CAPS = struct.Struct("88xI12x")  # struct v4l2_capability, of which we read one field
CAPTURES_VIDEO = 0x1001  # in one plane or several


def check_live_size(frame: Frame, name: str) -> None:
    height, width = frame.image.shape[:2]
    if width * height > MAX_PIXELS:
        raise MienError(f"{name} is {width}x{height}; scale it down to at most 4096x4096 pixels, or the same area")


class FileSource(msgspec.Struct, frozen=True, tag="file"):
    """A recording, played in real time."""

    silence_s: ClassVar[float] = float("inf")  # a recording may hold one frame for as long as it likes
    path: str
    loop: bool = False

    def check(self) -> None:
        check_live_size(next(recordings.frames(Path(self.path))), self.path)

    def frames(self) -> Iterator[Frame]:
        while True:
            start_s, last_s, step_s = None, 0.0, 1 / recordings.ASSUMED_FPS
            for image, t_s in recordings.frames(Path(self.path)):
                start_s = start_s or time.monotonic()
                step_s, last_s = t_s - last_s or step_s, t_s
                time.sleep(max(start_s + t_s - time.monotonic(), 0))
                yield Frame(image, time.monotonic())
            if not self.loop:
                return
            time.sleep(step_s)


class V4l2Source(msgspec.Struct, frozen=True, tag="v4l2"):
    silence_s: ClassVar[float] = 3.0
    path: str

    def check(self) -> None:
        try:
            with open(
                self.path, "r+b", buffering=0, opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)
            ) as device:
                (abilities,) = DEVICE_CAPS.unpack(fcntl.ioctl(device, VIDIOC_QUERYCAP, bytes(DEVICE_CAPS.size)))
        except FileNotFoundError as error:
            raise MienError(f"there is no camera at {self.path}; plug one in, or name another or a file") from error
        except PermissionError as error:
            raise MienError(f"no permission to use {self.path}; add this user to the video group") from error
        except OSError as error:
            raise MienError(f"{self.path} is not a camera ({error.strerror}); name one such as /dev/video0") from error
        if not abilities & CAPTURES_VIDEO:  # USB cameras add a second node that carries only metadata
            raise MienError(f"{self.path} does not capture video; try the camera's other /dev/video node")

    def frames(self) -> Iterator[Frame]:
        self.check()
        capture = cv2.VideoCapture(self.path, cv2.CAP_V4L2)
        try:
            while (read := capture.read())[0]:
                # Most drivers stamp buffers on the monotonic clock. Any other stamp is far from it.
                now_s, stamped_s = time.monotonic(), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield Frame(read[1], stamped_s if 0 <= now_s - stamped_s < 1 else now_s)
        finally:
            capture.release()
        raise MienError(f"{self.path} gives no frames; check its cable, and that no other program holds it")


Source = FileSource | V4l2Source


def parse(name: str, *, loop: bool = False) -> Source:
    if name.isdecimal():
        return V4l2Source(f"/dev/video{int(name)}")
    if name.startswith("/dev/") and not name.startswith("/dev/shm/"):
        return V4l2Source(name)
    if "://" in name:  # the rest of a URL may hold a password
        raise MienError(f"{name.partition('://')[0]}:// sources are not supported; name a V4L2 camera or a file")
    return FileSource(name, loop)
