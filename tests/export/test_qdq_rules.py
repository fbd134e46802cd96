import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from mien.model.bundle import DEFAULT, open_bundle
from mien_export.qdq_rules import violations


@pytest.mark.parametrize("graphs", open_bundle().networks(), ids=lambda graphs: graphs.name)
def test_every_graph_that_tensorrt_is_given_keeps_its_rules(graphs):
    for path in filter(None, (graphs.fp32, graphs.int8_tensorrt)):
        assert list(violations(onnx.load(path))) == []


def test_the_cpus_form_breaks_them():
    found = " ".join(violations(onnx.load(DEFAULT / "flow.int8-cpu.onnx")))
    assert "int8 zero point of 0" in found and "float bias" in found


def first(model, kind):
    return next(node for node in model.graph.node if node.op_type == kind)


def feeding(model, position):
    return next(node for node in model.graph.node if node.output[0] == first(model, "Conv").input[position])


def rescale(model, scale):
    name = feeding(model, 0).input[1]
    next(t for t in model.graph.initializer if t.name == name).CopyFrom(
        numpy_helper.from_array(np.float32(scale), name)
    )


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda model: setattr(model.opset_import[0], "version", 21), "opset 21"),
        (lambda model: setattr(first(model, "Conv"), "op_type", "QLinearConv"), "not an operator"),
        (lambda model: rescale(model, 0), "positive scales"),
        (lambda model: rescale(model, [1, 1]), "one scale"),
        (lambda model: feeding(model, 0).input.pop(), "constant scale and zero point"),
        (lambda model: setattr(feeding(model, 1).attribute[0], "i", 1), "by output channel"),
        (lambda model: first(model, "Conv").input.__setitem__(0, "feature"), "not quantised"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_rule_is_enforced(damage, complaint):
    model = onnx.load(DEFAULT / "flow.int8-tensorrt.onnx")
    damage(model)
    assert complaint in " ".join(violations(model))
