"""Optical-flow engines. A vendor's library is imported only when its engine is chosen."""

from mien.errors import MienError
from mien.flow.contract import FlowEngine


def open_flow(name: str = "auto") -> FlowEngine:
    if name not in ("auto", "cpu"):
        raise MienError(f"the flow engine {name!r} is not available in this release; use auto or cpu")
    from mien.flow.cpu import CpuFlow

    return CpuFlow()
