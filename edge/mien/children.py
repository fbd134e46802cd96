"""Starting Python modules as child processes."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TextIO

from mien.errors import OS_REMEDY, MienError
from mien.memory import anonymous_file

PREPARE_S = 3600.0
# A thread calls this every second that it waits for a `Preparation`, so that a watchdog can tell the wait from a hang.
while_preparing: ContextVar[Callable[[], None]] = ContextVar("while_preparing", default=lambda: None)


def module_command(name: str, *arguments: str) -> list[str]:
    """Return a command like `python -m`, under which a file in the working directory cannot stand in for a library."""
    run = f"import runpy; runpy.run_module({name!r}, run_name='__main__', alter_sys=True)"
    return [sys.executable, "-c", f"import sys; sys.path[:] = filter(None, sys.path); {run}", *arguments]


def memory_log() -> TextIO:
    """Return an in-memory file for a child's errors, since a pipe or a disk could fill."""
    return os.fdopen(anonymous_file("mien-log"), errors="replace")


class Preparation:
    """This runs a module that converts models or builds engines, in a child so that its memory stays out of ours."""

    def __init__(self, module: str, *arguments: str) -> None:
        self._log = memory_log()
        self._child = subprocess.Popen(
            module_command(module, *arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},  # It would otherwise spin a thread on each core.
        )
        self._deadline_s = time.monotonic() + PREPARE_S

    def finished(self, wait_s: float = 0.0) -> bool:
        """Return whether the child has succeeded, after waiting up to `wait_s`. Raise its error if it has failed."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(wait_s)
        if (status := self._child.returncode) is None and time.monotonic() > self._deadline_s:
            raise MienError("preparing the models has taken an hour; run `mien prepare` by itself to see why")
        if status:
            self._log.seek(0)
            words = last_words(status, self._log.read())
            raise MienError(words or "preparing the models crashed or ran out of memory; run `mien prepare` to see why")
        return status == 0

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._log.close()


@contextmanager
def reporting_to_parent() -> Iterator[None]:
    """In a child, turn an error that the user can fix into the exit that `last_words` reads."""
    try:
        yield
    except MienError as error:
        sys.exit(f"mien: {' '.join(str(error).splitlines())}")
    except OSError as error:
        sys.exit(f"mien: {error}; {OS_REMEDY}")


def last_words(status: int, stderr: str) -> str | None:
    """Return the error with which a child of ours exited, or None if a signal ended it or it printed nothing."""
    stderr = re.sub(r"Exception ignored.*\nTraceback.*\n(?: .*\n)*.*\n?", "", stderr)  # The clean-up prints these.
    lines = stderr.rpartition("Traceback (most recent call last):")[2].splitlines()  # A crash outranks earlier logs.
    ours = [line.removeprefix("mien: ") for line in lines if line.startswith("mien: ")]
    return (ours or lines)[-1] if lines and status > 0 else None
