"""What the user's name for a live source means."""

import os
import re
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl

import msgspec

from mien.capture.live import LiveSource, Rate, Side
from mien.capture.playback import FileSource
from mien.capture.streams import CsiSource, PipelineSource, RtspSource, ShmSource
from mien.capture.topics import RosSource
from mien.capture.v4l2 import V4l2Source
from mien.errors import MienError
from mien.passwords import is_path, scheme_of


class AnyCamera(LiveSource, frozen=True, tag="auto"):
    """This stands for the first camera that is plugged in, which a `Locator` puts in its place."""

    width: Side | None = None
    height: Side | None = None
    fps: Rate | None = None

    @property
    def name(self) -> str:
        return "auto"


Source = FileSource | V4l2Source | CsiSource | RtspSource | ShmSource | PipelineSource | RosSource | AnyCamera
S = TypeVar("S", V4l2Source, CsiSource, ShmSource)


def parse(name: str, *, loop: bool = False, folder: Path | None = None) -> Source:
    """Return the source that a name means. If it is a file, it may `loop`, and its path is relative to `folder`."""
    if name == "auto":
        return AnyCamera()
    if not (scheme := scheme_of(name)):
        device, _, query = name.partition("?")
        if device.isdecimal():
            return _with_query(V4l2Source, {"path": f"/dev/video{int(device)}"}, query)
        if device.startswith("/dev/") and not device.startswith("/dev/shm/"):
            return _with_query(V4l2Source, {"path": device}, query)
        if not is_path(name, folder or Path()):  # A file's name goes into the log.
            raise MienError(
                "a source is a missing file or a mistyped URL; "
                "check its path, or write rtsp://USER:PASSWORD@HOST/PATH or gst://PIPELINE"
            )
        return FileSource(os.fsencode(folder / name if folder else name), loop)
    rest = name.partition("://")[2]
    target, _, query = rest.partition("?")
    match scheme:
        case "csi":
            return _with_query(CsiSource, {"sensor": target}, query)
        case "shm" if is_path(target):
            return _with_query(ShmSource, {"path": target}, query)
        case "shm":
            raise MienError("shm:// takes a socket's path; write shm:///FOLDER/SOCKET")
        case "rtsp" | "rtsps":
            return RtspSource(name)
        case "ros" if re.fullmatch(r"[\w/]*", rest):
            return RosSource(f"/{rest.strip('/')}")
        case "ros":
            raise MienError("what follows ros:// is not a topic's name; use letters, digits, _ and /")
        case "gst":
            return PipelineSource(rest)
    raise MienError(
        f"{scheme}:// is not a kind of source; use csi://, rtsp://, shm://, gst://, ros://, a camera or a file"
    )


def _with_query(kind: type[S], target: dict[str, str], query: str) -> S:
    try:
        return msgspec.convert(dict(parse_qsl(query, keep_blank_values=True)) | target, kind, strict=False)
    except msgspec.ValidationError as error:
        settings = ", ".join(kind.__struct_fields__[1:])
        raise MienError(
            f"a {kind.__struct_config__.tag} source is invalid ({error}); after ? it takes {settings}"
        ) from error
