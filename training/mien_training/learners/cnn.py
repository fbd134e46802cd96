"""A convolutional classifier, trained from nothing on its labels and on any teacher's answers."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from mien.arrays import Array
from mien.model.features import Feature, Flow
from mien_export.trained import TrainedCnn
from mien_training.learners import augment, backbones, networks, teacher, training_loop
from mien_training.learners.contract import Examples, Learner, Model
from mien_training.recipe import BasicCnnSettings, CnnSettings
from mien_training.samples import as_fed


@dataclass
class CnnModel(Model):
    feature: Feature
    network: nn.Module
    shape: tuple[int, ...]

    def logits(self, inputs: Array) -> Array:
        return training_loop.outputs(self.network, as_fed(self.feature, inputs))

    def save(self, folder: Path, name: str) -> TrainedCnn:
        networks.save_onnx(self.network, self.shape, folder / f"{name}.onnx")
        return TrainedCnn(f"{name}.onnx", self.temperature)


@dataclass
class CnnLearner(Learner):
    feature: Feature
    settings: CnnSettings | BasicCnnSettings
    mirror: bool

    def __post_init__(self) -> None:
        if isinstance(self.settings, CnnSettings) and self.settings.teacher:
            self.credits = (f"Its teacher: {backbones.credit('resnet18')}",)

    def encode(self, values: Array) -> Array:
        """Flow stays dx and dy until it has been augmented."""
        return values

    def fit(self, examples: Examples, seed: int) -> CnnModel:
        torch.manual_seed(seed)
        shape, classes = as_fed(self.feature, examples.inputs[:1]).shape[1:], examples.targets.shape[1]
        if isinstance(self.settings, CnnSettings):
            network = networks.staged(shape, self.settings.stages, classes)
            if self.settings.teacher:
                examples = teacher.taught(examples, self.settings.teacher, self._vary, seed, mirror=self.mirror)
        else:
            network = networks.basic(shape, classes)
        training_loop.fit(network, examples, self.settings, self._vary, seed, [self.feature, self.mirror])
        return CnnModel(self.feature, network, shape)

    def _vary(self, batch: Tensor) -> Tensor:
        if isinstance(self.feature, Flow):
            return torch.from_numpy(self.feature.encode(augment.flow(batch, mirror=self.mirror).numpy()))
        return augment.pixels(batch, mirror=self.mirror)
