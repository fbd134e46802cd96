"""The contracts that every runtime and flow engine must keep."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from mien import MienError
from mien.face import models
from mien.flow import open_flow
from mien.runtime import open_runtime


@pytest.fixture(params=["onnxruntime"])
def network(request):
    with closing(open_runtime(request.param)) as runtime:
        yield runtime.load(models.graphs("mesh"))


@pytest.fixture(params=["cpu"])
def flow(request):
    with closing(open_flow(request.param)) as engine:
        yield engine


def test_a_batch_equals_its_rows_and_results_belong_to_the_caller(network):
    batch = np.random.default_rng(0).random((3, 3, 192, 192), np.float32)
    together = network.submit(batch).result()
    alone = [network.submit(row[None]).result() for row in batch]
    for output, parts in zip(together, zip(*alone, strict=True), strict=True):
        np.testing.assert_allclose(output, np.concatenate(parts), atol=1e-3)
    assert abs(together[0][0] - together[0][1]).max() > 0.01


def test_flow_is_in_pixels_from_the_reference_to_the_image(flow):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((48, 48)), (0, 0), 1.5)
    texture = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    shifts = np.array([(2, 0), (0, -1.5), (0, 0)])
    moved = [cv2.warpAffine(texture, np.column_stack([np.eye(2), shift]), (48, 48)) for shift in shifts]
    fields = flow.submit(np.array([texture] * 3), np.array(moved)).result()
    flow.submit(np.array(moved), np.array([texture] * 3)).result()
    assert (fields.shape, fields.dtype) == ((3, 48, 48, 2), np.float32)
    np.testing.assert_allclose(np.median(fields, axis=(1, 2)), shifts, atol=0.2)


@pytest.mark.parametrize(("opener", "name"), [(open_runtime, "tensorrt"), (open_flow, "vpi")])
def test_a_named_back_end_that_is_missing_is_an_error(opener, name):
    with pytest.raises(MienError, match=name):
        opener(name)
