"""Random changes to a batch of features that leave its labels true."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def pixels(batch: Tensor, *, mirror: bool = True) -> Tensor:
    """Mirror, misalign, relight, soften, cover and add noise to standardised views."""
    count = len(batch)
    batch = _misalign(torch.where(_chance(count, mirror / 2), batch.flip(3), batch), turn_deg=10, zoom=0.12, shift=0.1)
    low, high = batch.amin((1, 2, 3), keepdim=True), batch.amax((1, 2, 3), keepdim=True)
    batch = ((batch - low) / (high - low + 1e-3) + 0.02) ** _spread(count, 0.5).exp()
    across, down = _coordinates(batch)
    batch = batch * (1 + _spread(count, 0.35) * across + _spread(count, 0.25) * down)
    soft = functional.avg_pool2d(functional.pad(batch, (1, 1, 1, 1), "replicate"), 3, 1)
    batch = _standardise(batch + _spread(count, 1.0) * (batch - soft))
    batch = batch + torch.randn_like(batch) * _spread(count, 0.3).square()
    return _standardise(_cover(batch, 0.4))


def flow(batch: Tensor, *, mirror: bool = True) -> Tensor:
    """Mirror, misalign, rescale and cover flow fields, and add the drift of imperfect alignment."""
    count = len(batch)
    mirrored = batch.flip(3) * torch.tensor([-1.0, 1.0]).view(1, 2, 1, 1)
    batch = _misalign(torch.where(_chance(count, mirror / 2), mirrored, batch), turn_deg=4, zoom=0.08, shift=0.06)
    across, down = _coordinates(batch)
    offset, by_x, by_y = torch.randn(3, count, 2, 1, 1) * 0.08
    blotches = functional.interpolate(torch.randn(count, 2, 7, 7), batch.shape[2:], mode="bilinear")
    drift = offset + by_x * across + by_y * down + blotches * _spread(count, 0.15)
    return _cover(batch * _spread(count, 0.3).exp() + drift, 0.3)


def _spread(count: int, limit: float) -> Tensor:
    return (torch.rand(count, 1, 1, 1) * 2 - 1) * limit


def _chance(count: int, probability: float) -> Tensor:
    return torch.rand(count, 1, 1, 1) < probability


def _coordinates(batch: Tensor) -> tuple[Tensor, Tensor]:
    steps = torch.linspace(-1, 1, batch.shape[3])
    return steps.view(1, 1, 1, -1), steps.view(1, 1, -1, 1)


def _standardise(batch: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(batch, (1, 2, 3), keepdim=True)
    return (batch - mean) / (deviation + 1e-3)


def _cover(batch: Tensor, probability: float) -> Tensor:
    count = len(batch)
    inside = _chance(count, probability)
    for axis in _coordinates(batch):
        inside = inside & ((axis - _spread(count, 1)).abs() < 0.3 + _spread(count, 0.15))
    return batch.masked_fill(inside, 0)


def _misalign(batch: Tensor, turn_deg: float, zoom: float, shift: float) -> Tensor:
    count = len(batch)
    angle, scale = _spread(count, math.radians(turn_deg)), _spread(count, zoom).exp()
    wide, tall = scale * _spread(count, zoom / 2).exp(), scale
    rows = [wide * angle.cos(), -tall * angle.sin(), _spread(count, shift)]
    rows += [wide * angle.sin(), tall * angle.cos(), _spread(count, shift)]
    grid = functional.affine_grid(torch.cat(rows, 1).view(count, 2, 3), list(batch.shape), align_corners=False)
    return functional.grid_sample(batch, grid, padding_mode="border", align_corners=False)
