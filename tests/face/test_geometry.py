import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.face.align import View
from mien.face.crop import cut
from mien.face.pose import Head
from mien.face.roi import RotatedRoi
from mien.perception.finder import Finder
from mien.runtime import open_runtime
from support import RESTING

NOSE_TIP = 4


@pytest.fixture(scope="module")
def finder():
    return Finder(open_runtime())


@given(st.floats(90, 110), st.floats(90, 110), st.floats(60, 120), st.floats(-math.pi, math.pi))
def test_a_point_of_a_cut_maps_back_to_where_it_came_from(x, y, side, angle):
    image = cv2.GaussianBlur(np.pad(np.ones((2, 2), np.float32), 99), (0, 0), 3)  # a blob at (100, 100)
    square = RotatedRoi(x, y, side, angle)
    moments = cv2.moments(cut(image, square, 96))
    centre = [moments["m10"] / moments["m00"] + 0.5, moments["m01"] / moments["m00"] + 0.5, 1]
    assert square.to_image(96) @ centre == pytest.approx([100, 100], abs=0.05)


@given(st.floats(-50, 250), st.floats(-50, 250), st.floats(20, 300), st.floats(-math.pi, math.pi))
def test_the_middle_of_a_cut_is_that_of_the_whole_however_it_is_converted(x, y, side, angle):
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8), (200, 200))
    square = RotatedRoi(x, y, side, angle)
    whole = cv2.cvtColor(cut(image, square, 64), cv2.COLOR_BGR2GRAY)
    middle = cut(image, square, 64, conversion=cv2.COLOR_BGR2GRAY, middle=(32, 48))
    assert cv2.absdiff(middle, whole[8:56, 16:48]).max() <= 2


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
