"""What a network is asked to get right on each batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien_training.learners import augment
from mien_training.learners.occluders import Occluders

OCCLUDED_SHARE = 0.25
SOFTENING = 2.0  # A teacher's and its student's logits are divided by this, so that unlikely labels teach too.
MILD = 0.3  # This is the strength of the spoiling in the gentler of a student's two views.


class Batch(NamedTuple):
    """Its fields are those of `Examples`, with each label's weight folded into `targets`."""

    inputs: Tensor
    targets: Tensor
    asked: Tensor
    uncovered: Tensor


Forward = Callable[[Tensor], Tensor]
Objective = Callable[[Forward, Batch], Tensor]


def cross_entropy(logits: Tensor, batch: Batch) -> Tensor:
    """Return each example's loss, among the labels that it was asked about."""
    logits = logits[:, : batch.targets.shape[1]].masked_fill(~batch.asked, -1e4)
    return -(batch.targets * logits.log_softmax(1)).sum(1)


@dataclass
class Supervised:
    """The network learns the labels of varied inputs."""

    vary: Callable[[Tensor], Tensor]

    def __call__(self, network: Forward, batch: Batch) -> Tensor:
        return cross_entropy(network(self.vary(batch.inputs)), batch).mean()


@dataclass
class SupervisedWithOcclusion:
    """The network learns the labels of faces, and in its last output whether something was drawn over them."""

    occluders: Occluders
    mirror: bool

    def __call__(self, network: Forward, batch: Batch) -> Tensor:
        views, covered = self.occluders(batch.inputs, OCCLUDED_SHARE)
        logits = network(augment.spoil(augment.reframe(views, mirror=self.mirror), 2 * MILD))
        occlusion = functional.binary_cross_entropy_with_logits(logits[:, -1], covered, reduction="none")
        # A dataset in which real hands are common can teach neither answer.
        return (cross_entropy(logits, batch) + torch.where(batch.uncovered, occlusion, 0)).mean()


@dataclass
class Distilled:
    """The network learns a teacher's answers on the very pictures that it sees, and on blends of two.

    The teacher sees each picture clean. The student sees it twice, mildly and badly spoilt, and so learns to answer
    in poor light what the teacher would in good.
    """

    teacher: Forward
    share: float
    occluders: Occluders | None
    mirror: bool

    def __call__(self, network: Forward, batch: Batch) -> Tensor:
        count, classes = batch.targets.shape
        views = self.occluders(batch.inputs, OCCLUDED_SHARE)[0] if self.occluders else augment.erase(batch.inputs, 0.3)
        views = augment.reframe(views, mirror=self.mirror)
        blend = torch.where(augment.chance(count, 0.4), torch.rand(count, 1, 1, 1) / 2, 0)
        views = augment.standardise(torch.lerp(views, views.roll(1, 0), blend))
        with torch.no_grad():
            taught = self.teacher(views)
        opinions = (taught[:, :classes] / SOFTENING).softmax(1)
        spoilt = torch.cat([augment.spoil(views, MILD), augment.spoil(views.flip(3) if self.mirror else views)])
        losses = []
        for logits in network(spoilt).chunk(2):
            imitation = SOFTENING * functional.cross_entropy(logits[:, :classes] / SOFTENING, opinions)
            labelled = torch.where(blend.flatten() == 0, cross_entropy(logits, batch), 0).mean()
            losses.append(self.share * imitation + (1 - self.share) * labelled)
            if self.occluders:
                losses.append(functional.binary_cross_entropy_with_logits(logits[:, -1], taught[:, -1].sigmoid()))
        return torch.stack(losses).sum() / 2


def inference(network: nn.Module) -> Forward:
    """Return a trained network as a function, in half precision on a GPU."""
    where = next(network.parameters()).device
    precision = torch.bfloat16 if where.type == "cuda" else torch.float32
    network.to(precision).eval()
    return lambda batch: network(batch.to(precision)).float()
