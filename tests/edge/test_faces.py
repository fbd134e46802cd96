import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.face.align import View
from mien.face.crop import Square
from mien.face.detect import MAX_TILES, plan_scans
from mien.face.find import Finder
from mien.face.landmarks import Mesh
from mien.face.pose import Head
from mien.runtime import open_runtime
from support import RESTING, SMILING, scene

NOSE_TIP = 4


@pytest.fixture(scope="module")
def finder():
    return Finder(open_runtime())


@given(st.floats(90, 110), st.floats(90, 110), st.floats(60, 120), st.floats(-math.pi, math.pi))
def test_a_point_of_a_cut_maps_back_to_where_it_came_from(x, y, side, angle):
    image = cv2.GaussianBlur(np.pad(np.ones((2, 2), np.float32), 99), (0, 0), 3)  # a blob at (100, 100)
    square = Square(x, y, side, angle)
    moments = cv2.moments(square.cut(image, 96))
    centre = [moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5, 1]
    assert square.to_image(96) @ centre == pytest.approx([100, 100], abs=0.05)


@given(st.floats(-50, 250), st.floats(-50, 250), st.floats(20, 300), st.floats(-math.pi, math.pi))
def test_the_middle_of_a_cut_is_that_of_the_whole_however_it_is_converted(x, y, side, angle):
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8), (200, 200))
    square = Square(x, y, side, angle)
    whole = cv2.cvtColor(square.cut(image, 64), cv2.COLOR_BGR2GRAY)
    middle = square.cut(image, 64, conversion=cv2.COLOR_BGR2GRAY, middle=(32, 48))
    assert cv2.absdiff(middle, whole[8:56, 16:48]).max() <= 2


@given(st.integers(1, 8000), st.integers(1, 8000), st.floats(0, 1), st.floats(0, 1))
def test_far_scans_cover_every_point_of_any_frame(width, height, across, down):
    regions = [scan.region for scan in plan_scans(width, height) if scan.detector == "far"]
    assert len(regions) <= MAX_TILES
    assert any(max(abs(across * width - r.x), abs(down * height - r.y)) <= r.side / 2 + 1e-6 for r in regions)


@pytest.mark.parametrize("x", [100, 640, 1180])
def test_finds_a_small_face_anywhere_in_a_wide_frame(finder, clip, x):
    (face,) = finder.find(scene((clip[RESTING], x, 300, 88), size=(1280, 720)))
    assert face.size < 65
    assert face.region.x == pytest.approx(x, abs=15)


def test_finds_a_face_that_fills_the_frame(finder, clip):
    region = finder.find(clip[RESTING])[0].region
    (face,) = finder.find(region._replace(side=region.side * 0.8).cut(clip[RESTING], 480))
    assert face.size > 350


@pytest.mark.parametrize("frame", [RESTING, SMILING])
def test_the_narrow_mesh_puts_the_points_where_the_whole_one_does(finder, clip, frame):
    region = finder.find(clip[frame])[0].region
    follower = Mesh(open_runtime(), "narrow")
    (whole,), (narrow,) = (mesh.measure(clip[frame], [region]) for mesh in (finder.mesh, follower))
    assert np.linalg.norm(narrow.points - whole.points, axis=1).mean() < 0.01 * whole.size
    assert follower.measure(clip[frame], [region._replace(x=-region.side)]) == [None]


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (480, 640, 3)])
def test_noise_holds_no_face(finder, shape):
    assert finder.find(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


@pytest.mark.parametrize(("axis", "turn", "nose_moves"), [(0, (0, -1, 0), (1, 0)), (1, (-1, 0, 0), (0, -1))])
def test_yaw_is_positive_rightwards_and_pitch_upwards(finder, clip, axis, turn, nose_moves):
    face = finder.find(clip[RESTING])[0]
    frontal = face.head.to_head(face.points)
    turned = frontal @ cv2.Rodrigues(np.radians(20) * np.array(turn, float))[0].T
    assert (turned - frontal)[NOSE_TIP, :2] @ nose_moves > 0.1
    head = Head.fit(turned * 80 + 200)
    assert head.pose == pytest.approx(20 * np.eye(3)[axis], abs=1e-3)
    assert head.scale == pytest.approx(80)


def test_roll_is_clockwise_and_alignment_undoes_it(finder, clip):
    upright = clip[RESTING]
    tilted = cv2.warpAffine(upright, cv2.getRotationMatrix2D((320, 240), -25, 0.7), (640, 480))
    before, after = (finder.find(image)[0] for image in (upright, tilted))
    assert after.head.pose[2] - before.head.pose[2] == pytest.approx(25, abs=2)
    view = View(48, 1.8, 0.3)
    assert np.corrcoef(view.cut(upright, before).ravel(), view.cut(tilted, after).ravel())[0, 1] > 0.9
