import json

import pytest

from mien import MienError
from mien.clip import CLIP
from mien.model.bundle import DEFAULT, MANIFEST, open_bundle
from support import STORY, analyze, of_type


def test_the_default_is_small_plain_data_that_passed_its_checks():
    assert sum(path.stat().st_size for path in DEFAULT.iterdir()) < 10e6
    assert {path.suffix for path in DEFAULT.iterdir()} == {".json", ".onnx", ".npz"}
    parity = open_bundle().manifest.parity
    assert parity["displacement"]["max_probability_error"] <= 1e-5
    for figures in (parity["appearance"], parity["flow"]):
        for form in ("int8_cpu", "int8_tensorrt"):
            assert figures[f"{form}_accuracy"] == pytest.approx(figures["fp32_accuracy"], abs=0.01)


def test_the_cleared_bundle_owes_nothing_to_ferplus_and_follows_the_clip():
    assert "ferplus" not in json.dumps(open_bundle("cleared").manifest.provenance).lower()
    assert [event["label"] for event in of_type(analyze(CLIP, "--model", "cleared"), "expression")] == STORY


@pytest.mark.parametrize("name", sorted(path.name for path in DEFAULT.iterdir()))
@pytest.mark.parametrize(
    "damage",
    [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])],
    ids=["missing", "cut"],
)
def test_any_damaged_file_is_named(bundle, name, damage):
    damage(bundle / name)
    with pytest.raises(MienError, match=name):
        open_bundle(bundle)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2, "branches": "reshaped"}, "upgrade mien"),
        ({"labels": ["neutral", "happiness"], "tuning": None}, "one weight for each label"),
        ({"gate": {"branch": "flow", "rest_above": 0.5}}, "needs no resting face"),
        ({"tuning": {"priors": [1, 1], "sharpness": 1}}, "one value for each label"),
        ({"files": {}}, "no hash"),
        ({"files": {"../outside": ""}}, "files"),
    ],
)
def test_an_inconsistent_manifest_is_refused(bundle, change, cause):
    (bundle / MANIFEST).write_text(json.dumps(json.loads((bundle / MANIFEST).read_text()) | change))
    with pytest.raises(MienError, match=cause):
        open_bundle(bundle)
