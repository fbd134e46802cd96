"""The handle of a hardware back end."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """Collects once. A back end with one set of buffers calls `result` itself before it reuses them."""

    def __init__(self, collect: Callable[[], T]) -> None:
        self._collect = collect
        self._collected: list[T] = []

    def result(self) -> T:
        if not self._collected:
            self._collected.append(self._collect())
        return self._collected[0]
