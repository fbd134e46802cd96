import shutil
import subprocess

import pytest

from mien.model.bundle import open_bundle
from mien_export import bundle, cnn
from mien_training import recipe
from mien_training.datasets import ferplus, london
from support import refusal, run_mien

pytest.importorskip("torch")

SMALL = {
    "pairs_per_person = 240": "pairs_per_person = 40",
    "epochs = 50": "epochs = 1",
    "{ epochs = 7,": '{ epochs = 1, size = 48, weights = "WEIGHTS",',
    "epochs = 20": "epochs = 10, batch = 16",
}


@pytest.fixture(scope="module")
def datasets(data, tmp_path_factory):
    """The real layouts, cut down to a few people and images."""
    root = tmp_path_factory.mktemp("datasets")
    for name in ("ferplus", "ict-facekit"):
        subprocess.run(["tar", "xf", data / f"{name}.tar.xz", "-C", root], check=True)
    for folder, kept in (("FER2013Train", 1200), ("FER2013Valid", 200)):
        labels = root / "ferplus" / folder / "label.csv"
        labels.write_text("".join(labels.read_text().splitlines(keepends=True)[:kept]))
    for folder in (london.RESTING, london.SMILING):
        (root / "london" / folder).mkdir(parents=True)
        for path in sorted((data / "london" / folder).iterdir())[:10]:
            shutil.copy(path, root / "london" / folder)
    return [root / name for name in ("ferplus", "ict-facekit", "london")]


def test_from_the_upstream_datasets_to_a_bundle(datasets, tmp_path, monkeypatch, random_weights):
    text = (recipe.BUILT_IN / "default.toml").read_text()
    for full, small in SMALL.items():
        assert full in text
        text = text.replace(full, small)
    (tmp_path / "small.toml").write_text(text.replace("WEIGHTS", str(random_weights("resnet18"))))
    arguments = [*datasets, "--recipe", tmp_path / "small.toml", "--out", tmp_path / "trained"]
    run = run_mien("train", *arguments)
    assert run.returncode == 0, run.stderr
    monkeypatch.setattr(cnn, "TOLERANCE", 0.05)  # one of these 80 validation pairs is already 1.6 points
    bundle.export(tmp_path / "trained", tmp_path / "bundle")
    provenance = open_bundle(tmp_path / "bundle").manifest.provenance
    teacher, data = provenance["data"]["appearance"]
    assert "ImageNet" in teacher and "never cleared" in data
    accuracy = provenance["validation_accuracy"]
    assert min(accuracy["flow"], accuracy["displacement"]) > 0.45, "always answering neutral scores 0.3"


def test_splits_share_no_person_or_image(datasets, data):
    people = [
        {person.resting for person in london.people(data / "london", split)}
        for split in ("train", "validation", "test")
    ]
    assert [len(group) for group in people] == [60, 21, 21]
    assert len(set.union(*people)) == 102
    rows = ferplus.training_rows(datasets[0])
    train, validation = ({row.path for row in rows if row.part == part} for part in ("train", "validation"))
    assert not train & validation
    assert any(path.parent.name == "FER2013Train" for path in validation), "contempt is held out of training"


def test_a_missing_dataset_is_named(datasets, tmp_path):
    assert "ICT-FaceKit" in refusal("train", datasets[0], datasets[2], "--out", tmp_path / "out")
    assert "is not a dataset" in refusal("train", tmp_path, "--out", tmp_path / "out")
