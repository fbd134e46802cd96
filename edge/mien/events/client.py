"""Subscribe to a mien daemon. This file needs only the standard library, so a controller may copy it."""

import json
import os
import socket
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROTOCOL_MAJOR = 1
SILENCE_S = 3.0  # heartbeats come every second
RETRY_S = 0.02
SYSTEM_FOLDER = Path("/run/mien")


class DaemonError(ConnectionError):
    """The daemon cannot be reached, refused us, or vanished. All that it said before is now stale."""


class Event(dict[str, Any]):
    """One message. `event.label` and `event["label"]` are the same, in nested objects too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this message has no field {name!r}; it has {', '.join(self)}") from None


def default_socket() -> Path:
    """$MIEN_SOCKET; else the system's socket, if its folder exists or we are root; else the user's own."""
    if named := os.environ.get("MIEN_SOCKET"):
        return Path(named)
    if SYSTEM_FOLDER.is_dir() or os.geteuid() == 0:
        return SYSTEM_FOLDER / "events.sock"
    return Path(os.environ.get("XDG_RUNTIME_DIR") or Path.home() / ".cache") / "mien" / "events.sock"


def subscribe(
    path: str | os.PathLike[str] | None = None,
    *,
    frames: bool = False,
    max_hz: float | None = None,
    wait_s: float = 3.0,
) -> "Subscription":
    """Messages for a `for` or `async for` loop, from `hello` to `bye`.

    `frames` adds a `frame` message for each frame, at most `max_hz` a second from each camera. `wait_s` is how
    long to wait for a daemon that is still starting. Any end but `bye` raises `DaemonError`.
    """
    if max_hz is not None and not max_hz > 0:
        raise ValueError(f"max_hz must be above zero, not {max_hz}")
    request = json.dumps({"type": "watch", "frames": True, "max_hz": max_hz}) + "\n" if frames else ""
    return Subscription(os.fspath(path or default_socket()), request.encode(), wait_s)


@dataclass(frozen=True)
class Subscription:
    """Each loop over it is a connection of its own, closed when the loop ends."""

    path: str
    request: bytes
    wait_s: float

    def __iter__(self) -> Iterator[Event]:
        deadline_s = time.monotonic() + self.wait_s
        while not (connection := self._connect(deadline_s)):
            time.sleep(RETRY_S)
        with connection, connection.makefile("rb") as lines:
            connection.settimeout(max(deadline_s - time.monotonic(), SILENCE_S))
            while True:
                try:
                    line = lines.readline()
                    connection.settimeout(SILENCE_S)
                except OSError as error:
                    raise self._lost() from error
                yield (event := self._parse(line))
                if event["type"] == "bye":
                    return

    async def __aiter__(self) -> AsyncIterator[Event]:
        import asyncio  # slow to import, and blocking callers never need it

        deadline_s = time.monotonic() + self.wait_s
        while not (connection := self._connect(deadline_s)):
            await asyncio.sleep(RETRY_S)
        reader, writer = await asyncio.open_unix_connection(sock=connection)
        try:
            while True:
                try:
                    line = await asyncio.wait_for(reader.readline(), SILENCE_S)
                except (OSError, asyncio.TimeoutError) as error:
                    raise self._lost() from error
                yield (event := self._parse(line))
                if event["type"] == "bye":
                    return
        finally:
            writer.close()

    def _connect(self, deadline_s: float) -> socket.socket | None:
        """None means not yet."""
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(SILENCE_S)
        try:
            connection.connect(self.path)
            if self.request:
                connection.sendall(self.request)
        except OSError as error:
            connection.close()
            starting = isinstance(error, (FileNotFoundError, ConnectionRefusedError, BlockingIOError))
            if starting and time.monotonic() < deadline_s:
                return None
            denied = isinstance(error, PermissionError)
            remedy = "join the group that owns it" if denied else "start `mien run`, or name its socket"
            raise DaemonError(f"cannot reach a daemon at {self.path} ({error.strerror or error}); {remedy}") from error
        return connection

    def _parse(self, line: bytes) -> Event:
        if not line.endswith(b"\n"):
            raise self._lost()
        try:
            event: Event = json.loads(line, object_hook=Event)
            kind = event["type"]
        except (ValueError, KeyError, TypeError) as error:
            raise DaemonError(f"{self.path} does not speak mien's protocol; name the daemon's socket") from error
        if kind == "hello" and event.protocol.major != PROTOCOL_MAJOR:
            raise DaemonError(f"the daemon speaks protocol {event.protocol.major}; use the client of its release")
        if kind == "error":
            raise DaemonError(f"the daemon refused us: {event.reason}")
        return event

    def _lost(self) -> DaemonError:
        return DaemonError(f"the daemon at {self.path} died or fell silent; see its log, and subscribe again")
