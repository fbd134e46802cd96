"""Random changes to a batch of features that leave its labels true. New tensors go to torch's default device."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def pixels(batch: Tensor, *, mirror: bool = True) -> Tensor:
    """Reframe standardised views, spoil them, and blank a patch of some."""
    return standardise(erase(spoil(reframe(batch, mirror=mirror)), 0.4))


def reframe(batch: Tensor, *, mirror: bool = True) -> Tensor:
    """Mirror and misalign views, and bend them as a turn of the head or a wide lens would."""
    batch = torch.where(chance(len(batch), mirror / 2), batch.flip(3), batch)
    return _misalign(batch, turn_deg=10, zoom=0.12, shift=0.1, bend=0.12)


def spoil(batch: Tensor, strength: float = 1.0) -> Tensor:
    """Relight and blur views, and add noise. At full strength, some look as if they were filmed in the dark."""
    count = len(batch)
    low, high = batch.amin((1, 2, 3), keepdim=True), batch.amax((1, 2, 3), keepdim=True)
    batch = ((batch - low) / (high - low + 1e-3) + 0.02) ** spread(count, 0.6 * strength).exp()
    across, down = coordinates(batch)
    batch = batch * (1 + spread(count, 0.45 * strength) * across + spread(count, 0.3 * strength) * down)
    soft = blur(batch, 3, 3)
    batch = batch + spread(count, strength) * (batch - soft)
    for height, width in ((3, 3), (1, 5), (5, 1)):  # These are a small or unfocused face, and motion either way.
        batch = torch.where(chance(count, 0.1 * strength), blur(soft, height, width), batch)
    grain = torch.randn_like(batch)
    grain = torch.where(chance(count, 0.5), grain, 2 * blur(grain, 3, 3))  # Compression and scaling smear noise.
    batch = standardise(standardise(batch) + grain * strength * spread(count, 0.75).pow(4))
    # A face with very little contrast is not stretched to unit variance when it is measured.
    return batch * torch.where(chance(count, 0.1 * strength), 0.7 + spread(count, 0.3), 1)


def flow(batch: Tensor, *, mirror: bool = True) -> Tensor:
    """Mirror, misalign, rescale and blank flow fields, and add the drift of imperfect alignment."""
    count = len(batch)
    mirrored = torch.cat([-batch[:, :1], batch[:, 1:]], 1).flip(3)
    batch = _misalign(torch.where(chance(count, mirror / 2), mirrored, batch), turn_deg=4, zoom=0.08, shift=0.06)
    across, down = coordinates(batch)
    offset, by_x, by_y = torch.randn(3, count, 2, 1, 1) * 0.08
    blotches = functional.interpolate(torch.randn(count, 2, 7, 7), batch.shape[2:], mode="bilinear")
    drift = offset + by_x * across + by_y * down + blotches * spread(count, 0.15)
    return erase(batch * spread(count, 0.3).exp() + drift, 0.3)


def spread(count: int, limit: float) -> Tensor:
    """Return one value for each view, drawn evenly from `-limit` to `limit`."""
    return (torch.rand(count, 1, 1, 1) * 2 - 1) * limit


def chance(count: int, probability: float) -> Tensor:
    return torch.rand(count, 1, 1, 1) < probability


def coordinates(batch: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's and each row's place, from -1 to 1."""
    steps = torch.linspace(-1, 1, batch.shape[3])
    return steps.view(1, 1, 1, -1), steps.view(1, 1, -1, 1)


def standardise(batch: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(batch, (1, 2, 3), keepdim=True)
    return (batch - mean) / (deviation + 1e-3)


def blur(batch: Tensor, height: int, width: int) -> Tensor:
    padded = functional.pad(batch, (width // 2, width // 2, height // 2, height // 2), "replicate")
    return functional.avg_pool2d(padded, (height, width), 1)


def erase(batch: Tensor, probability: float) -> Tensor:
    count = len(batch)
    inside = chance(count, probability)
    for axis in coordinates(batch):
        inside = inside & ((axis - spread(count, 1)).abs() < 0.3 + spread(count, 0.15))
    return batch.masked_fill(inside, 0)


def _misalign(batch: Tensor, turn_deg: float, zoom: float, shift: float, bend: float = 0.0) -> Tensor:
    count, (across, down) = len(batch), coordinates(batch)
    angle, scale = spread(count, math.radians(turn_deg)), spread(count, zoom).exp()
    wide, tall = scale * spread(count, zoom / 2).exp(), scale
    bulge = (1 - across**2) * (1 - down**2 / 2)  # The middle of a face is nearest, so a turn moves it furthest.
    x = wide * angle.cos() * across - tall * angle.sin() * down + spread(count, shift) + spread(count, bend) * bulge
    y = wide * angle.sin() * across + tall * angle.cos() * down + spread(count, shift) + spread(count, bend / 2) * bulge
    return functional.grid_sample(batch, torch.stack([x[:, 0], y[:, 0]], 3), padding_mode="border", align_corners=True)
