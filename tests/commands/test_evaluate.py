import json

import cv2
import pytest

from mien import MienError
from mien.model.labels import LABELS
from mien_training.datasets.table import Row, read_table
from support import RESTING, SMILING, refusal, run_mien, scene, write_video

CLEAN = "path,label,subject,neutral\nfaces/é 1.png,happiness,s1,faces/0.png\nfaces/0.png,neutral,s1,\n"


def test_scores_stills_and_clips_and_counts_unread_rows_as_wrong(tmp_path, clip):
    for name, image in {"rest": clip[RESTING], "smile": clip[SMILING], "wall": scene()}.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    write_video(tmp_path / "surprise.mp4", clip[116:150])
    rows = ["smile.png,happiness,a,rest.png", "rest.png,neutral,a,", "surprise.mp4,surprise,a,rest.png"]
    rows += ["smile.png,anger,a,", "wall.png,neutral,a,", "gone.png,fear,a,"]
    (tmp_path / "set.csv").write_text("\n".join(["path,label,subject,neutral", *rows]))
    scores = json.loads(run_mien("evaluate", tmp_path / "set.csv", "--json").stdout)
    assert (scores["n"], scores["accuracy"]) == (6, 0.5)
    assert (scores["confusion"]["anger"]["happiness"], scores["confusion"]["fear"]["unread"]) == (1, 1)
    faceless, missing = scores["problems"]
    assert "wall.png shows no face" in faceless and "gone.png" in missing
    assert run_mien("evaluate", tmp_path / "set.csv").stdout.startswith("50.0% of 6")


def test_a_table_whose_files_are_all_missing_is_an_error_not_a_zero(tmp_path):
    (tmp_path / "set.csv").write_text(CLEAN, "utf-8")
    assert "relative to the CSV" in refusal("evaluate", tmp_path / "set.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Our faces, 2026\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("/", "\\"),
        CLEAN.replace("happiness", "Happy").replace("path,label", "Path,LABEL"),
    ],
    ids=["clean", "Windows", "semicolons", "tabs", "spaces", "title", "backslashes", "spelling"],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "set.csv").write_bytes(text.encode())
    rest, smile = tmp_path / "faces/0.png", tmp_path / "faces/é 1.png"
    expected = [Row(smile, "happiness", "s1", rest), Row(rest, "neutral", "s1", None)]
    assert read_table(tmp_path / "set.csv", LABELS) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"path,label\n", "no rows"),
        (b"path,label\n\na.png,bored\n", "line 3: the label 'bored'"),
        (b"path,label\n,fear\n", "line 2: the path is empty"),
        (b"path,label\na,b.png,fear\n", "line 2: more cells"),
        (b"path,label,label\n", "two columns named label"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, content, cause):
    (tmp_path / "set.csv").write_bytes(content)
    with pytest.raises(MienError, match=cause):
        read_table(tmp_path / "set.csv", LABELS)
