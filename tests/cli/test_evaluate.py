import json

import cv2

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
