"""The check that a command's output files cost the user no other file."""

import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mien.capture.images import is_still
from mien.errors import MienError
from mien.files import real_path


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path], *, overwrite: bool) -> None:
    """Refuse an output that is an input or another output, or that exists when `overwrite` is false."""
    read = {_identity(path): path for path in _with_frames(inputs)}
    folders = {_identity(folder) for path in outputs for folder in real_path(path).parents}
    written = set()
    for path in outputs:
        identity, folder = _identity(path), real_path(path).parent
        if identity in read:
            raise MienError(f"{path} would overwrite the input {read[identity]}; choose another name")
        if is_still(path) and (joined := read.get(_identity(folder)) or read.get(_identity(path.parent))):
            raise MienError(f"{path} would become a frame of the input {joined}; choose another folder")
        if identity in written or identity in folders:
            raise MienError(f"two outputs would go to {path}; give each its own name")
        written.add(identity)
        _require_writable(path)
    if not overwrite and (taken := next(filter(os.path.lexists, outputs), None)):
        raise MienError(f"{taken} already exists; choose another name, or add --overwrite to replace it")


def _with_frames(inputs: Sequence[Path]) -> Iterator[Path]:
    for path in inputs:
        yield path
        with suppress(OSError):  # It is a file, or its reader will say what is wrong with it.
            yield from filter(is_still, path.iterdir())


def _identity(path: Path) -> Hashable:
    """Return a value that is equal for all names of one file, be they symbolic links or hard links."""
    path = real_path(path)
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino


def _require_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise MienError(f"{path} is not a regular file; choose another name")
    nearest = next(folder for folder in real_path(path).parents if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise MienError(f"cannot write {path}, as {nearest} is not a folder that you may write to; choose another")
