"""What training keeps of people's faces is for its owner alone."""

import os
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing

import numpy as np
import pytest

from mien_export import bundle
from mien_training import store
from support import MIEN, train, wait_for


@pytest.fixture(autouse=True)
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_cache_that_was_open_to_everyone_is_closed(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    (tmp_path / "checkpoints").mkdir()
    with closing(sqlite3.connect(tmp_path / "features.sqlite")) as earlier:
        earlier.execute("PRAGMA journal_mode = PERSIST")  # The journal then stays, as it does after a crash.
        earlier.execute("CREATE TABLE arrays (key TEXT PRIMARY KEY, value BLOB)")
    with store.opened():
        assert {path.name: mode(path) for path in tmp_path.iterdir()} == {
            "checkpoints": 0o700,
            "features.sqlite": 0o600,
            "features.sqlite-journal": 0o600,
        }


def test_checkpoints_are_private(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from mien_training.learners import networks, training_loop
    from mien_training.learners.contract import Examples
    from mien_training.learners.objectives import Supervised
    from mien_training.recipe import Schedule

    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    examples = Examples.of(np.zeros((2, 2, 8, 8), np.float32), np.eye(2, dtype=np.float32), np.arange(2))
    network = networks.staged((2, 8, 8), [[4]], 2)
    training_loop.fit(network, examples, Schedule(epochs=1), Supervised(lambda batch: batch), 0)
    assert [mode(path) for path in sorted(tmp_path.rglob("*"))] == [0o700, 0o600]


def test_face_crops_are_private_and_a_bundle_is_not(people, shapes, tmp_path):
    train(people, tmp_path / "trained", shapes)
    assert [mode(path) for path in (tmp_path / "trained").glob("*.samples.npz")] == [0o600, 0o600]
    bundle.export(tmp_path / "trained", tmp_path / "bundle")
    assert mode(tmp_path / "bundle") == 0o755 and set(map(mode, (tmp_path / "bundle").iterdir())) == {0o644}


def test_terminated_training_leaves_nothing_behind(people, tmp_path, spawn):
    (out := tmp_path / "out").mkdir()
    process = spawn(*MIEN, "train", people, "--from=default", "--out", out / "trained", stderr=subprocess.PIPE)
    wait_for(lambda: list(out.glob("*/new")), timeout_s=120)
    process.send_signal(signal.SIGTERM)
    assert process.wait() != 0 and not list(out.iterdir())
