"""Starting Python modules as child processes."""

import sys


def module_command(name: str, *arguments: str) -> list[str]:
    """`python -m`, except that a file in the working directory cannot stand in for a library."""
    run = f"import runpy; runpy.run_module({name!r}, run_name='__main__', alter_sys=True)"
    return [sys.executable, "-c", f"import sys; sys.path[:] = filter(None, sys.path); {run}", *arguments]
