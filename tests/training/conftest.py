import shutil

import cv2
import numpy as np
import pytest

from mien.face import networks
from support import RESTING, RESTING_FRAMES, SMILING_FRAMES, SURPRISED_FRAMES, scene

FRAMES = {"neutral": RESTING_FRAMES, "happiness": SMILING_FRAMES, "surprise": SURPRISED_FRAMES}


@pytest.fixture(scope="session")
def people(tmp_path_factory, clip):
    """A CSV of 36 stills. Its four subjects are the synthetic clip's one face at four sizes and exposures."""
    folder, lines = tmp_path_factory.mktemp("people"), ["path,label,subject,neutral"]
    for person, (side, gamma) in {"ann": (300, 1), "bo": (220, 0.8), "cy": (260, 1.25), "di": (180, 0.9)}.items():
        tones = (255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
        for label, frames in {"rest": [RESTING], **FRAMES}.items():
            for take, frame in enumerate(frames):
                name = f"{person}_{label}{take}.png"
                cv2.imwrite(str(folder / name), tones[scene((clip[frame], 160, 160, side), size=(320, 320))])
                lines += [f"{name},{label},{person},{person}_rest0.png"] * (label != "rest")
    (folder / "people.csv").write_text("\n".join(lines) + "\n")
    return folder / "people.csv"


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    shutil.copytree(networks.folder(), cache / networks.folder().name)
    return cache


@pytest.fixture(autouse=True)
def cache(shared_cache, monkeypatch):
    """So that no run is spared its work by an earlier test session, or leaves anything in the user's cache."""
    monkeypatch.setenv("MIEN_CACHE", str(shared_cache))
    return shared_cache


@pytest.fixture
def shapes(tmp_path):
    """A recipe that trains in a moment, without torch."""
    (tmp_path / "shapes.toml").write_text(
        'name = "shapes"\nweights = "fitted"\n'
        '[branches.geometry]\nfeature = { kind = "geometry" }\nclassifier = { kind = "svm", components = 8 }\n'
        '[branches.motion]\nfeature = { kind = "displacement", points = "68" }\n'
        'classifier = { kind = "svm", components = 8 }\n'
    )
    return tmp_path / "shapes.toml"


@pytest.fixture
def random_weights(tmp_path, monkeypatch):
    """Writes a backbone's file with its published names and shapes, so that no test needs the download."""
    import torch
    from safetensors.torch import save_file

    from mien_training.learners import backbones

    def write(name):
        def save(network, *_):
            state = {key: value.clone() for key, value in network.state_dict().items()}
            state |= {key: torch.randn_like(value) / 10 for key, value in state.items() if key.endswith("bias")}
            first = next(iter(state))
            save_file(state | {first: state[first].repeat(1, 3, 1, 1) / 3}, tmp_path / "weights.safetensors")

        torch.manual_seed(0)
        with monkeypatch.context() as patch:
            patch.setattr(backbones, "_load", save)
            backbones.LastTwo(name)
        return tmp_path / "weights.safetensors"

    return write
