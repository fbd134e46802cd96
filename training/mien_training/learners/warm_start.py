"""This module lets a network go on from the weights of one in a bundle."""

from dataclasses import replace

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from mien.arrays import Array
from mien.errors import MienError
from mien.model.fusion import softmax
from mien_training.learners.contract import Examples

STATISTICS_FROM = 256  # The normalisation layers take their first statistics from this many examples.


def some(examples: Examples) -> Array:
    """Return enough inputs for `load`, spread evenly over the examples."""
    return examples.inputs[:: max(len(examples.inputs) // STATISTICS_FROM, 1)]


@torch.no_grad()
def load(network: nn.Sequential, graph: onnx.ModelProto, inputs: Array) -> None:
    """Make a staged network compute what `graph` does. Any further output of the network keeps its own weights.

    Export folds each normalisation into its convolution, so each is set to undo its own effect on these inputs.
    """
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.graph.initializer}
    given = [[stored[name] for name in node.input[1:]] for node in graph.graph.node if node.op_type in ("Conv", "Gemm")]
    *convolutions, last = (layer for layer in network if isinstance(layer, nn.Conv2d | nn.Linear))
    shapes = [layer.weight.shape for layer in convolutions], last.in_features
    if shapes != ([weights.shape for weights, _ in given[:-1]], given[-1][0].shape[1]):
        raise MienError("the network of `start` has other `stages`; copy them from its manifest.json")
    values = torch.tensor(inputs).float()
    for layer in network.eval():
        if isinstance(layer, nn.Conv2d):
            weights, biases = given.pop(0)
            layer.weight.copy_(weights)
        elif isinstance(layer, nn.BatchNorm2d):
            layer.running_var, layer.running_mean = variance, mean = torch.var_mean(values, (0, 2, 3))
            layer.weight.copy_((variance + layer.eps).sqrt())
            layer.bias.copy_(mean + biases)
        values = layer(values)
    for own, values in zip(last.parameters(), given[0], strict=True):
        own[: len(values)] = values[: len(own)]


def labelled(examples: Examples, logits: Array) -> Examples:
    """Return the examples with the softmax of `logits` as the targets of those that had none."""
    targets = np.copy(examples.targets)
    targets[~targets.any(axis=1)] = softmax(logits[:, : targets.shape[1]])
    return replace(examples, targets=targets)
