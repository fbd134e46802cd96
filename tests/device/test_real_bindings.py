"""The simulators, and mien's own references, against descriptions of the real TensorRT and pycuda bindings.

All of mien's device code runs on the simulators, which have nothing but what is checked here.
"""

import ast
import enum
import importlib
import inspect
import json
import os
import re
from pathlib import Path

import pytest

from support import ROOT

BINDINGS = ["tensorrt-10.3.0", "tensorrt-10.16.1.11", "tensorrt-11.4.0.106", "pycuda"]


@pytest.fixture(params=BINDINGS)
def binding(request, simulate, monkeypatch):
    """The simulated module, posing as that version, and the description of the real one."""
    if not os.environ.get("MIEN_TEST_BINDINGS"):
        pytest.skip("MIEN_TEST_BINDINGS does not name a folder that .ci/bindings wrote")
    real = json.loads(Path(os.environ["MIEN_TEST_BINDINGS"], f"{request.param}.json").read_text())
    simulate()
    monkeypatch.setenv("SIM_TENSORRT", real["version"] or "")
    return importlib.import_module("pycuda.driver" if request.param == "pycuda" else "tensorrt"), real


def overloads(name, doc):
    """(names, how many are required) of each signature in a pybind11 or Boost.Python docstring."""
    for text in re.findall(rf"^(?:\d+\. )?{name}\((.*)\) -> ", doc, re.MULTILINE):
        if boost := re.findall(r"\(\w+\)(\w+)", text):
            yield boost, len(re.findall(r"\(\w+\)", text.partition("[")[0]))
        else:
            parts = re.findall(r"(?:^|, )(\w+): ((?:(?!, \w+: ).)*)", text)
            yield [part[0] for part in parts], sum(" = " not in part[1] for part in parts)


def fits(function, name, doc):
    """Whether every call that the simulator accepts is one that a real signature accepts."""
    ours = list(inspect.signature(function).parameters.values())
    required = sum(parameter.default is parameter.empty for parameter in ours)
    return any(
        needed <= required
        and len(ours) <= len(names)
        and all(p.name in (real, "self") or p.kind == p.POSITIONAL_ONLY for p, real in zip(ours, names, strict=False))
        for names, needed in overloads(name, doc)
    )


def differences(ours, real, path):
    if isinstance(ours, enum.EnumMeta):
        members = ours.__members__
    else:
        inherited = [base for base in getattr(ours, "__mro__", [ours]) if base is ours or base.__name__[0] == "_"]
        names = {name for base in inherited for name in vars(base)}
        members = {
            name: getattr(ours, name) for name in names if name[0] != "_" or name in ("__init__", "__call__", "__int__")
        }
    for name, member in members.items():
        theirs = real.get("members", {}).get(name)
        if theirs is None:
            yield f"{path}.{name} does not exist"
        elif isinstance(member, type):
            yield from differences(member, theirs, f"{path}.{name}")
        elif inspect.isfunction(member):
            if not fits(member, name, theirs.get("doc", "")):
                yield f"{path}.{name} has another signature"
        elif "value" not in theirs or (isinstance(member, int) and member != theirs["value"]):
            yield f"{path}.{name} is {theirs}"


def test_the_simulator_has_only_real_names_values_and_signatures(binding):
    module, real = binding
    assert list(differences(module, real, module.__name__)) == []


def test_the_comparison_notices_a_wrong_name_value_and_signature(binding, monkeypatch):
    module, real = binding
    owner, method, flags = (
        (module.Builder, "create_network", module.TensorIOMode)
        if real["version"]
        else (module.Stream, "synchronize", module.event_flags)
    )
    monkeypatch.setattr(owner, "invented", lambda self: None, raising=False)
    monkeypatch.setattr(owner, method, lambda self, misspelt=0: None)
    monkeypatch.setattr(module, flags.__name__, enum.IntEnum("Wrong", {next(iter(flags)).name: 99}))
    assert len(list(differences(module, real, ""))) == 3


def test_every_name_that_mien_takes_from_the_module_is_real(binding):
    module, real = binding
    alias, used = module.__name__.rpartition(".")[2], set()
    for source in [*ROOT.glob("edge/**/*.py"), *ROOT.glob("export/**/*.py")]:
        nodes = ast.walk(ast.parse(source.read_text()))
        used |= {
            text
            for n in nodes
            if isinstance(n, ast.Attribute) and re.fullmatch(rf"{alias}(\.[A-Za-z]\w*)+", text := ast.unparse(n))
        }
    assert len(used) > 10
    for name in used:
        found = real
        for part in name.split(".")[1:]:
            assert part in found["members"], name
            found = found["members"][part]
