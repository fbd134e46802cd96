"""The training loop that every network shares."""

import io
import logging
import sys
import time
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
from mien_training.learners.objectives import Batch, Objective
from mien_training.recipe import Schedule
from mien_training.store import checkpoint_folder

CHECKPOINT_S = 20.0
LABEL_SMOOTHING = 0.01

log = logging.getLogger("mien")


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    network: nn.Module, examples: Examples, schedule: Schedule, objective: Objective, seed: int, identity: object = None
) -> None:
    """Train in place, or carry on from where the same network, data, schedule and seed were interrupted.

    An epoch sees one random example for each draw of a dataset row, so a long clip counts no more than a still.
    `identity` is whatever else decides what `objective` does.
    """
    start = [tensor.numpy() for tensor in network.state_dict().values()]
    digest = joblib.hash([repr([network, schedule, seed, identity]), start, vars(examples)], coerce_mmap=True)
    checkpoint = checkpoint_folder() / f"{digest}.pt"
    where = device()
    torch.backends.cudnn.deterministic = True
    network.to(where, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    _, firsts, counts = np.unique(examples.rows, return_index=True, return_counts=True)
    draws = examples.draws[firsts]
    everything = _on_device(examples, np.average(examples.targets[firsts], 0, draws), schedule.balance)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    steps = max(int(draws.sum()) // schedule.batch, 1)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, total_steps=steps * schedule.epochs + 8, pct_start=0.15
    )
    parts: list[Any] = [network, optimiser, rates]
    done, *states = torch.load(checkpoint, where) if checkpoint.exists() else [0]
    for part, state in zip(parts, states, strict=False):
        part.load_state_dict(state)
    # Half precision is twice as fast where the processor has it, and far slower where it does not.
    bfloat16 = where.type == "cuda" or torch.cpu._is_avx512_bf16_supported()

    def forward(batch: Tensor) -> Tensor:
        with torch.autocast(where.type, torch.bfloat16, enabled=bfloat16):
            logits: Tensor = network(batch.contiguous(memory_format=torch.channels_last))
        return logits.float()

    started_s = saved_s = time.monotonic()
    for epoch in trange(done, schedule.epochs, initial=done, total=schedule.epochs, delay=30, disable=None):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(random.integers(2**31))
        drawn = np.repeat(np.arange(len(firsts)), (draws + random.random(len(firsts))).astype(int))
        order = random.permutation(firsts[drawn] + random.integers(counts[drawn]))
        if where.type == "cuda":  # A GPU plans its kernels anew for each size of batch.
            order = np.resize(order, steps * min(schedule.batch, len(order)))
        for rows in torch.from_numpy(order).to(where).tensor_split(steps):
            batch = Batch(*(values[rows] for values in everything))
            with where:
                loss = objective(forward, batch._replace(inputs=batch.inputs.float()))
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            rates.step()
        if (last := epoch + 1 == schedule.epochs) or time.monotonic() - saved_s >= CHECKPOINT_S:
            _save([epoch + 1, *(part.state_dict() for part in (parts[:1] if last else parts))], checkpoint)
            saved_s = time.monotonic()
            if not sys.stderr.isatty() and saved_s - started_s >= CHECKPOINT_S:
                log.info("epoch %d of %d", epoch + 1, schedule.epochs)
    network.cpu().eval()


def _on_device(examples: Examples, shares: Array, balance: float) -> Batch:
    """Return all the examples as one batch. `shares` says how common each label is."""
    shares = shares / shares.sum()
    weights = shares.clip(1e-3) ** -balance
    evenly = examples.asked * examples.targets.sum(axis=1, keepdims=True) / examples.asked.sum(axis=1, keepdims=True)
    targets = ((1 - LABEL_SMOOTHING) * examples.targets + LABEL_SMOOTHING * evenly) * weights / (weights @ shares)
    arrays = examples.inputs, targets.astype(np.float32), examples.asked, examples.uncovered
    return Batch(*(torch.tensor(values, device=device()) for values in arrays))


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
