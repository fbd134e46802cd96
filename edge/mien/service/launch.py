"""Running a daemon as a child, for the demo, the soak and the benchmarks."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from mien.children import last_words, memory_log, module_command
from mien.errors import MienError
from mien.events.client import RETRY_S, DaemonError, Event, subscribe

START_S, EXIT_S = 60.0, 10.0


@contextmanager
def launched(socket_path: Path, *arguments: str, frames: bool = False) -> Iterator[tuple[int, Iterator[Event]]]:
    """Run `mien run`, and yield its process id and its events.

    If the daemon fails, reading its events raises the cause.
    """
    command = module_command("mien", "run", f"--socket={socket_path}", *arguments)
    with memory_log() as log, subprocess.Popen(command, stderr=log) as daemon:

        def events() -> Iterator[Event]:
            try:
                yield from events_of(daemon, socket_path, frames=frames)
            except DaemonError:
                _raise_failure(daemon, log)
                raise
            _raise_failure(daemon, log)

        try:
            yield daemon.pid, events()
        finally:
            daemon.terminate()


def events_of(daemon: subprocess.Popen[Any], socket_path: Path, **watch: Any) -> Iterator[Event]:
    """Yield what a daemon that has just been started sends.

    The wait for its socket ends as soon as its process does.
    """
    deadline_s = time.monotonic() + START_S
    while True:
        events = iter(subscribe(socket_path, wait_s=0, raw=True, **watch))
        try:
            hello = next(events)
            break
        except DaemonError:
            if daemon.poll() is not None or time.monotonic() > deadline_s:
                raise
            time.sleep(RETRY_S)
    yield hello
    yield from events


def _raise_failure(daemon: subprocess.Popen[Any], log: TextIO) -> None:
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(EXIT_S)
    if status := daemon.returncode:
        log.seek(0)
        ending = f"signal {-status} ended it" if status < 0 else f"it exited with {status}"
        raise MienError(f"the daemon failed: {last_words(status, log.read()) or f'{ending}; run `mien doctor`'}")
