"""A pretrained network that is too slow to ship, tuned on the examples so that a small one can learn from it."""

import logging
from pathlib import Path

import torch
from torch import Tensor, nn

from mien.errors import MienError
from mien_training.learners import backbones, training_loop
from mien_training.learners.contract import Examples
from mien_training.learners.objectives import Objective
from mien_training.recipe import TeacherSettings

GRID = 3  # The last layer sees position, since faces are aligned.
DINOV2 = "facebook/dinov2-base"
SKIPPED_LAYERS = 0.1  # This is the chance that tuning leaves out a transformer's block, which keeps it from memorising.

log = logging.getLogger("mien")


def credit(settings: TeacherSettings) -> str:
    if settings.backbone == "dinov2":
        return f"Its teacher: DINOv2 (Oquab et al., 2023), from {DINOV2} on Hugging Face, Apache-2.0."
    return f"Its teacher: {backbones.credit('resnet18')}"


def tuned(examples: Examples, settings: TeacherSettings, objective: Objective, outputs: int, seed: int) -> nn.Module:
    """Return the teacher after it has learnt from those examples that have labels."""
    torch.manual_seed(seed)
    if settings.backbone == "dinov2":
        layers: list[nn.Module] = [body := _Dinov2(settings.weights or DINOV2), nn.Linear(body.width, outputs)]
    else:
        layers = [
            backbones.resnet18(Path(settings.weights) if settings.weights else None),
            *(nn.AdaptiveAvgPool2d(GRID), nn.Flatten(), nn.Dropout(0.3)),
            nn.Linear(backbones.RESNET_WIDTH * GRID**2, outputs),
        ]
    network = nn.Sequential(nn.Upsample(settings.size, mode="bilinear"), *layers)
    log.info("tuning the teacher")
    training_loop.fit(network, examples.subset(examples.targets.any(axis=1)), settings, objective, seed, "teacher")
    return network


class _Dinov2(nn.Module):
    """It describes a grey face by its class token and the mean of its patches' tokens."""

    def __init__(self, source: str) -> None:
        super().__init__()
        from transformers import Dinov2Model  # It takes seconds to import.

        try:
            self.transformer = Dinov2Model.from_pretrained(source, drop_path_rate=SKIPPED_LAYERS)
        except (OSError, ValueError) as error:
            raise MienError(
                f"cannot load {source} ({error}); download {DINOV2}, and give its folder as the teacher's `weights`"
            ) from error
        self.width: int = 2 * self.transformer.config.hidden_size

    def forward(self, batch: Tensor) -> Tensor:
        tokens = self.transformer(batch.expand(-1, 3, -1, -1)).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1) / 4
