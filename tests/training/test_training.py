import shutil
import subprocess

import numpy as np
import pytest

import mien
from mien.face import models
from mien.model.bundle import open_bundle
from mien_export import bundle, cnn
from support import RESTING, SMILING, refusal, run_mien

torch = pytest.importorskip("torch")

from mien_training.cnn import fit  # noqa: E402
from mien_training.examples import Examples  # noqa: E402

from mien_training import augment, recipe  # noqa: E402
from mien_training.datasets import ferplus, london  # noqa: E402

SMALL = {"pairs_per_person = 128": "pairs_per_person = 32", "epochs = 60": "epochs = 2", "epochs = 20": "epochs = 10"}


@pytest.fixture(scope="module")
def datasets(data, tmp_path_factory):
    """The real layouts, cut down to a few people and images."""
    root = tmp_path_factory.mktemp("datasets")
    for name in ("ferplus", "ict-facekit"):
        subprocess.run(["tar", "xf", data / f"{name}.tar.xz", "-C", root], check=True)
    for folder, kept in (("FER2013Train", 1500), ("FER2013Valid", 500)):
        labels = root / "ferplus" / folder / "label.csv"
        labels.write_text("".join(labels.read_text().splitlines(keepends=True)[:kept]))
    for folder in (london.RESTING, london.SMILING):
        (root / "london" / folder).mkdir(parents=True)
        for path in sorted((data / "london" / folder).iterdir())[:10]:
            shutil.copy(path, root / "london" / folder)
    return [root / name for name in ("ferplus", "ict-facekit", "london")]


def test_from_datasets_to_a_bundle_that_sees_a_smile(datasets, tmp_path, clip, monkeypatch):
    text = (recipe.BUILT_IN / "default.toml").read_text()
    for full, small in SMALL.items():
        assert full in text
        text = text.replace(full, small)
    (tmp_path / "small.toml").write_text(text)
    shutil.copytree(models.folder(), tmp_path / "cache" / models.folder().name)
    arguments = [*datasets, "--recipe", tmp_path / "small.toml", "--out", tmp_path / "trained"]
    run = run_mien("train", *arguments, env={"MIEN_CACHE": str(tmp_path / "cache")})
    assert run.returncode == 0, run.stderr
    monkeypatch.setattr(cnn, "TOLERANCE", 0.05)  # one of these 64 validation pairs is already 1.6 points
    bundle.export(tmp_path / "trained", tmp_path / "bundle")
    assert "never cleared" in open_bundle(tmp_path / "bundle").manifest.provenance["data"]["appearance"][0]
    assert mien.Recognizer(tmp_path / "bundle").classify(clip[SMILING], clip[RESTING])[0].label == "happiness"


def test_splits_share_no_person_or_image(datasets, data):
    people = [
        {person.resting for person in london.people(data / "london", split)}
        for split in ("train", "validation", "test")
    ]
    assert [len(group) for group in people] == [60, 21, 21]
    assert len(set.union(*people)) == 102
    train, validation = ({path for path, _ in ferplus.listing(datasets[0], split)} for split in ("train", "validation"))
    assert not train & validation
    assert any(path.parent.name == "FER2013Train" for path in validation), "contempt is held out of training"


def test_a_missing_dataset_is_named(datasets, tmp_path):
    assert "ICT-FaceKit" in refusal("train", datasets[0], datasets[2], "--out", tmp_path / "out")
    assert "is not a folder of" in refusal("train", tmp_path, "--out", tmp_path / "out")


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    inputs = np.random.default_rng(0).normal(size=(256, 2, 8, 8)).astype(np.float32)
    examples = Examples(inputs, np.eye(2, dtype=np.float32)[np.arange(256) % 2], np.arange(256))
    settings, calls = recipe.CnnSettings([[4]], epochs=3), []

    def interrupted_once(batch):
        calls.append(len(batch))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return augment.flow(batch)

    with pytest.raises(KeyboardInterrupt):
        fit(examples, settings, interrupted_once, 0, tmp_path / "a")
    resumed = fit(examples, settings, interrupted_once, 0, tmp_path / "a")
    assert len(calls) == 4 + 4, "the first epoch's two batches are not repeated"
    torch.testing.assert_close(
        resumed.state_dict(), fit(examples, settings, augment.flow, 0, tmp_path / "b").state_dict()
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("epochs", "epoch", "unknown field `epoch`"),
        ('gate = "appearance"', 'gate = "flow"', "`gate`"),
        ("[branches", "branches", "line"),
    ],
)
def test_a_bad_recipe_is_refused(tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text((recipe.BUILT_IN / "default.toml").read_text().replace(old, new))
    with pytest.raises(mien.MienError, match=cause):
        recipe.load(str(tmp_path / "bad.toml"))
