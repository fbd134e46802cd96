"""Bad input gets one line with the cause and the remedy, and a non-zero exit."""

import os

import cv2
import numpy as np
import pytest

from mien.clip import CLIP
from support import refusal


@pytest.fixture(params=["run", "analyze"])
def command(request, socket_path):
    yield [request.param, "--socket", socket_path] if request.param == "run" else [request.param]
    assert not socket_path.exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "No such file"),
        ("empty.mp4", b"", "is empty"),
        ("junk.mp4", b"junk" * 999, "cannot decode"),
        ("cut.mp4", CLIP.read_bytes()[:2000], "cannot decode"),
        ("notes.txt", b"some words\n" * 999, "cannot decode"),
        ("junk.png", b"\x89PNG\r\n\x1a\n" + b"junk" * 99, "cannot decode"),
        ("cut.png", cv2.imencode(".png", np.eye(300, dtype=np.uint8))[1].tobytes()[:-300], "cannot decode"),
        ("junk.jpg", b"\xff\xd8\xff" + b"junk" * 99, "cannot decode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files(command, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    line = refusal(*command, tmp_path / name)
    assert name in line and cause in line


def test_an_empty_folder_and_a_pipe(command, tmp_path):
    assert "holds no images" in refusal(*command, tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(*command, tmp_path / "pipe")


def test_a_damaged_bundle(command, bundle):
    (bundle / "flow.int8-cpu.onnx").write_bytes(b"rot")
    assert "flow.int8-cpu.onnx does not match" in refusal(*command, CLIP, "--model", bundle)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("987", "no camera at /dev/video987"), ("/dev/null", "not a camera"), ("ftp://me:secret@localhost/", "ftp://")],
)
def test_bad_cameras(socket_path, source, cause):
    line = refusal("run", source, "--socket", socket_path)
    assert cause in line and "secret" not in line


def test_too_many_cameras_and_too_large_a_frame(socket_path, tmp_path):
    assert "at most 16" in refusal("run", *[CLIP] * 17, "--socket", socket_path)
    cv2.imwrite(str(tmp_path / "vast.png"), np.zeros((4100, 4100), np.uint8))
    assert "at most 4096x4096" in refusal("run", tmp_path / "vast.png", "--socket", socket_path)


def test_a_socket_path_that_is_too_long(tmp_path):
    assert "too long" in refusal("run", CLIP, "--socket", tmp_path / ("x" * 120))


@pytest.mark.parametrize("name", ["watch", "status"])
def test_no_daemon(name, socket_path):
    assert "start `mien run`" in refusal(name, "--socket", socket_path)
