"""Built TensorRT engines on disk. An engine is good for one model, one TensorRT and one GPU."""

import hashlib
from pathlib import Path

import msgspec

from mien.files import cache_folder, replacing, sha256
from mien.runtime.contract import Graphs

PLAN, RECORD = "engine.plan", "engine.json"


class Record(msgspec.Struct, frozen=True):
    network: str
    platform: str
    precision: str
    sha256: str


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class EngineCache:
    """The number in the folder's name rises whenever the way of building changes."""

    def __init__(self, platform: str) -> None:
        self._platform = platform
        self.folder = cache_folder() / "engines-1" / _key(platform)

    def read(self, graphs: Graphs) -> tuple[bytes, Record] | None:
        """Return the network's plan and record, or None if its engine was never built or is damaged."""
        entry = self._entry(graphs)
        try:
            plan, record = (entry / PLAN).read_bytes(), msgspec.json.decode((entry / RECORD).read_bytes(), type=Record)
        except (OSError, msgspec.DecodeError, UnicodeError):
            return None
        return (plan, record) if hashlib.sha256(plan).hexdigest() == record.sha256 else None

    def write(self, graphs: Graphs, plan: bytes, precision: str) -> None:
        record = Record(graphs.name, self._platform, precision, hashlib.sha256(plan).hexdigest())
        with replacing(self._entry(graphs)) as folder:
            (folder / PLAN).write_bytes(plan)
            (folder / RECORD).write_bytes(msgspec.json.encode(record))

    def _entry(self, graphs: Graphs) -> Path:
        hashes = [sha256(path) for path in (graphs.fp32, graphs.int8_tensorrt, graphs.reference) if path]
        return self.folder / f"{graphs.name}-{_key(f'{hashes} {graphs.max_batch}')}"
