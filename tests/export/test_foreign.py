"""Models trained elsewhere."""

import joblib
import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mien
from mien.face.align import View
from mien.model.bundle import open_bundle
from mien.model.features import Pixels, Positions, align_face
from mien.perception.finder import Finder
from mien.runtime import open_runtime
from mien_export import graphs
from support import RESTING, SMILING, SURPRISED, blocks, refusal, run_mien

PIXELS, POSITIONS = Pixels(View(48, 1.85, 0.3), (0,), (255,)), Positions("68")
LABELS = ["Neutral", "Happy", "Surprised"]
# As Keras writes one: channels last, a batch of one, an old opset, unnamed layers, MatMul and Softmax.
NETWORK = """
<ir_version: 7, opset_import: ["" : 13]>
net (float[1, 48, 48, 1] image) => (float[1, 3] scores) {
    planes = Transpose <perm = [0, 3, 1, 2]> (image)
    filtered = Conv <strides = [4, 4]> (planes, filters, offsets)
    active = Relu (filtered)
    flat = Reshape (active, shape)
    product = MatMul (flat, weights)
    logits = Add (product, biases)
    scores = Softmax (logits)
}
"""


@pytest.fixture(scope="module")
def examples(clip):
    finder, frames = Finder(open_runtime("onnxruntime")), clip[:12] + clip[55:67] + clip[136:148]
    aligned_faces = [align_face(frame, finder.find(frame)[0], [PIXELS.view]) for frame in frames]
    return *(feature.submit(aligned_faces, [], None).result() for feature in (PIXELS, POSITIONS)), np.arange(36) // 12


def save_network(path, pixels, labels, spike=0.0):
    """Block means, and a ridge regression on them. A spike in an unused channel wastes the range of INT8."""
    means = pixels.reshape(-1, 12, 4, 12, 4).mean(axis=(2, 4)).reshape(-1, 144)
    centred = means - means.mean(axis=0)
    weights = 10 * np.linalg.solve(centred.T @ centred + 0.1 * np.eye(144), centred.T @ np.eye(3)[labels])
    arrays = {
        "filters": np.full((2, 1, 4, 4), 1 / 16),
        "offsets": np.array([0, spike]),
        "weights": np.vstack([weights, 0 * weights]),
        "biases": -means.mean(axis=0) @ weights,
    }
    model = parser.parse_model(NETWORK)
    model.graph.initializer.extend(numpy_helper.from_array(a.astype(np.float32), name) for name, a in arrays.items())
    model.graph.initializer.append(numpy_helper.from_array(np.array([1, -1]), "shape"))
    onnx.save(model, path)


@pytest.fixture
def description(tmp_path, examples):
    """The manual's example, with its files."""
    pixels, positions, labels = examples
    save_network(tmp_path / "net.onnx", pixels, labels)
    np.savez(tmp_path / "crops.npz", inputs=pixels.transpose(0, 2, 3, 1), labels=labels)
    estimator = make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(kernel="poly", coef0=1)))
    joblib.dump(estimator.fit(positions, np.array(LABELS)[labels]), tmp_path / "svm.joblib")
    np.save(tmp_path / "points.npy", positions)
    (tmp_path / "mine.toml").write_text(*blocks("docs/export.md", "toml"))
    return tmp_path / "mine.toml"


def test_a_network_and_an_estimator_become_one_bundle(description, tmp_path, clip):
    run = run_mien("export", description, "--out", tmp_path / "bundle")
    assert run.returncode == 0, run.stderr
    with mien.Recognizer(tmp_path / "bundle") as recognizer:
        faces = [recognizer.classify(clip[at])[0] for at in (RESTING, SMILING, SURPRISED)]
    assert [face.label for face in faces] == ["neutral", "happiness", "surprise"]
    assert min(face.scores[face.label] for face in faces) > 0.7, "both branches agree on the order of the labels"


def test_a_layer_that_int8_harms_is_named_and_can_stay_in_float(description, tmp_path, examples):
    pixels, _, labels = examples
    save_network(tmp_path / "net.onnx", pixels, labels, spike=1000)
    run = run_mien("export", description, "--out", tmp_path / "bundle")
    assert run.returncode == 1 and not (tmp_path / "bundle").exists()
    layer = run.stderr.splitlines()[-1].split("--float ")[1].split(",")[0]
    run = run_mien("export", description, "--out", tmp_path / "bundle", "--float", layer)
    assert run.returncode == 0 and "stays in float" in run.stderr, run.stderr
    assert open_bundle(tmp_path / "bundle").manifest.parity["net"]["int8_tensorrt_accuracy"] == 1
    assert list(graphs.runner(tmp_path / "bundle" / "net.int8-cpu.onnx")(pixels).argmax(axis=1)) == list(labels)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("deviation = [255]", "deviation = [1]", "unlike what its feature gives"),
        ("size = 48", "size = 64", "which is (1, 64, 64)"),
        ('"surprise"]', '"surprise", "fear"]', "gives 3 scores"),
        ('"net.onnx"', '"points.npy"', "cannot use"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(description, tmp_path, old, new, cause):
    description.write_text(description.read_text().replace(old, new))
    assert cause in refusal("export", description, "--out", tmp_path / "bundle")
