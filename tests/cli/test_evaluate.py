import json

import cv2
import pytest

from support import RESTING, SMILING, refusal, run_mien, scene, write_video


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
    (tmp_path / "set.csv").write_text("path,label\nfaces/0.png,neutral\n")
    assert "paths are relative to it" in refusal("evaluate", tmp_path / "set.csv")


def test_a_label_that_the_model_lacks_is_refused_with_its_place(tmp_path):
    (tmp_path / "set.csv").write_text("path,label\n\na.png,bored\n")
    assert "line 3: the label 'bored'" in refusal("evaluate", tmp_path / "set.csv")


def test_live_scores_real_clips_cold_and_warm_and_by_group(tmp_path, data):
    clips = data / "cremad-sample/VideoFlash"
    rows = [
        f"{clips}/1004_DFA_HAP_XX.mp4,happiness,{clips}/1004_IEO_NEU_XX.mp4,lab",
        f"{clips}/1004_DFA_NEU_XX.mp4,neutral,{clips}/1004_IEO_NEU_XX.mp4,lab",
        f"{clips}/1009_DFA_HAP_XX.mp4,happiness,,ward",
        "gone.mp4,fear,,ward",
    ]
    (tmp_path / "set.csv").write_text("\n".join(["path,label,neutral,site", *rows]))
    run = run_mien("evaluate", tmp_path / "set.csv", "--live", "--json", "--threads", 1)
    assert run.returncode == 0, run.stderr
    scores = json.loads(run.stdout)
    cold, warm, (missing,) = scores["cold"], scores["warm"], scores["problems"]
    assert cold["counts"] == {"neutral": 1, "fear": 1, "happiness": 2} and warm["n"] == 2
    assert cold["recall"]["fear"] == 0 and "gone.mp4" in missing
    assert cold["recall"]["happiness"] > 0 and 0 <= cold["delay_s"] < 3
    sites = cold["groups"]["site"]
    assert {site: part["n"] for site, part in sites.items()} == {"lab": 2, "ward": 2}
    assert (sites["lab"]["accuracy"] + sites["ward"]["accuracy"]) / 2 == cold["accuracy"]
    assert sites["lab"]["false_events_per_hour"] >= 0 and sites["ward"]["false_events_per_hour"] is None


def test_live_prints_a_table(tmp_path, clip):
    write_video(tmp_path / "rest.mp4", clip[:30:3], fps=10)
    write_video(tmp_path / "smile.mp4", clip[30:75:3], fps=10)
    (tmp_path / "set.csv").write_text("path,label,neutral,site\nsmile.mp4,happiness,rest.mp4,lab\n")
    lines = run_mien("evaluate", tmp_path / "set.csv", "--live", "--threads", 1).stdout.splitlines()
    assert "100.0% of 1 right, warm: the bundle default, live." in lines
    assert lines[-1].split()[:5] == ["site:", "lab", "1", "100.0%", "100%"]


def test_live_refuses_stills(tmp_path, clip):
    cv2.imwrite(str(tmp_path / "smile.png"), clip[SMILING])
    (tmp_path / "set.csv").write_text("path,label\nsmile.png,happiness\n")
    assert "smile.png is a still; --live takes videos" in refusal("evaluate", tmp_path / "set.csv", "--live")


@pytest.mark.parametrize("option", ["--recipe=default", "--from=default", "--report=page"])
def test_live_refuses_what_it_cannot_do(tmp_path, option):
    assert "--live scores a finished bundle" in refusal("evaluate", tmp_path, "--live", option, cwd=tmp_path)
