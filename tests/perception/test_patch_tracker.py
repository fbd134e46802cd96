import numpy as np
import pytest

from mien.face.roi import Shift
from mien.perception.finder import Finder
from mien.perception.patch_tracker import PatchTracker
from mien.runtime import open_runtime
from mien.tracking.settings import TrackingSettings
from support import RESTING, SURPRISED

TOLERATED = TrackingSettings().steady_coast_change
# Each crop leaves the face this many times its size above, below, to the left and to the right of its centre.
CROPS = {"room": (0.9, 0.9, 1, 1), "at the left": (0.9, 0.9, 0.45, 1), "filling the frame": (0.55, 0.55, 0.5, 0.5)}


@pytest.fixture(scope="module")
def finder():
    return Finder(open_runtime())


@pytest.fixture(params=CROPS.values(), ids=CROPS)
def crop(request, finder, clip):
    (face,) = finder.find(clip[RESTING])
    (x, y), (above, below, left, right) = face.region[:2], np.multiply(request.param, face.size)
    return np.s_[max(int(y - above), 0) : int(y + below), int(x - left) : int(x + right)]


@pytest.mark.parametrize("shift", [(6, 0), (-6, 0), (0, 6), (0, -6)])
@pytest.mark.parametrize("expected", [0, 1], ids=["unexpected", "expected"])
def test_a_face_that_only_moves_is_followed_even_at_the_frames_edge(finder, clip, crop, shift, expected):
    image = clip[RESTING]
    patch = PatchTracker(image[crop], *finder.find(image[crop]))
    motion = patch.motion(np.roll(image, shift, (1, 0))[crop], Shift(*np.multiply(shift, expected)))
    assert motion.shift == pytest.approx(shift, abs=1) and motion.change < TOLERATED


def test_an_expression_is_a_change(finder, clip, crop):
    patch = PatchTracker(clip[RESTING][crop], *finder.find(clip[RESTING][crop]))
    assert patch.motion(clip[SURPRISED][crop], Shift()).change > TrackingSettings().coast_change
