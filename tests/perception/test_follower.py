from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from mien.face.points import SUBSETS
from mien.face.roi import Shift
from mien.perception.follower import VIEW, Look
from mien.pipeline.camera import CameraPipeline
from mien.pipeline.models import Models
from mien.pipeline.options import Options
from mien.pyramid import Pyramid
from support import RESTING, SMILING, STORY, SURPRISED, scene


@pytest.fixture(scope="module")
def models():
    with closing(Models(Options(threads=1, every_frame=True))) as models:
        models.load()
        yield models


def apart(face, other):
    return np.linalg.norm((face.points - other.points)[SUBSETS["inner"], :2], axis=1).mean() / other.head.scale


def follow(models, image, anchor, shift=(0, 0)):
    look = Look(VIEW.square(anchor.face).shifted(Shift(*shift)), None)
    return models.follower.follow(Pyramid(image), [look], [anchor])[0]


def anchor_in(models, image):
    return models.follower.anchor(Pyramid(image), models.finder.find(image), 0)[0]


def test_it_gives_the_meshs_points_for_the_anchors_own_picture(models, clip):
    anchor = anchor_in(models, clip[RESTING])
    assert apart(follow(models, clip[RESTING], anchor), anchor.face) < 1e-6


@pytest.mark.parametrize("frame", [SMILING, SURPRISED])
def test_it_makes_up_most_of_the_way_from_rest_to_an_expression(models, clip, frame):
    anchor, (truth,) = anchor_in(models, clip[RESTING]), models.finder.find(clip[frame])
    shift = np.subtract(VIEW.square(truth)[:2], VIEW.square(anchor.face)[:2])
    face = follow(models, clip[frame], anchor, shift)
    assert np.abs(face.shape - truth.shape)[48:].mean() < 0.5 * np.abs(anchor.face.shape - truth.shape)[48:].mean()


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_it_finds_a_face_that_is_a_little_off_and_declines_one_that_is_far_off(models, clip, direction):
    anchor = anchor_in(models, clip[RESTING])
    eyes_apart = np.multiply(direction, anchor.face.head.scale)
    assert apart(follow(models, clip[RESTING], anchor, 0.06 * eyes_apart), anchor.face) < 0.015
    assert follow(models, clip[RESTING], anchor, 0.2 * eyes_apart) is None


def test_it_measures_most_frames_and_the_mesh_still_checks_each_third_of_a_second(models, clip):
    pipeline, meshed = CameraPipeline(models, "cam0"), []
    for index, image in enumerate(clip[:90]):
        pipeline.process(image, index / 30)
        meshed += [index for track in pipeline.perception.memories if not track.measurement.followed]
    assert len(meshed) < 30 and max(after - before for before, after in pairwise([*meshed, 90])) <= 10


@pytest.mark.parametrize("gone", [20, 23, 26])
def test_it_does_not_go_on_with_a_face_that_has_gone(models, clip, gone):
    pipeline, empty = CameraPipeline(models, "cam0"), scene(size=clip[0].shape[1::-1])
    results = [pipeline.process(image, index / 30) for index, image in enumerate([*clip[:gone], empty])]
    assert [len(result.faces) for result in results[-2:]] == [1, 0]


@pytest.mark.parametrize("step", [4, 6, 8])
def test_an_expression_that_comes_between_two_frames_is_read_against_the_reference(recognizer, clip, step):
    results = [recognizer.process(clip[index], index / 30) for index in range(0, len(clip), step)]
    events = [event for result in results for event in result.events]
    assert [event.label for event in events if event.type == "expression"] == STORY
