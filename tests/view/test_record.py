import csv

import cv2

from support import MIEN, RESTING, SMILING, SURPRISED, refusal, run_mien, scene, train, until

ACTS = {"neutral": RESTING, "happiness": SMILING, "gasp": SURPRISED}


def test_two_sittings_make_a_dataset_that_trains(daemon, spawn, tmp_path, clip):
    camera, out = tmp_path / "camera.bmp", tmp_path / "my dataset"

    def sit(*arguments):
        """Does as the prompts say."""
        process = spawn(*MIEN, "record", "--out", out, "--seconds=0.4", "--label=Happiness", "--label=gasp", *arguments)
        for line in process.stdout:
            if (label := line.partition(":")[0]) in ACTS:
                act(label)
        assert process.wait() == 0

    def act(label):
        cv2.imwrite(str(tmp_path / "next.bmp"), clip[ACTS[label]])
        (tmp_path / "next.bmp").replace(camera)

    act("neutral")
    sit(camera, "--subject=Zoë")
    _, events = daemon(camera, "--loop")
    until(events, "face_found")
    sit()
    rows = list(csv.DictReader((out / "dataset.csv").read_text("utf-8").splitlines()))
    assert {(row["subject"], row["label"]) for row in rows} == {
        (s, label) for s in ("Zoë", "person-1") for label in ACTS
    }
    assert all((cv2.imread(str(out / row["path"])) == clip[ACTS[row["label"]]]).all() for row in rows[5::6])
    assert all(row["neutral"].startswith(f"{row['subject']}/sitting-1/neutral") for row in rows)
    assert train(out, tmp_path / "trained", base="default").labels[-1] == "gasp"


def test_refusals_store_nothing(tmp_path, socket_path):
    cv2.imwrite(str(tmp_path / "wall.png"), scene())
    command = ["record", tmp_path / "wall.png", "--out", tmp_path / "out", "--socket", socket_path, "--seconds=0.1"]
    assert "cannot be a subject" in refusal(*command, "--subject==cmd()")
    assert "cannot be a label" in refusal(*command, "--label=../up")
    assert "no face was seen" in run_mien(*command).stderr
    assert not list((tmp_path / "out").iterdir())
