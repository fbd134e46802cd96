"""Claiming the socket's path without taking it from a live daemon or destroying someone's file."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mien.errors import MienError
from mien.files import locked_folder

MODE = 0o660


@contextmanager
def listening(path: Path, mode: int = MODE) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked_folder(path.parent):  # Two daemons that start together must not both judge a socket stale.
                vacate(path, "--socket")
                listener.bind(str(path))
                path.chmod(mode)  # Nobody can connect before `listen`.
                listener.listen(socket.SOMAXCONN)
                ours = path.stat()
        except OSError as error:
            cause = error.strerror or error
            raise MienError(f"cannot listen on {path} ({cause}); choose another path with --socket") from error
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(ours, path.stat()):
                    path.unlink()


def vacate(path: Path, option: str) -> None:
    """Remove a dead program's socket. Anything else there is an error, which says to change `option`."""
    if not path.exists():
        return
    if not path.is_socket():
        raise MienError(f"{path} exists and is not a socket; choose another path with {option}")
    with socket.socket(socket.AF_UNIX) as probe, suppress(BlockingIOError):  # A full backlog means a live owner.
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
    raise MienError(f"another daemon is listening on {path}; stop it, or choose another path with {option}")
