"""Export of a trained folder, built here from the default bundle's own FP32 network so that it needs no torch."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import mien
from mien.face import networks
from mien.model.bundle import DEFAULT, open_bundle
from mien.model.features import align_face
from mien.perception.finder import Finder
from mien.runtime import open_runtime
from mien_export import graphs, trained
from mien_export.output import write_json
from support import SIMULATORS, SMILING, contents, refusal, run_mien


@pytest.fixture(scope="module")
def original(tmp_path_factory, clip):
    folder, manifest = tmp_path_factory.mktemp("trained"), open_bundle().manifest
    branch, finder = manifest.branches["appearance"], Finder(open_runtime())
    shutil.copy(DEFAULT / branch.classifier.fp32, folder / "net.onnx")
    aligned_faces = [
        align_face(frame, finder.find(frame)[0], [branch.feature.view]) for frame in clip[:30] + clip[55:75]
    ]
    inputs = branch.feature.submit(aligned_faces, [], None).result()
    labels = [manifest.labels.index(label) for label in ["neutral"] * 30 + ["happiness"] * 20]
    np.savez(folder / "net.npz", calibration=inputs[::2], inputs=inputs, labels=labels)
    branches = {
        "appearance": trained.TrainedBranch(
            branch.feature, trained.TrainedCnn("net.onnx", occlusion=True), "net.npz", branch.weights
        )
    }
    write_json(folder / trained.INDEX, trained.Trained("small", manifest.labels, branches, manifest.gate, {}))
    return folder


@pytest.fixture
def source(original, tmp_path):
    return shutil.copytree(original, tmp_path / "trained")


@pytest.fixture(scope="module")
def exported(original, tmp_path_factory):
    target = tmp_path_factory.mktemp("out") / "bundle"
    run = run_mien("export", original, "--out", target)
    assert run.returncode == 0, run.stderr
    return target


def graph_of(path):
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return graph, constants, {node.output[0]: node for node in graph.node}


def test_the_bundle_runs_and_records_its_parity(exported, clip):
    assert mien.Recognizer(exported).classify(clip[SMILING])[0].label == "happiness"
    parity = open_bundle(exported).manifest.parity["appearance"]
    assert (parity["samples"], parity["int8_cpu_accuracy"], parity["int8_tensorrt_accuracy"]) == (50, 1, 1)


def test_int8_logits_stay_close_to_fp32_but_are_really_quantised(exported, original):
    inputs = np.load(original / "net.npz")["inputs"]
    exact = graphs.runner(exported / "appearance.fp32.onnx")(inputs)
    for form in ("cpu", "tensorrt"):
        rounded = graphs.runner(exported / f"appearance.int8-{form}.onnx", fused=False)(inputs)
        assert 1e-4 < abs(rounded - exact).mean() < 0.1


def test_both_forms_take_their_scales_from_one_calibration(exported):
    def input_scales(form):
        graph, constants, producers = graph_of(exported / f"appearance.int8-{form}.onnx")
        return np.array([constants[producers[n.input[0]].input[1]] for n in graph.node if n.op_type == "Conv"][1:])

    assert input_scales("cpu") * 255 == pytest.approx(input_scales("tensorrt") * 127, rel=0.01)


def test_a_graph_that_tensorrt_would_refuse_is_not_exported(source, tmp_path):
    model = onnx.load(source / "net.onnx")
    model.opset_import[0].version, model.ir_version = 19, 9
    onnx.save(model, source / "net.onnx")
    assert "TensorRT would refuse it (opset 19" in refusal("export", source, "--out", tmp_path / "out")


def test_export_can_build_the_engines_too(source, tmp_path):
    shutil.copytree(networks.folder(), tmp_path / "cache" / networks.folder().name)
    simulated = {"PYTHONPATH": str(SIMULATORS / "python"), "MIEN_CACHE": str(tmp_path / "cache")}
    run = run_mien("export", source, "--out", tmp_path / "out", "--engine", env=simulated)
    assert "The appearance engine is ready, in int8" in run.stdout, run.stderr


def test_a_network_that_strays_is_refused_and_the_old_bundle_kept(source, bundle):
    samples = dict(np.load(source / "net.npz"))
    np.savez(source / "net.npz", **samples | {"calibration": samples["calibration"] * 1e4})
    run = run_mien("export", source, "--out", bundle)
    assert run.returncode == 1 and "more than a point" in run.stderr.splitlines()[-1]
    assert contents(bundle) == contents(DEFAULT)
    assert sorted(path.name for path in bundle.parent.iterdir()) == ["bundle", "trained"]


def test_replaces_a_bundle_but_nothing_else(source, bundle):
    (bundle / "notes.txt").write_text("mine")
    assert "notes.txt" in refusal("export", source, "--out", bundle)
    assert "would be lost" in refusal("export", source, "--out", source)
    (bundle / "notes.txt").unlink()
    assert run_mien("export", source, "--out", bundle).returncode == 0
    assert open_bundle(bundle).manifest.name == "small"


def test_a_damaged_or_wrong_source(source, tmp_path):
    assert "mien train" in refusal("export", tmp_path, "--out", tmp_path / "out")
    (source / "net.onnx").write_bytes(b"rot")
    assert "cannot export appearance" in refusal("export", source, "--out", tmp_path / "out")
