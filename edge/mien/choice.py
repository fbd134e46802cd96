"""Choosing among back ends."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from mien.errors import MienError

T = TypeVar("T")


def choose(kind: str, name: str, openers: Mapping[str, Callable[[], T]], passed_over: list[str] | None = None) -> T:
    """Open the named back end, or for `auto` the first that works, adding why others did not to `passed_over`."""
    if name != "auto" and name not in openers:
        raise MienError(f"there is no {kind} called {name!r}; use auto, {', '.join(openers)}")
    reasons = []
    for candidate in openers if name == "auto" else [name]:
        try:
            opened = openers[candidate]()
        except Exception as error:  # vendors' libraries fail in every way, from their import on
            cause = error if isinstance(error, MienError) else f"{error}; `mien doctor` lists what it needs"
            reasons.append(f"the {candidate} {kind} is unusable: {cause}")
        else:
            if passed_over is not None:
                passed_over += reasons
            return opened
    raise MienError(". ".join(reasons))
