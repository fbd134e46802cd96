"""The models that `mien model install` has stored, of which the newest serves.

One small file lists them, so a switch is one rename, and a cut in power leaves the old list or the new.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
import platformdirs
from filelock import FileLock

from mien.errors import MienError
from mien.files import replacing, write_whole
from mien.model.bundle import MANIFEST, Bundle, open_bundle

SYSTEM_STATE = Path("/var/lib/mien")
INDEX = "installed.json"
KEPT = 5
HASH_DIGITS = 16
# This matches a stored copy, or an unfinished one.
OURS = re.compile(rf"[0-9a-f]{{{HASH_DIGITS}}}|\.[0-9a-f]{{{HASH_DIGITS}}}-.*")
Name = Annotated[str, msgspec.Meta(pattern=rf"^[0-9a-f]{{{HASH_DIGITS}}}$")]


class _Index(msgspec.Struct):
    models: list[Name]  # The oldest comes first.


def folder() -> Path:
    state = os.environ.get("MIEN_STATE") or (SYSTEM_STATE.is_dir() and SYSTEM_STATE)
    return Path(state or platformdirs.user_data_path("mien")).absolute() / "models"


def history() -> list[Path]:
    try:
        return [folder() / name for name in msgspec.json.decode((folder() / INDEX).read_bytes(), type=_Index).models]
    except FileNotFoundError:
        return []
    except (OSError, msgspec.DecodeError) as error:
        raise MienError(f"cannot read {folder() / INDEX} ({error}); delete it, and install the model again") from error


def current() -> Path | None:
    return next(reversed(history()), None)


@contextmanager
def changing() -> Iterator[None]:
    """Lock the folder for `store` and `switch`. On leaving, delete what the list no longer names."""
    mask = os.umask(0o022)  # The daemon is another user.
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with FileLock(folder() / "lock"):
            try:
                yield
            finally:
                listed = history()
                for entry in folder().iterdir():
                    if OURS.fullmatch(entry.name) and entry not in listed:
                        shutil.rmtree(entry)
    except OSError as error:
        remedy = "use sudo" if isinstance(error, PermissionError) else "check that the disk is writable and has room"
        raise MienError(f"cannot write to {folder()} ({error.strerror}); {remedy}") from error
    finally:
        os.umask(mask)


def store(bundle: Bundle) -> Bundle:
    """Store and return a verified copy of the bundle, which does not serve yet."""
    target = folder() / bundle.hash[:HASH_DIGITS]
    try:
        return open_bundle(target)
    except MienError:
        with replacing(target) as copy:
            for name in (MANIFEST, *bundle.manifest.files):
                shutil.copyfile(bundle.folder / name, copy / name)
        return open_bundle(target)


def switch(models: list[Path]) -> None:
    write_whole(folder() / INDEX, msgspec.json.encode(_Index([model.name for model in models[-KEPT:]])))
