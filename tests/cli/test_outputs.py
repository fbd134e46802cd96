"""No command costs the user a file: an output is whole or absent, and it never replaces an input."""

import json
import os
import resource
import shutil
import signal
import stat
import subprocess

import cv2
import pytest

from mien.capture import recordings
from mien.clip import CLIP
from support import MIEN, SMILING, analyze, refusal, run_mien, write_video

OUTPUTS = ["--annotate=drawn.mp4", "--plot=plot.png"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, clip):
    """The working folder has two videos, a still, a folder of frames, and the outputs of an earlier run."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for name in ("still.png", "frames/1.png", "frames/2.png"):
        cv2.imwrite(name, clip[SMILING])
    write_video("a.mp4", clip[:9])
    write_video("b.mp4", clip[50:56])
    for name in ("drawn.mp4", "plot.png"):
        (tmp_path / name).write_text("an earlier output")
    return tmp_path


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refused_before_any_work(home, *arguments):
    before, run = tree(home), run_mien("analyze", *arguments)
    assert tree(home) == before
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (1, "", 1)
    return run.stderr


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("--annotate a.mp4 b.mp4", "a.mp4"),
        ("a.flv --annotate .", "a.mp4"),
        ("a.mp4 --annotate new.mp4 --plot plot.png", "plot.png"),
        ("a.mp4 --plot dangling.png", "dangling.png"),
    ],
)
def test_an_existing_file_is_kept(home, arguments, name):
    shutil.copy("b.mp4", "a.flv")
    (home / "dangling.png").symlink_to("nowhere.png")
    line = refused_before_any_work(home, *arguments.split())
    assert f"{name} already exists" in line and "--overwrite" in line


def test_overwrite_replaces_outputs_and_keeps_their_permissions(home):
    (home / "drawn.mp4").chmod(0o600)
    names = set(tree(home))
    analyze("a.mp4", *OUTPUTS, "--overwrite")
    assert len(list(recordings.frames(home / "drawn.mp4"))) == 9 and cv2.imread("plot.png") is not None
    assert stat.S_IMODE((home / "drawn.mp4").stat().st_mode) == 0o600 and set(tree(home)) == names


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("frames --plot frames/1.png", "overwrite the input frames/1.png"),
        ("frames --plot frames/3.png", "become a frame of the input frames"),
        ("frames --plot linked.png", "overwrite the input frames/"),
        ("frames --plot hard.png", "overwrite the input frames/2.png"),
        ("frames --plot plot.png", "overwrite the input frames/9.png"),
        ("a.mp4 --annotate hard.mp4", "overwrite the input a.mp4"),
        ("frames/2.png --neutral still.png --annotate still.png", "overwrite the input still.png"),
        ("still.png --annotate new.png --plot frames/../new.png", "two outputs"),
        ("still.png --annotate out --plot out/still.png", "two outputs"),
        ("a.mp4 --annotate new.mp4 --plot new.mp4/plot.png", "two outputs"),
        ("a.mp4 --plot pipe.png", "not a regular file"),
        ("a.mp4 --plot b.mp4/plot.png", "b.mp4 is not a folder"),
    ],
)
def test_a_clash_is_refused_even_with_overwrite(home, arguments, cause):
    (home / "linked.png").symlink_to("frames/1.png")
    (home / "frames/9.png").symlink_to("../plot.png")
    os.link("frames/2.png", "hard.png")
    os.link("a.mp4", "hard.mp4")
    os.mkfifo("pipe.png")
    assert cause in refused_before_any_work(home, *arguments.split(), "--overwrite")


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("a.mp4", "--annotate=new.mp4"),
        ("a.mp4", "--annotate=new.mkv"),
        ("a.mp4", "--annotate=new.avi"),
        ("still.png", "--annotate=new.png"),
        ("a.mp4", "--plot=new.png"),
    ],
)
def test_a_disk_that_fills_near_the_end_leaves_no_output(home, source, output):
    before, new = tree(home), home / output.partition("=")[2]
    analyze(source, output)
    room = new.stat().st_size - 10
    new.unlink()
    run = subprocess.run(
        [*MIEN, "analyze", source, output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert tree(home) == before
    assert run.returncode == 1 and new.name in run.stderr and "space" in run.stderr


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "closed pipe"])
def test_an_interrupted_run_keeps_the_earlier_outputs(home, spawn, ending):
    before = tree(home)
    process = spawn(*MIEN, "analyze", CLIP, *OUTPUTS, "--overwrite", stderr=subprocess.PIPE, pipesize=4096)
    assert all(process.stdout.readline() for _ in range(20))
    if ending == "closed pipe":
        process.stdout.close()
    else:
        process.send_signal(signal.Signals[ending])
        process.stdout.read()
    assert process.wait() != 0 and "Traceback" not in process.stderr.read()
    assert tree(home) == before


def test_a_file_that_appears_during_the_run_is_kept(home, spawn):
    process = spawn(*MIEN, "analyze", CLIP, "--annotate=new.mp4", stderr=subprocess.PIPE, pipesize=4096)
    assert process.stdout.readline()
    (home / "new.mp4").write_text("another program's")
    assert "new.mp4" in process.communicate()[1] and process.returncode == 1
    assert (home / "new.mp4").read_text() == "another program's"


@pytest.mark.parametrize("source", ["mistyped.mp4", "cut.avi", "frames"])
def test_a_bad_input_keeps_the_earlier_outputs(home, clip, source):
    cut = write_video(home / "cut.avi", clip[:75:3])
    cut.write_bytes(cut.read_bytes()[:-1500])
    (home / "frames/2.png").write_text("junk")
    before, run = tree(home), run_mien("analyze", source, *OUTPUTS, "--overwrite")
    assert tree(home) == before
    assert run.returncode == 1 and all(f"{name} was not written" in run.stderr for name in ("drawn.mp4", "plot.png"))


def test_a_report_replaces_only_a_report(home):
    (home / "set.csv").write_text("path,label\nstill.png,happiness\n")
    command = ["evaluate", "set.csv", "--report=report"]
    assert [run_mien(*command).returncode for _ in range(2)] == [0, 0]
    (home / "report/branches.png").unlink()
    shutil.copytree("frames", "report/branches.png")
    assert "holds branches.png" in refusal(*command)
    shutil.rmtree("report/branches.png")
    (home / "report/scores.json").write_text(json.dumps({"another": "program's"}))
    assert "would be lost" in refusal(*command)


def test_export_never_replaces_the_bundle_that_holds_its_model(home, bundle):
    (home / "set.csv").write_text("path,label\nstill.png,happiness\n")
    manifest = json.loads((bundle / "manifest.json").read_text())
    (home / "mine.toml").write_text(
        f"labels = {json.dumps(manifest['labels'])}\n"
        '[branches.net]\nmodel = "bundle/appearance.fp32.onnx"\ncalibration = "set.csv"\n'
        'feature = { kind = "pixels", view = { size = 48, span = 1.85, centre = 0.3 } }\n'
    )
    before, run = tree(home), run_mien("export", "mine.toml", "--out=bundle")
    assert tree(home) == before
    assert run.returncode == 1 and "holds the input bundle/appearance.fp32.onnx" in run.stderr
