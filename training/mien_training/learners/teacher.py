"""A pretrained network that is too slow to ship, tuned on the examples so that a small one can learn from it."""

import logging
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from mien.model.fusion import softmax
from mien_training.learners import backbones, training_loop
from mien_training.learners.contract import Examples
from mien_training.recipe import TeacherSettings

GRID = 3  # the last layer sees position, since faces are aligned

log = logging.getLogger("mien")


def taught(
    examples: Examples, settings: TeacherSettings, vary: training_loop.Vary, seed: int, *, mirror: bool
) -> Examples:
    """The examples, with the teacher's opinion of each mixed into its target."""
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Upsample(settings.size, mode="bilinear"),
        backbones.resnet18(Path(settings.weights) if settings.weights else None),
        *(nn.AdaptiveAvgPool2d(GRID), nn.Flatten(), nn.Dropout(0.3)),
        nn.Linear(backbones.RESNET_WIDTH * GRID**2, examples.targets.shape[1]),
    )
    log.info("tuning the teacher")
    training_loop.fit(network, examples, settings, vary, seed, mirror)
    ways = [examples.inputs, examples.inputs[..., ::-1].copy()] if mirror else [examples.inputs]
    opinions = sum(softmax(training_loop.outputs(network, way)) for way in ways) / len(ways)
    targets = (1 - settings.share) * examples.targets + settings.share * opinions
    log.info("training on the teacher's answers")
    return replace(examples, targets=targets.astype("float32"))
