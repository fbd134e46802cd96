"""This module runs parts of a bundle's networks as frozen encoders."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import onnx
from onnx.utils import Extractor

from mien.arrays import Array
from mien.errors import MienError
from mien.model.bundle import open_bundle
from mien.model.features import Feature
from mien.model.manifest import Cnn, Svm
from mien_export import graphs
from mien_training import store
from mien_training.recipe import InnerSettings, StartSettings
from mien_training.samples import as_fed


@dataclass(frozen=True)
class Frozen:
    feature: Feature
    graph: onnx.ModelProto

    @classmethod
    def up_to(cls, feature: Feature, graph: onnx.ModelProto, tensor: str) -> "Frozen":
        typed = onnx.shape_inference.infer_shapes(graph)
        return cls(feature, Extractor(typed).extract_model([graph.graph.input[0].name], [tensor]))

    def outputs(self, values: Array) -> Array:
        run = graphs.runner(self.graph)
        with store.opened() as kept:
            identity = [self.graph.SerializeToString(), repr(self.feature)]
            return kept.apply(lambda rows: run(as_fed(self.feature, rows)), identity, values, "encoding")


class BundledNetwork(NamedTuple):
    graph: onnx.ModelProto
    classifier: Cnn | Svm
    credits: tuple[str, ...]


def bundled(feature: Feature, settings: InnerSettings | StartSettings) -> BundledNetwork:
    """Return the FP32 network of the branch that `settings` names, which must read `feature`."""
    bundle = open_bundle(Path(settings.bundle) if settings.bundle else None)
    branch = bundle.manifest.branches.get(settings.branch)
    if not branch or not branch.network or branch.feature != feature:
        raise MienError(
            f"{bundle.folder} has no network named {settings.branch} that reads this branch's feature; copy the "
            "name and the feature from its manifest.json"
        )
    credits = bundle.manifest.provenance.get("data", {}).get(settings.branch, ())
    return BundledNetwork(onnx.load(bundle.folder / branch.network.fp32), branch.classifier, tuple(credits))


def inner(feature: Feature, settings: InnerSettings) -> tuple[Frozen, tuple[str, ...]]:
    """Return a CNN branch up to the end of one of its stages, and the credits for its data."""
    graph, _, credits = bundled(feature, settings)
    ends = [node.output[0] for node in graph.graph.node if node.op_type == "MaxPool"]
    if (settings.stage or 1) > len(ends):
        raise MienError(f"the network {settings.branch} has {len(ends)} stages; name one of them as `stage`")
    return Frozen.up_to(feature, graph, ends[(settings.stage or 0) - 1]), credits
