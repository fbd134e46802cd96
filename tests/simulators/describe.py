"""Prints a compiled module's names, constants and signatures as JSON: `describe.py MODULE`. It calls nothing."""

import importlib
import json
import sys


def describe(thing, depth=0):
    if isinstance(thing, type) and depth < 3:
        names = [name for name in dir(thing) if name in ("__init__", "__call__", "__int__") or name[0] != "_"]
        return {"members": {name: describe(getattr(thing, name), depth + 1) for name in names}}
    if callable(thing):
        return {"doc": thing.__doc__ or ""}
    return {"value": int(thing) if isinstance(thing, int) or hasattr(type(thing), "__members__") else None}


module = importlib.import_module(sys.argv[1])
members = {name: describe(getattr(module, name)) for name in dir(module) if name[0] != "_"}
json.dump({"version": getattr(module, "__version__", None), "members": members}, sys.stdout)
