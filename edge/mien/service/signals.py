"""Stopping on SIGTERM or Ctrl-C, but never halfway through a frame or the clean-up."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class StopSignal:
    """A stop signal raises KeyboardInterrupt in the main thread, once."""

    def __init__(self) -> None:
        self._received = self._held = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._receive)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._held = True
        yield
        self._held = False
        if self._received:
            self._receive()

    def ignore(self) -> None:
        self._held = True

    def _receive(self, *_: object) -> None:
        self._received = True
        if not self._held:
            self._held = True
            raise KeyboardInterrupt
