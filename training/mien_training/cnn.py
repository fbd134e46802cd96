"""The convolutional classifier and its training loop."""

import hashlib
import warnings
from collections.abc import Callable
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn
from tqdm import trange

from mien_export.tflite_graph import OPSET
from mien_training.examples import Examples
from mien_training.recipe import CnnSettings

BATCH = 128


def build(shape: tuple[int, ...], stages: list[list[int]], classes: int) -> nn.Sequential:
    """Only operators that every runtime fuses in INT8. The head sees position, since faces are aligned."""
    channels, side, _ = shape
    layers: list[nn.Module] = []
    for widths in stages:
        for width in widths:
            layers += [
                nn.Conv2d(channels, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(True),
            ]
            channels = width
        layers.append(nn.MaxPool2d(2))
        side //= 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.3), nn.Linear(channels * side * side, classes))


def fit(
    examples: Examples,
    settings: CnnSettings,
    augment: Callable[[Tensor], Tensor],
    seed: int,
    checkpoints: Path,
) -> nn.Module:
    """Train, or carry on from the last epoch that the same data, settings and seed reached."""
    torch.manual_seed(seed)
    inputs, targets = torch.from_numpy(examples.inputs), torch.from_numpy(examples.targets)
    network = build(inputs.shape[1:], settings.stages, targets.shape[1])
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    weights = targets.mean(0).clamp(min=1e-3) ** -settings.balance
    loss = nn.CrossEntropyLoss(weights / (weights * targets.mean(0)).sum(), label_smoothing=0.01)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = max(len(inputs) // BATCH, 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=steps * settings.epochs + 1, pct_start=0.15
    )
    digest = hashlib.sha256(msgspec.json.encode([settings, seed]))
    digest.update(examples.inputs.tobytes() + examples.targets.tobytes())
    checkpoint, done = checkpoints / f"{digest.hexdigest()[:24]}.pt", 0
    if checkpoint.exists():
        done, network_state, optimiser_state, schedule_state = torch.load(checkpoint)
        network.load_state_dict(network_state)
        optimiser.load_state_dict(optimiser_state)
        schedule.load_state_dict(schedule_state)
    checkpoints.mkdir(parents=True, exist_ok=True)
    # Twice as fast where the processor has it, and far slower where it does not.
    bfloat16 = torch.cpu._is_avx512_bf16_supported()
    for epoch in trange(done, settings.epochs, initial=done, total=settings.epochs, desc="epochs", disable=None):
        torch.manual_seed(seed * settings.epochs + epoch)
        for rows in torch.split(torch.randperm(len(inputs)), BATCH)[:steps]:
            batch = augment(inputs[rows]).contiguous(memory_format=torch.channels_last)
            with torch.autocast("cpu", enabled=bfloat16):
                logits = network(batch)
            optimiser.zero_grad()
            loss(logits.float(), targets[rows]).backward()
            optimiser.step()
            schedule.step()
        partial = checkpoint.with_suffix(".partial")
        torch.save((epoch + 1, network.state_dict(), optimiser.state_dict(), schedule.state_dict()), partial)
        partial.replace(checkpoint)
    return network.eval()


def save_onnx(network: nn.Module, shape: tuple[int, ...], path: Path) -> None:
    with warnings.catch_warnings():
        # The newer exporter cannot write the opset that TensorRT needs.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            (torch.zeros(1, *shape),),
            path,
            input_names=["feature"],
            output_names=["logits"],
            dynamic_axes={"feature": {0: "n"}, "logits": {0: "n"}},
            opset_version=OPSET,
            dynamo=False,
        )
