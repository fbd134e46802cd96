import json
import os

import cv2
import pytest

from mien.clip import CLIP
from support import RESTING, SMILING, STORY, analyze, of_type, run_mien, scene, until, write_video


def save(path, image):
    cv2.imwrite(str(path), image)
    return path


def test_every_frame_of_a_video_repeatably_on_media_time(clip):
    messages = analyze(CLIP)
    assert messages == analyze(CLIP)
    frames = of_type(messages, "frame")
    assert [frame["t_us"] for frame in frames] == pytest.approx([index / 30 * 1e6 for index in range(len(clip))], abs=1)
    assert [message["label"] for message in of_type(messages, "expression")] == STORY
    changes = [message for message in messages if message["type"] not in ("frame", "vote")]
    assert [change["seq"] for change in changes] == list(range(1, len(changes) + 1))
    assert [change["type"] for change in changes[-2:]] == ["face_lost", "camera"]
    (vote,) = of_type(messages, "vote")
    assert (vote["label"], next(iter(vote["votes"])), sum(vote["votes"].values())) == (
        "neutral",
        "neutral",
        len(clip) - 3,
    )


def test_a_folder_plays_in_numeric_order(tmp_path, clip):
    for number, frame in enumerate(clip[20:70], 1):
        save(tmp_path / f"{number}.JPG", frame)
    (tmp_path / "._1.JPG").write_text("what macOS leaves behind")
    assert [message["label"] for message in of_type(analyze(tmp_path), "expression")] == ["neutral", "happiness"]


def test_stills_with_and_without_a_face(tmp_path, clip):
    paths = [save(tmp_path / "sourire é.png", clip[SMILING]), save(tmp_path / "wall.png", scene())]
    smile, wall = analyze(*paths)
    assert (smile["camera"], smile["faces"][0]["label"], wall["faces"]) == (str(paths[0]), "happiness", [])
    (referred,) = analyze(paths[0], "--neutral", save(tmp_path / "rest.png", clip[RESTING]))
    assert referred["faces"][0]["label"] == "happiness"
    assert referred["faces"][0]["scores"] != smile["faces"][0]["scores"]


def test_a_bad_input_does_not_stop_the_others(tmp_path, clip):
    run = run_mien("analyze", tmp_path / "gone.mp4", save(tmp_path / "smile.png", clip[SMILING]))
    assert run.returncode == 1
    assert "gone.mp4" in run.stderr
    assert json.loads(run.stdout)["faces"][0]["label"] == "happiness"


@pytest.mark.parametrize("name", [b"caf\xe9.MP4", b"take %d: two.mp4", b"no extension"])
def test_any_file_name_plays(tmp_path, clip, daemon, name):
    path = write_video(tmp_path / "plain.mp4", clip[:6]).rename(tmp_path / os.fsdecode(name))
    assert len(of_type(analyze(path), "frame")) == 6
    until(daemon(path, "--loop")[1], "face_found")
