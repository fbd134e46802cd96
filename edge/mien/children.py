"""Starting Python modules as child processes."""

import subprocess
import sys

from mien.errors import MienError


def module_command(name: str, *arguments: str) -> list[str]:
    """`python -m`, except that a file in the working directory cannot stand in for a library."""
    run = f"import runpy; runpy.run_module({name!r}, run_name='__main__', alter_sys=True)"
    return [sys.executable, "-c", f"import sys; sys.path[:] = filter(None, sys.path); {run}", *arguments]


def run_prepare(*arguments: str) -> None:
    """Run `mien prepare` as a child, which keeps the converter's and the builder's memory out of this process."""
    child = subprocess.run(
        module_command("mien", "prepare", *arguments), capture_output=True, text=True, errors="replace"
    )
    if child.returncode:
        raise MienError(last_words(child) or "`mien prepare` crashed or ran out of memory; run it by itself to see")


def last_words(child: subprocess.CompletedProcess[str]) -> str | None:
    """The error with which a child of ours exited, unless a signal ended it."""
    lines = child.stderr.splitlines()
    ours = [line.removeprefix("mien: ") for line in lines if line.startswith("mien: ")]
    return (ours or lines)[-1] if lines and child.returncode > 0 else None
