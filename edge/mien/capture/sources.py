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


class AnyCamera(LiveSource, frozen=True, tag="auto"):
    """The first that is plugged in, which a `Locator` puts in its place."""

    width: Side | None = None
    height: Side | None = None
    fps: Rate | None = None

    @property
    def name(self) -> str:
        return "auto"


Source = FileSource | V4l2Source | CsiSource | RtspSource | ShmSource | PipelineSource | RosSource | AnyCamera
S = TypeVar("S", V4l2Source, CsiSource, ShmSource)


def parse(name: str, *, loop: bool = False, paced: bool = True, folder: Path | None = None) -> Source:
    """The rest applies to a file. `folder` is what its path is relative to."""
    if name == "auto":
        return AnyCamera()
    scheme, separator, rest = name.partition("://")
    if not separator:
        device, _, query = name.partition("?")
        if device.isdecimal():
            return _with_query(V4l2Source, {"path": f"/dev/video{int(device)}"}, query)
        if device.startswith("/dev/") and not device.startswith("/dev/shm/"):
            return _with_query(V4l2Source, {"path": device}, query)
        path = folder / name if folder else name
        if re.search(":.*@", name) and not Path(path).exists():  # its name would go into the log
            raise MienError("a source looks like a mistyped URL; write rtsp://USER:PASSWORD@HOST/PATH")
        return FileSource(os.fsencode(path), loop, paced)
    target, _, query = rest.partition("?")
    match scheme.lower():
        case "csi" | "shm" | "ros" if "@" in target and ":" in target:
            raise MienError(f"{scheme}:// takes no user or password; use rtsp:// for a network camera")
        case "csi":
            return _with_query(CsiSource, {"sensor": target}, query)
        case "shm":
            return _with_query(ShmSource, {"path": target}, query)
        case "rtsp" | "rtsps":
            return RtspSource(name)
        case "ros":
            return RosSource(f"/{rest.strip('/')}")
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
            f"the source {', '.join(target.values())} is invalid ({error}); after ? it takes {settings}"
        ) from error
