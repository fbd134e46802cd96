import json

import pytest

from mien import MienError
from mien.model.bundle import DEFAULT, MANIFEST, open_bundle


def test_the_default_is_small_plain_data_that_passed_its_checks():
    assert sum(path.stat().st_size for path in DEFAULT.iterdir()) < 10e6
    assert {path.suffix for path in DEFAULT.iterdir()} == {".json", ".onnx", ".npz"}
    parity = open_bundle().manifest.parity
    assert parity["displacement"]["max_probability_error"] <= 1e-5
    for figures in (parity["appearance"], parity["flow"]):
        for form in ("int8_cpu", "int8_tensorrt"):
            assert figures[f"{form}_accuracy"] == pytest.approx(figures["fp32_accuracy"], abs=0.01)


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
        ({"labels": ["neutral", "happiness"]}, "one weight for each label"),
        ({"gate": {"branch": "flow", "rest_above": 0.5}}, "needs no resting face"),
        ({"files": {}}, "no hash"),
        ({"files": {"../outside": ""}}, "files"),
    ],
)
def test_an_inconsistent_manifest_is_refused(bundle, change, cause):
    (bundle / MANIFEST).write_text(json.dumps(json.loads((bundle / MANIFEST).read_text()) | change))
    with pytest.raises(MienError, match=cause):
        open_bundle(bundle)
