import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.face.crop import cut
from mien.face.networks import FULL_RANGE
from mien.perception.detector import MAX_TILES, plan_scans
from mien.perception.finder import Finder
from mien.perception.mesh import Mesh
from mien.runtime import open_runtime
from support import RESTING, SMILING, scene


@pytest.fixture(scope="module")
def finder():
    return Finder(open_runtime())


@given(st.integers(1, 8000), st.integers(1, 8000), st.floats(0, 1), st.floats(0, 1))
def test_far_scans_cover_every_point_of_any_frame(width, height, across, down):
    regions = [scan.region for scan in plan_scans(width, height) if scan.detector == FULL_RANGE]
    assert len(regions) <= MAX_TILES
    assert any(max(abs(across * width - r.x), abs(down * height - r.y)) <= r.side / 2 + 1e-6 for r in regions)


@pytest.mark.parametrize("x", [100, 640, 1180])
def test_finds_a_small_face_anywhere_in_a_wide_frame(finder, clip, x):
    (face,) = finder.find(scene((clip[RESTING], x, 300, 88), size=(1280, 720)))
    assert face.size < 65
    assert face.region.x == pytest.approx(x, abs=15)


def test_finds_a_face_that_fills_the_frame(finder, clip):
    region = finder.find(clip[RESTING])[0].region
    (face,) = finder.find(cut(clip[RESTING], region._replace(side=region.side * 0.8), 480))
    assert face.size > 350


@pytest.mark.parametrize("frame", [RESTING, SMILING])
def test_the_narrow_mesh_puts_the_points_where_the_whole_one_does(finder, clip, frame):
    region = finder.find(clip[frame])[0].region
    tracking_mesh = Mesh(open_runtime(), "narrow")
    (whole,), (narrow,) = (mesh.measure(clip[frame], [region]) for mesh in (finder.mesh, tracking_mesh))
    assert np.linalg.norm(narrow.points - whole.points, axis=1).mean() < 0.01 * whole.size
    assert tracking_mesh.measure(clip[frame], [region._replace(x=-region.side)]) == [None]


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (480, 640, 3)])
def test_noise_holds_no_face(finder, shape):
    assert finder.find(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []
