"""The handle of a hardware back end."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """This handle collects its result once. A back end with one set of buffers calls `settle` before it reuses them."""

    def __init__(self, collect: Callable[[], T]) -> None:
        self._collect = collect
        self._collected: list[T] = []
        self._tried = False

    def settle(self) -> None:
        """Collect the result unless that has been tried, so that a failure does not fail the next batch too."""
        if not self._tried:
            self.result()

    def result(self) -> T:
        self._tried = True
        if not self._collected:
            self._collected.append(self._collect())
        return self._collected[0]
