"""Optical-flow engines. A vendor's library is imported only when its engine is chosen."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from mien.backends import choose
from mien.flow.atlas import AtlasFlow
from mien.flow.contract import FlowEngine
from mien.flow.cpu import CpuFlow
from mien.flow.self_test import SIZE, prove


def _nvof() -> FlowEngine:
    from mien.flow.nvof import NvofSession

    return AtlasFlow("nvof", NvofSession, SIZE)


def _vpi() -> FlowEngine:
    from mien.flow.vpi import VpiSession

    return AtlasFlow("vpi", VpiSession, SIZE)


def _tvl1() -> FlowEngine:
    from mien.flow.tvl1 import Tvl1Flow

    return Tvl1Flow()


# The best comes first. Where both reach the same hardware, NVOF does it without VPI's conversions.
ENGINES: dict[str, Callable[[], FlowEngine]] = {"nvof": _nvof, "vpi": _vpi, "cpu": CpuFlow, "tvl1": _tvl1}


def open_flow(name: str = "auto", passed_over: list[str] | None = None) -> FlowEngine:
    """Return an engine that has passed its self-test."""
    return choose("flow engine", name, {key: partial(_proven, make) for key, make in ENGINES.items()}, passed_over)


def _proven(make: Callable[[], FlowEngine]) -> FlowEngine:
    engine = make()
    with ExitStack() as on_failure:
        on_failure.callback(engine.close)
        prove(engine)
        on_failure.pop_all()
    return engine
