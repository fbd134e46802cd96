"""This module rebuilds ImageNet networks for grey faces, from the safetensors that timm publishes."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from mien.errors import MienError
from mien_training.recipe import Backbone

REPOSITORIES: dict[Backbone, str] = {"vgg16": "timm/vgg16.tv_in1k", "resnet18": "timm/resnet18.tv_in1k"}
RESNET_WIDTH = 256  # Its third stage has this many channels.
VGG_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


def credit(name: Backbone) -> str:
    return f"Weights from {REPOSITORIES[name]} on Hugging Face, trained on ImageNet; see its card for their terms."


class Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        stride = width // before
        self.conv1, self.bn1 = nn.Conv2d(before, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        shortcut = [nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, batch: Tensor) -> Tensor:
        change: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(batch)).relu_()))
        return change.add_(self.downsample(batch)).relu_()


def resnet18(weights: Path | None) -> nn.Sequential:
    """Return ResNet-18's stem and first three stages, as a flat sequence of blocks."""
    network = nn.ModuleDict({"conv1": nn.Conv2d(1, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)})
    blocks = []
    for stage in range(3):
        width = 64 << stage
        blocks += [Block(max(width // 2, 64), width), Block(width, width)]
        network[f"layer{stage + 1}"] = nn.Sequential(*blocks[-2:])
    _load(network, "resnet18", weights)
    return nn.Sequential(network["conv1"], network["bn1"], nn.ReLU(True), nn.MaxPool2d(3, 2, 1), *blocks)


def vgg16(weights: Path | None) -> nn.Sequential:
    layers: list[nn.Module] = []
    channels = 1
    for widths in VGG_STAGES:
        for width in widths:
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(True)]
            channels = width
        layers.append(nn.MaxPool2d(2))
    features = nn.Sequential(*layers[:-1])
    _load(nn.ModuleDict({"features": features}), "vgg16", weights)
    return features


class LastTwo(nn.Module):
    """It stacks a backbone's last two feature maps: VGG-16's conv5_2 and conv5_3, or ResNet-18's third stage.

    VGG's maps show an expression's creases only in a large view, and are halved so that a dataset fits in memory.
    """

    def __init__(self, name: Backbone, weights: Path | None = None) -> None:
        super().__init__()
        layers, last = (vgg16(weights), 2) if name == "vgg16" else (resnet18(weights), 1)
        self.deep, self.deepest = nn.Sequential(*list(layers)[:-last]), nn.Sequential(*list(layers)[-last:])
        self.pool = nn.AvgPool2d(2) if name == "vgg16" else nn.Identity()

    def forward(self, batch: Tensor) -> Tensor:
        deep = self.deep(batch)
        return torch.cat([self.pool(deep), self.pool(self.deepest(deep))], 1)


def _load(network: nn.Module, name: Backbone, weights: Path | None) -> None:
    try:
        stored = load_file(weights or hf_hub_download(REPOSITORIES[name], "model.safetensors"))
        state = {key: stored[key] for key in network.state_dict()}
        # A grey picture is the same in all three colours, and a levelled one is scaled as ImageNet's were.
        first = next(iter(state))
        network.load_state_dict(state | {first: state[first].sum(1, keepdim=True)})
    except Exception as error:  # The hub, the file format and a wrong model each fail in their own way.
        raise MienError(
            f"cannot load {name} from {weights or 'Hugging Face'} ({type(error).__name__}: {error}); download "
            f"model.safetensors of {REPOSITORIES[name]}, and give its path as `weights` in a copy of the recipe"
        ) from error
