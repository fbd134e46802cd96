"""Each published method, from a dataset to events on the socket."""

import re

import pytest

import mien
from mien.model.bundle import open_bundle
from mien_export import bundle
from mien_training import recipe
from support import RESTING, SMILING, SURPRISED, measurements, of_type, train, until, write_video

torch = pytest.importorskip("torch")


from mien_training.learners import backbones  # noqa: E402


@pytest.mark.parametrize("name", ["hybrid", "hybrid-basic", "ftms-live", "best"])
def test_every_branch_trains_exports_and_runs(name, people, tmp_path, clip, daemon, random_weights):
    text = re.sub(r"flows = .*", "", (recipe.BUILT_IN / f"{name}.toml").read_text())
    text = re.sub(r"epochs = \d+, (.*)batch = 32", r"epochs = 8, \1batch = 8", text)
    if name == "ftms-live":
        text = text.replace('"resnet18"', f'"resnet18", weights = "{random_weights("resnet18")}"')
    (tmp_path / "quick.toml").write_text(text)
    train(people, tmp_path / "trained", recipe=tmp_path / "quick.toml")
    bundle.export(tmp_path / "trained", tmp_path / "bundle")
    manifest = open_bundle(tmp_path / "bundle").manifest
    with mien.Recognizer(tmp_path / "bundle") as recognizer:
        assert recognizer.classify(clip[SURPRISED], clip[RESTING])[0].label == "surprise"
        last = measurements(recognizer.process(frame, at / 30) for at, frame in enumerate(clip[:SMILING]))[-1]
    assert last.branches.keys() == recipe.load(name).branches.keys()
    assert {manifest.labels[answer.index(max(answer))] for answer in last.branches.values()} == {"happiness"}
    _, events = daemon(write_video(tmp_path / "smile.mp4", clip[15:80]), "--model", tmp_path / "bundle", "--loop")
    assert of_type(until(events, "expression", label="happiness"), "hello")[0].model["name"] == name


def test_vgg_gives_its_last_two_convolutions(random_weights):
    network = backbones.LastTwo("vgg16", random_weights("vgg16"))
    convolutions = [[m for m in part if isinstance(m, torch.nn.Conv2d)] for part in (network.deep, network.deepest)]
    assert list(map(len, convolutions)) == [12, 1]
    assert network(torch.zeros(1, 1, 160, 160)).shape == (1, 1024, 5, 5)


def test_the_wrong_weights_are_named(random_weights):
    with pytest.raises(mien.MienError, match=r"cannot load vgg16 from .*weights.safetensors"):
        backbones.LastTwo("vgg16", random_weights("resnet18"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("epochs", "epoch", "unknown field `epoch`"),
        ('gate = "appearance"', 'gate = "flow"', "`gate`"),
        ("[branches", "branches", "line"),
        ("data = { cremad", "data = { ferplus", "resting faces, which FERPlus and FairFace lack"),
        ('data = "ferplus"', 'data = "fairface"', "FairFace has no labels"),
        ('gate = "appearance"', 'gate = "stills"', "`stills_only` needs a `gate`"),
    ],
)
def test_a_bad_recipe_is_refused(tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text((recipe.BUILT_IN / "default.toml").read_text().replace(old, new))
    with pytest.raises(mien.MienError, match=cause):
        recipe.load(str(tmp_path / "bad.toml"))
