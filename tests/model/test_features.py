import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import local_binary_pattern
from skimage.filters import gabor

from mien.face.align import View
from mien.face.landmarks import Landmarks
from mien.flow import open_flow
from mien.model import fusion
from mien.model.features import Displacement, Flow, Gabor, Geometry, Lbp, align_face, texture
from mien.model.features.shape import DEFORMATIONS
from mien.perception.finder import Finder
from mien.runtime import open_runtime
from support import RESTING, SMILING, SURPRISED

VIEW = View(64, 1.7, 0.33, "eyes")


@pytest.fixture(scope="module")
def see():
    finder = Finder(open_runtime("onnxruntime"))
    return lambda image, view=VIEW, rest=None: align_face(image, finder.find(image)[0], [view], rest)


def test_gabor_matches_scikit_image():
    image = np.random.default_rng(0).normal(size=(20, 40)).astype(np.float32)
    filters = [(1 / length, turn * math.pi / 8) for length in texture.WAVELENGTHS_PX for turn in range(8)]
    expected = [np.hypot(*gabor(image.astype(float), frequency, angle, n_stds=6)) for frequency, angle in filters]
    assert len(expected) == 24
    np.testing.assert_allclose(texture.gabor_magnitudes(image), expected, atol=2e-4)


@given(st.integers(0, 999), st.floats(0.3, 2))
def test_lbp_matches_scikit_image_but_for_ties_and_the_order_of_bins(seed, blur):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).random((60, 60)), blur)
    image = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    counts = np.zeros((59, 59))
    expected = local_binary_pattern(image, 8, 2, "nri_uniform")[2:-2, 2:-2].astype(int)
    np.add.at(counts, (texture.uniform_patterns(image), expected), 1)
    assert min(counts.max(axis=0).sum(), counts.max(axis=1).sum()) >= 0.995 * expected.size


def test_the_still_features_have_the_published_sizes(see, clip):
    face = see(clip[SMILING])
    assert [len(feature.measure(face)) for feature in (Gabor(VIEW), Lbp(VIEW), Geometry())] == [10800, 64 * 59, 2287]


def test_deformations_follow_the_face(see, clip):
    rest, smile, gape = (Geometry().measure(see(clip[at]))[-9:] for at in (RESTING, SMILING, SURPRISED))
    assert dict(zip(DEFORMATIONS, smile - rest, strict=True))["mouth width"] > 0.05
    assert max(zip(gape - rest, DEFORMATIONS, strict=True))[1] == "mouth opening"


@pytest.mark.parametrize(("align", "moves"), [("head", False), ("eyes", False), ("first", True)])
def test_only_the_first_frames_transform_sees_the_head_move(see, clip, align, moves):
    view = View(64, 1.7, 0.33, align)
    rest = see(clip[RESTING], view)
    lowered = Landmarks.of(rest.landmarks.points + np.array([0, 6, 0]))
    face = align_face(np.roll(clip[RESTING], 6, axis=0), lowered, [view], rest)
    expected = [0, 10 * 6 / rest.landmarks.eyes.scale * moves]
    flow = Flow(view, 16).submit([face], [rest], open_flow("cpu")).result()[0]
    points = Displacement("68", align).submit([face], [rest], None).result().reshape(68, 2)
    assert np.median(flow, axis=(1, 2)) == pytest.approx(expected, abs=0.06)
    assert points.mean(axis=0) == pytest.approx(expected, abs=0.06)


def test_two_eye_alignment_undoes_roll_and_scale(see, clip):
    face = see(clip[RESTING]).landmarks
    turn = cv2.getRotationMatrix2D((300, 200), 25, 0.7)
    points = np.column_stack([face.points[:, :2] @ turn[:, :2].T + turn[:, 2], face.points[:, 2] * 0.7])
    turned = VIEW.cut(cv2.warpAffine(clip[RESTING], turn, (640, 480)), Landmarks.of(points))
    assert cv2.absdiff(turned, VIEW.cut(clip[RESTING], face)).mean() < 2


def test_flow_channels():
    grids = np.array([3, -4, -1.5, 0], np.float32).reshape(1, 2, 2, 1).transpose(0, 2, 3, 1)  # (3, -4) and (-1.5, 0)
    channels = Flow(VIEW, 4, ("abs_dy", "intensity", "angle", "wheel")).encode(grids)[0, :, 0]
    assert channels[:3].ravel() == pytest.approx([4, 0, 5, 1.5, -0.2952, 1], abs=1e-4)
    assert channels[3:, 1] == pytest.approx([0.7, 1, 1]), "leftwards is cyan, as pale as it is slow"


def test_a_vote_goes_by_weight_and_a_near_tie_by_probability():
    answers = [np.array([0.51, 0.49]), np.array([0.0, 1.0])]
    assert fusion.fuse(answers, [np.array([0.6, 0.6]), np.array([0.4, 0.4])], "vote").argmax() == 0
    assert fusion.fuse(answers, [np.array([0.53, 0.53]), np.array([0.47, 0.47])], "vote").argmax() == 1


@pytest.mark.parametrize(("votes", "winner"), [("aab", "a"), ("abba", "a"), ("aabb", "b"), ("aabbc", "b"), ("", None)])
def test_a_tied_tally_goes_to_the_later_label(votes, winner):
    tally = fusion.Tally()
    for label in votes:
        tally.add(label)
    assert tally.winner == winner
