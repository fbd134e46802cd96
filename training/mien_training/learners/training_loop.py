"""The training loop that every network shares."""

import io
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from mien.arrays import Array
from mien.files import write_whole
from mien_training.learners.contract import Examples
from mien_training.recipe import Schedule
from mien_training.store import checkpoint_folder

CHECKPOINT_S = 20.0
Vary = Callable[[Tensor], Tensor]

log = logging.getLogger("mien")


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    network: nn.Module, examples: Examples, schedule: Schedule, vary: Vary, seed: int, varied_by: object = None
) -> None:
    """Train in place, or carry on from where the same network, data, schedule and seed were interrupted.

    An epoch sees one random example of each dataset row, so a long clip counts no more than a still. `varied_by`
    is whatever else decides what `vary` does.
    """
    start = [tensor.numpy() for tensor in network.state_dict().values()]
    digest = joblib.hash([repr([network, schedule, seed, varied_by]), start, vars(examples)], coerce_mmap=True)
    checkpoint = checkpoint_folder() / f"{digest}.pt"
    where = device()
    torch.backends.cudnn.deterministic = True
    network.to(where, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    _, firsts, counts = np.unique(examples.rows, return_index=True, return_counts=True)
    targets = torch.from_numpy(examples.targets)
    shares = targets[torch.from_numpy(firsts)].mean(0)
    weights = shares.clamp(min=1e-3) ** -schedule.balance
    loss = nn.CrossEntropyLoss((weights / (weights * shares).sum()).to(where), label_smoothing=0.01)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    steps = max(len(firsts) // schedule.batch, 1)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, total_steps=steps * schedule.epochs + 8, pct_start=0.15
    )
    parts: list[Any] = [network, optimiser, rates]
    done, *states = torch.load(checkpoint, where) if checkpoint.exists() else [0]
    for part, state in zip(parts, states, strict=False):
        part.load_state_dict(state)
    # Twice as fast where the processor has it, and far slower where it does not.
    bfloat16 = where.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    started_s = saved_s = time.monotonic()
    for epoch in trange(done, schedule.epochs, initial=done, total=schedule.epochs, delay=30, disable=None):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(random.integers(2**31))
        for rows in np.array_split(random.permutation(firsts + random.integers(counts)), steps):
            batch = vary(torch.from_numpy(examples.inputs[rows]).float())
            with torch.autocast("cpu", enabled=bfloat16):
                logits = network(batch.to(where, memory_format=torch.channels_last))
            optimiser.zero_grad()
            loss(logits.float(), targets[rows].to(where)).backward()
            optimiser.step()
            rates.step()
        if (last := epoch + 1 == schedule.epochs) or time.monotonic() - saved_s >= CHECKPOINT_S:
            _save([epoch + 1, *(part.state_dict() for part in (parts[:1] if last else parts))], checkpoint)
            saved_s = time.monotonic()
            if not sys.stderr.isatty() and saved_s - started_s >= CHECKPOINT_S:
                log.info("epoch %d of %d", epoch + 1, schedule.epochs)
    network.cpu().eval()


def outputs(network: nn.Module, inputs: Array, batch: int = 32) -> Array:
    network.to(device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    with torch.no_grad():
        parts = [torch.tensor(inputs[at : at + batch]) for at in range(0, len(inputs), batch)]
        results = [network(p.to(device(), torch.float32, memory_format=torch.channels_last)).cpu() for p in parts]
    network.cpu()
    return torch.cat(results).contiguous().numpy()


def _save(state: object, path: Path) -> None:
    torch.save(state, content := io.BytesIO())
    write_whole(path, content.getvalue(), private=True)
