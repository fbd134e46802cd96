import numpy as np
import onnx
import pytest

from mien import MienError
from mien_training.learners.contract import Examples
from mien_training.recipe import Schedule, TeacherSettings

torch = pytest.importorskip("torch")

from mien_training.learners import augment, networks, teacher, training_loop, warm_start  # noqa: E402
from mien_training.learners.objectives import Batch, Distilled, Supervised, cross_entropy  # noqa: E402


def fitted(vary, seed=0):
    inputs = np.random.default_rng(0).normal(size=(256, 2, 8, 8)).astype(np.float32)
    examples = Examples.of(inputs, np.eye(2, dtype=np.float32)[np.arange(256) % 2], np.arange(256))
    torch.manual_seed(0)
    network = networks.staged((2, 8, 8), [[4]], 2)
    training_loop.fit(network, examples, Schedule(epochs=3), Supervised(vary), seed)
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


def tiny_dinov2(folder):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    transformers.Dinov2Model(sizes).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("backbone", "size", "rate"), [("resnet18", 48, 3e-4), ("dinov2", 56, 3e-3)])
def test_a_teacher_corrects_wrong_labels(random_weights, tmp_path, backbone, size, rate):
    truth = np.arange(256) % 2
    inputs = np.random.default_rng(0).normal(0, 0.1, (256, 1, 16, 16)).astype(np.float32)
    inputs[truth == 1, :, :8] += 1
    given = np.where(np.arange(256) < 16, 1 - truth, truth)
    examples = Examples.of(inputs, np.eye(2, dtype=np.float32)[given], np.arange(256))
    weights = tiny_dinov2(tmp_path) if backbone == "dinov2" else random_weights(backbone)
    settings = TeacherSettings(
        epochs=2, batch=8, learning_rate=rate, backbone=backbone, size=size, share=0.8, weights=str(weights)
    )
    tuned = teacher.tuned(examples, settings, Supervised(lambda batch: batch), 2, 0)
    assert (training_loop.outputs(tuned, inputs).argmax(axis=1) == truth).mean() > 0.97


def test_a_student_learns_from_its_teacher_on_pictures_that_have_no_label():
    truth = np.arange(256) % 2
    inputs = np.random.default_rng(0).normal(0, 0.1, (256, 1, 16, 16)).astype(np.float32)
    inputs[truth == 0, :, :8] += 1
    inputs[truth == 1, :, 8:] += 1
    unlabelled = Examples.of(inputs, np.zeros((256, 2), np.float32), np.arange(256))
    unlabelled.targets[:2] = np.eye(2)[::-1]  # The only two labels are wrong.

    def brighter_half(batch):
        return 4 * torch.stack([half.mean((1, 2, 3)) for half in batch.chunk(2, dim=2)], 1)

    torch.manual_seed(0)
    student = networks.staged((1, 16, 16), [[4]], 2)
    lesson = Distilled(brighter_half, share=0.8, occluders=None, mirror=True)
    training_loop.fit(student, unlabelled, Schedule(epochs=4, batch=16), lesson, 0)
    views = augment.standardise(torch.tensor(inputs)).numpy()
    assert (training_loop.outputs(student, views).argmax(axis=1) == truth).mean() > 0.97


def test_a_warm_start_answers_as_the_exported_network_did_even_while_it_trains(tmp_path):
    shape, stages = (1, 16, 16), [[4], [6, 6]]
    inputs = np.random.default_rng(0).normal(size=(64, *shape)).astype(np.float32)
    torch.manual_seed(0)
    first, second = networks.staged(shape, stages, 3), networks.staged(shape, stages, 4)
    first(3 * torch.tensor(inputs) + 1)  # Its normalisations now do something.
    expected = training_loop.outputs(first, inputs)
    networks.save_onnx(first, shape, tmp_path / "first.onnx")
    warm_start.load(second, onnx.load(tmp_path / "first.onnx"), inputs)
    assert training_loop.outputs(second, inputs)[:, :3] == pytest.approx(expected, abs=1e-4)
    second[:-2].train()
    assert second(torch.tensor(inputs)).detach().numpy()[:, :3] == pytest.approx(expected, abs=1e-2)
    with pytest.raises(MienError, match="other `stages`"):
        warm_start.load(networks.staged(shape, [[4], [6]], 3), onnx.load(tmp_path / "first.onnx"), inputs)


def test_a_label_that_was_not_asked_about_costs_nothing():
    logits, targets = torch.tensor([[0.0, 0, 9]] * 2), torch.tensor([[1.0, 0, 0]] * 2)
    asked = torch.tensor([[True, True, False], [True, True, True]])
    unasked, wrong = cross_entropy(logits, Batch(None, targets, asked, None)).tolist()
    assert unasked == pytest.approx(np.log(2)) and wrong > 9
