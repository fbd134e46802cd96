import http.server
import os
import subprocess
import threading
import zipfile

import numpy as np
import pytest

from mien.clip import CLIP
from mien.face import networks
from mien.runtime import open_runtime
from mien_export import face_models
from support import MIEN, refusal, run_mien


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return face_models.download(tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def offline(tmp_path, wheel):
    """An empty cache, and a package index of our own that has nothing."""
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as index:
        threading.Thread(target=index.serve_forever, args=[0.01]).start()
        yield {
            "MIEN_CACHE": str(tmp_path / "cache"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"http://127.0.0.1:{index.server_port}/",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": "",
        }
        index.shutdown()


@pytest.mark.parametrize("name", face_models.MEMBERS)
def test_conversions_match_litert(wheel, name):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    with zipfile.ZipFile(wheel) as archive:
        reference = litert.Interpreter(model_content=archive.read(face_models.MEMBERS[name]))
    reference.allocate_tensors()
    (source,) = reference.get_input_details()
    image = np.random.default_rng(0).random(source["shape"], np.float32)
    reference.set_tensor(source["index"], image)
    reference.invoke()
    outputs = open_runtime().load(networks.graphs(name)).submit(image.transpose(0, 3, 1, 2).copy()).result()
    for ours, theirs in zip(outputs, reference.get_output_details(), strict=True):
        np.testing.assert_allclose(ours.ravel(), reference.get_tensor(theirs["index"]).ravel(), atol=1e-3)


@pytest.mark.parametrize("command", [["prepare"], ["analyze", CLIP], ["demo"], ["run", CLIP]], ids=lambda c: c[0])
def test_a_failed_download_names_the_way_round_it(offline, socket_path, command):
    line = refusal(*command, env=offline | {"MIEN_SOCKET": str(socket_path)})
    assert "cannot download" in line and "--from" in line


def test_preparing_offline_twice_at_once(offline, wheel):
    command = [*MIEN, "prepare", "--from", wheel.parent]
    assert [run.wait() for run in [subprocess.Popen(command, env=os.environ | offline) for _ in range(2)]] == [0, 0]
    assert run_mien("analyze", CLIP, env=offline).returncode == 0


def test_damaged_models_are_converted_again_unasked(offline, wheel, tmp_path):
    environment = offline | {"PIP_FIND_LINKS": str(wheel.parent)}
    assert run_mien("prepare", env=environment).returncode == 0
    (mesh,) = tmp_path.glob("cache/*/mesh.onnx")
    mesh.write_bytes(b"rot")
    assert run_mien("analyze", CLIP, env=environment).returncode == 0
    assert mesh.read_bytes() == networks.path("mesh").read_bytes()


def test_a_wrong_wheel_or_an_unusable_cache_is_refused(offline, wheel, tmp_path):
    assert "does not exist" in refusal("prepare", "--from", tmp_path, env=offline)
    (tmp_path / wheel.name).write_bytes(b"something else")
    assert "SHA-256" in refusal("prepare", "--from", tmp_path, env=offline)
    assert "set MIEN_CACHE" in refusal("prepare", env=offline | {"MIEN_CACHE": str(tmp_path / wheel.name)})
