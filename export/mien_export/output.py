"""This module writes results without destroying anything else."""

from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from mien.errors import MienError
from mien.files import real_path


def require_replaceable(
    target: Path, own_files: Callable[[Path], set[str]], option: str = "--out", inputs: Iterable[Path] = ()
) -> None:
    """Refuse a target that holds an input, or anything but the files that the same command wrote there before."""
    if not target.exists():
        return
    if not target.is_dir():
        raise MienError(f"{target} is a file; name a folder with {option}")
    try:
        owned = own_files(target)
    except MienError:
        owned = set()
    if foreign := sorted(path.name for path in target.iterdir() if path.name not in owned or path.is_dir()):
        raise MienError(
            f"{target} holds {foreign[0]}, which would be lost; move it, or name a new folder with {option}"
        )
    for path in inputs:
        if real_path(target) in (real_path(path).parent, real_path(path.parent)):
            raise MienError(f"{target} holds the input {path}, which would be lost; name a new folder with {option}")


def write_json(path: Path, value: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
