"""Writing results without destroying anything else."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from mien.errors import MienError


def require_replaceable(target: Path, own_files: Callable[[Path], set[str]], option: str = "--out") -> None:
    """Refuse a target that holds anything but the files that an earlier run of the same command wrote there."""
    if not target.exists():
        return
    if not target.is_dir():
        raise MienError(f"{target} is a file; name a folder with {option}")
    try:
        owned = own_files(target)
    except MienError:
        owned = set()
    if foreign := sorted({path.name for path in target.iterdir()} - owned):
        raise MienError(
            f"{target} holds {foreign[0]}, which would be lost; move it, or name a new folder with {option}"
        )


def write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
