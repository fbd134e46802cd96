import json
import os
import subprocess
import sys

import msgspec
import pytest

from mien.clip import CLIP
from mien.events import protocol
from support import STORY, blocks, write_video

TYPES = {kind.__struct_config__.tag: kind for kind in protocol.Message.__subclasses__()} | {"watch": protocol.Watch}


@pytest.mark.parametrize("name", TYPES)
def test_the_protocol_page_has_an_exact_example_of_each_message(name):
    (line,) = [line for line in blocks("docs/protocol.md", "json") if json.loads(line)["type"] == name]
    assert json.loads(msgspec.json.encode(msgspec.json.decode(line, type=TYPES[name]))) == json.loads(line)


def test_the_readmes_subscriber(daemon, socket_path, tmp_path, clip):
    _, events = daemon(write_video(tmp_path / "smile.mp4", clip[:75]))
    next(events)
    command = [sys.executable, "-c", *blocks("README.md", "python")]
    output = subprocess.check_output(command, env=os.environ | {"MIEN_SOCKET": str(socket_path)}, text=True)
    assert output == "face 1 is smiling at cam0\n"


def test_the_recognizer_example():
    output = subprocess.check_output([sys.executable, "-c", *blocks("docs/python.md", "python"), CLIP], text=True)
    assert output.splitlines() == [f"1 {label}" for label in STORY]
