"""The handle of a hardware back end."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """Collects once. A back end with one set of buffers calls `settle` before it reuses them."""

    def __init__(self, collect: Callable[[], T]) -> None:
        self._collect = collect
        self._collected: list[T] = []
        self._tried = False

    def settle(self) -> None:
        """Work whose collection has already failed must not fail the next batch too."""
        if not self._tried:
            self.result()

    def result(self) -> T:
        self._tried = True
        if not self._collected:
            self._collected.append(self._collect())
        return self._collected[0]
