import re
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, SMILING, blocks, until, write_video

EXAMPLES = ROOT / "examples"


def test_each_example_against_a_real_daemon(daemon, spawn, tmp_path, clip):
    if not (shutil.which("socat") and shutil.which("jq") and Path("/usr/include/nlohmann").exists()):
        pytest.skip("this needs socat, jq and nlohmann-json3-dev")
    subprocess.run(
        ["c++", "-std=c++17", "-Wall", "-Werror", EXAMPLES / "subscriber.cpp", "-o", tmp_path / "cpp"], check=True
    )
    # A smile that is too brief for the greeter, and then a long one.
    frames = clip[:30:3] + [clip[SMILING]] * 6 + clip[:30:3] + [clip[SMILING]] * 20
    _, events = daemon(write_video(tmp_path / "smiles.mp4", frames, fps=10))
    next(events)
    commands = [[sys.executable, EXAMPLES / name] for name in ("greeter.py", "gaze.py")]
    commands += [[tmp_path / "cpp"], [EXAMPLES / "smiles.sh"], [sys.executable, "-c", *blocks("README.md", "python")]]
    greeter, *others = [spawn(*command) for command in commands]
    until(events, "expression", previous="happiness")
    assert not select.select([greeter.stdout], [], [], 0)[0]
    greeting, gaze, cpp, shell, readme = (process.stdout.read() for process in (greeter, *others))
    assert [process.wait(10) for process in (greeter, *others)] == [0] * 5
    assert greeting == "Hello, face 1!\n"
    assert len(re.findall(r"^pan [+-]\d\.\d tilt [+-]\d\.\d$", gaze, re.MULTILINE)) > 15
    assert len(re.findall(r"face 1: happiness, \d+ ms ago", cpp)) == 2
    assert (shell, readme) == ("face 1 smiles\n" * 2, "face 1 is smiling at cam0\n" * 2)
