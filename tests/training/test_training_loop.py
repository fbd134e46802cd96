import numpy as np
import pytest

from mien_training.learners.contract import Examples
from mien_training.recipe import Schedule, TeacherSettings

torch = pytest.importorskip("torch")

from mien_training.learners import augment, networks, teacher, training_loop  # noqa: E402


def fitted(vary, seed=0):
    inputs = np.random.default_rng(0).normal(size=(256, 2, 8, 8)).astype(np.float32)
    examples = Examples(inputs, np.eye(2, dtype=np.float32)[np.arange(256) % 2], np.arange(256))
    torch.manual_seed(0)
    network = networks.staged((2, 8, 8), [[4]], 2)
    training_loop.fit(network, examples, Schedule(epochs=3), vary, seed)
    return torch.cat([values.flatten() for values in network.state_dict().values()])


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    calls = []

    def interrupted_once(batch):
        calls.append(len(batch))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return augment.flow(batch)

    monkeypatch.setattr(training_loop, "CHECKPOINT_S", 0)
    with pytest.raises(KeyboardInterrupt):
        fitted(interrupted_once)
    resumed = fitted(interrupted_once)
    assert len(calls) == 4 + 4, "the first epoch's two batches are not repeated"
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path))
    assert torch.equal(resumed, fitted(augment.flow))
    assert not torch.equal(resumed, fitted(augment.flow, seed=1))


def test_a_teacher_corrects_wrong_labels(random_weights):
    truth = np.arange(256) % 2
    inputs = np.random.default_rng(0).normal(0, 0.1, (256, 1, 16, 16)).astype(np.float32)
    inputs[truth == 1, :, :8] += 1
    given = np.where(np.arange(256) < 16, 1 - truth, truth)
    examples = Examples(inputs, np.eye(2, dtype=np.float32)[given], np.arange(256))
    settings = TeacherSettings(
        epochs=2, batch=8, learning_rate=3e-4, size=48, share=0.8, weights=str(random_weights("resnet18"))
    )
    taught = teacher.taught(examples, settings, lambda batch: batch, 0, mirror=True)
    assert (taught.labels == truth).mean() > 0.97 and np.allclose(taught.targets.sum(axis=1), 1, atol=1e-5)
