"""Recording a dataset: where the frames come from, and how they are stored."""

import csv
import itertools
import re
import select
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cv2

from mien.arrays import Array
from mien.capture.devices import Locator
from mien.capture.frame import Frame
from mien.capture.process import CaptureProcess
from mien.capture.sources import parse
from mien.capture.worker import Job
from mien.errors import MienError
from mien.events.client import DaemonError, subscribe
from mien.model.labels import DATASET_COLUMNS, DATASET_TABLE, NEUTRAL
from mien.service.tap import TapClient

NAME = re.compile(r"\w([\w .-]{0,62}\w)?")  # safe as a file's name, and never a spreadsheet's formula
FRAME_S = 25.0
Images = Generator[Array, None, None]


def require_name(kind: str, name: str) -> None:
    if not NAME.fullmatch(name):
        raise MienError(f"{name!r} cannot be a {kind}; use up to 64 letters, digits, spaces, dots and hyphens")


def camera_images(name: str | None, socket_path: Path) -> Images:
    """Always the newest frame: through the daemon if it holds that camera, and else from the camera itself."""
    try:
        beat = next((e for e in subscribe(socket_path, wait_s=0, raw=True) if e.type == "heartbeat"), None)
    except DaemonError as error:
        if not name and isinstance(error.__cause__, PermissionError):
            raise MienError("a daemon may hold the camera, and only root and its user may ask it; use sudo") from error
        beat = None
    source = parse(name or "auto", loop=True)
    cameras = sorted(beat.cameras if beat else [], key=lambda camera: camera.state != "up")
    if held := next((c.camera for c in cameras if name in (None, c.camera) or source.name == c.source), None):
        with closing(TapClient(socket_path)) as tap:
            while seen := tap.next(held):
                yield seen.frame.image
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


class Sitting:
    """One person's pictures, in a folder of their own. Earlier sittings in the dataset are never touched."""

    def __init__(self, dataset: Path, subject: str) -> None:
        self._dataset, self._subject, self._table = dataset, subject, dataset / DATASET_TABLE
        if self._table.exists() and not self._table.read_bytes().removeprefix(b"\xef\xbb\xbf").startswith(
            ",".join(DATASET_COLUMNS).encode()
        ):
            raise MienError(
                f"{self._table} does not start with {','.join(DATASET_COLUMNS)}; record into another folder"
            )
        dataset.mkdir(parents=True, exist_ok=True)
        folders = (Path(subject, f"sitting-{count}") for count in itertools.count(1))
        self._folder = next(folder for folder in folders if not (dataset / folder).exists())
        self._rests: list[Path] = []

    def keep(self, label: str, images: Sequence[Array]) -> None:
        """Neutral must come first. The table is whole after each call, so stopping early loses nothing."""
        paths = [self._folder / f"{label}-{count}.png" for count in range(1, len(images) + 1)]
        (self._dataset / self._folder).mkdir(parents=True, exist_ok=True)
        for path, image in zip(paths, images, strict=True):
            (self._dataset / path).write_bytes(cv2.imencode(".png", image)[1].tobytes())
        self._rests = paths if label == NEUTRAL else self._rests
        before = self._table.read_bytes() if self._table.exists() else None
        with self._table.open("a", encoding="utf-8", newline="") as file:
            file.write(",".join(DATASET_COLUMNS) + "\n" if before is None else "\n" * (not before.endswith(b"\n")))
            # Each is set against another moment's rest, so that a resting face is not compared with itself.
            rows = (
                [path, label, self._subject, self._rests[(at + 1) % len(self._rests)]] for at, path in enumerate(paths)
            )
            csv.writer(file, lineterminator="\n").writerows(rows)
