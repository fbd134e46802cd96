"""Fit every branch of a recipe, calibrate them together, and write the folder that export reads."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import joblib
import msgspec
import numpy as np
import torch

import mien
from mien.arrays import Array
from mien.files import cache_folder, replacing
from mien.model.features import Flow
from mien.model.fusion import softmax
from mien.model.labels import LABELS, NEUTRAL
from mien.model.manifest import Gate
from mien_calibration import probabilities as calibrate
from mien_export import trained
from mien_export.cnn import logits
from mien_export.output import require_replaceable, write_json
from mien_training import augment, cnn, svm
from mien_training.corpus import Corpus
from mien_training.examples import Examples
from mien_training.recipe import BranchRecipe, Recipe, SvmSettings

CALIBRATION_SAMPLES = 1024

log = logging.getLogger("mien")


def train(recipe: Recipe, datasets: Sequence[Path], out: Path, threads: int | None = None) -> None:
    require_replaceable(out, trained.files)
    cv2.setNumThreads(1)  # its images are too small to share out
    if threads:
        torch.set_num_threads(threads)
    corpus = Corpus(recipe, datasets)
    with replacing(out) as folder:
        training, validation = corpus.examples("train"), corpus.examples("validation")
        branches, answers = {}, {}
        for name, branch in recipe.branches.items():
            log.info("training %s on %d examples", name, len(training[name].inputs))
            branches[name], answers[name] = _fit(name, branch, training[name], validation[name], recipe.seed, folder)
        labels = {name: examples.labels for name, examples in validation.items()}
        weights = calibrate.fusion_weights(
            {name: calibrate.recall(answers[name], labels[name]) for name in branches},
            {name: branch.trust for name, branch in recipe.branches.items()},
        )
        for name in branches:
            branches[name] = msgspec.structs.replace(branches[name], weights=weights[name].tolist())
        neutral = LABELS.index(NEUTRAL)
        rest_above = calibrate.rest_threshold(answers[recipe.gate][:, neutral], labels[recipe.gate] == neutral)
        provenance = {"trained_by": f"mien {mien.__version__}", "recipe": recipe, "data": corpus.credits()}
        index = trained.Trained(recipe.name, list(LABELS), branches, Gate(recipe.gate, rest_above), provenance)
        write_json(folder / trained.INDEX, index)


def _fit(
    name: str, branch: BranchRecipe, training: Examples, validation: Examples, seed: int, folder: Path
) -> tuple[trained.TrainedBranch, Array]:
    """Write one branch's files. Returns it, as yet unweighted, and its probabilities on the validation data."""
    samples = f"{name}.samples.npz"
    calibration = np.random.default_rng(seed).permutation(training.inputs)[:CALIBRATION_SAMPLES]
    np.savez(folder / samples, calibration=calibration, inputs=validation.inputs, labels=validation.labels)
    if isinstance(branch.classifier, SvmSettings):
        result = trained.TrainedBranch(branch.feature, "svm", f"{name}.joblib", samples, [], branch.rest_discount)
        estimator = svm.fit(training, branch.classifier)
        joblib.dump(estimator, folder / result.model)
        return result, estimator.predict_proba(validation.inputs)
    vary = augment.flow if isinstance(branch.feature, Flow) else augment.pixels
    network = cnn.fit(training, branch.classifier, vary, seed, cache_folder() / "checkpoints")
    model = f"{name}.onnx"
    cnn.save_onnx(network, training.inputs.shape[1:], folder / model)
    raw = logits(folder / model, validation.inputs)
    temperature = calibrate.temperature(raw, validation.labels)
    result = trained.TrainedBranch(branch.feature, "cnn", model, samples, [], branch.rest_discount, temperature)
    return result, softmax(raw / temperature)
