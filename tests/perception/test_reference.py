from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mien.face.landmarks import Landmarks
from mien.face.pose import Head
from mien.model.features import AlignedFace
from mien.observation import Quality
from mien.perception import quality
from mien.perception.reference import NeutralReferences
from mien.perception.template import AppearanceTemplate


def face(yaw=0, pitch=0, size=100, presence=25, gap=0.0):
    points, rotation = np.zeros((468, 3)), cv2.Rodrigues(np.radians([-pitch, -yaw, 0]))[0]
    points[14, 1] = gap
    return AlignedFace({}, Landmarks(points, Head(rotation, 1, np.zeros(3)), (0, 0, size, size), presence), {})


def show(references, neutral_score, times_s, calm=True, sharpness=1, occlusion=None, obstacle=None, **seen):
    prediction = SimpleNamespace(face=face(**seen), neutral_score=neutral_score)
    template, assessed = AppearanceTemplate(np.ones(1), sharpness), Quality(100, 9, 25, occlusion, obstacle)
    for t_s in times_s:
        references.consider(prediction, template, assessed, t_s, calm=calm)
    return prediction


def held(references, neutral_score, t_s, **seen):
    return show(references, neutral_score, (t_s, t_s + 0.1), **seen)


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (face(30, 20), None),
        (face(-40), "turned"),
        (face(0, 30), "turned"),
        (face(size=20), "small"),
        (face(presence=5), "covered"),
    ],
)
def test_obstacles(seen, reason):
    assert quality.assess(seen, None).obstacle == reason


@pytest.mark.parametrize(("presence", "occlusion", "reason"), [(25, 0.9, "covered"), (5, 0.1, None), (5, 0.0, None)])
def test_a_bundles_occlusion_overrules_the_meshs_doubt(presence, occlusion, reason):
    assert quality.assess(face(presence=presence), occlusion).obstacle == reason


@pytest.mark.parametrize(
    "hidden",
    [{"obstacle": "covered"}, {"obstacle": "covered", "occlusion": 0.9}, {"occlusion": 0.35}],
    ids=["by the mesh", "by the bundle", "perhaps"],
)
def test_a_covered_face_never_becomes_the_reference(hidden):
    references = NeutralReferences(0.6)
    held(references, 0.99, 0, **hidden)
    assert references.nearest(face().landmarks) is None
    uncovered = held(references, 0.7, 1, occlusion=0.05)
    held(references, 0.99, 60, **hidden)
    assert references.nearest(face().landmarks) is uncovered


def test_a_face_is_a_stranger_once_a_new_reference_serves_and_until_the_old_one_returns():
    references = NeutralReferences(0.6)
    held(references, 0.9, 0)
    references.suspend()
    assert not references.replaced
    held(references, 0.9, 1)
    assert references.replaced
    references.restore_if(lambda descriptor: True)
    assert not references.replaced


@pytest.mark.parametrize(
    ("later", "replaces"),
    [
        ({"neutral_score": 0.85, "t_s": 1}, True),
        ({"neutral_score": 0.7, "t_s": 1}, False),
        ({"neutral_score": 0.7, "t_s": 60}, True),
        ({"neutral_score": 0.3, "t_s": 3600}, False),
        ({"neutral_score": 0.85, "t_s": 3600, "calm": False}, False),
        ({"neutral_score": 0.99, "t_s": 1, "calm": False}, True),
        ({"neutral_score": 0.85, "t_s": 1, "sharpness": 0.6}, False),
        ({"neutral_score": 0.85, "t_s": 1, "gap": 0.1}, False),
    ],
    ids=["better", "worse", "worse but fresh", "held", "held and subtle", "relaxed", "blurred", "talking"],
)
def test_what_replaces_the_neutral_reference(later, replaces):
    references = NeutralReferences(0.6)
    first, second = held(references, 0.8, 0), held(references, **later)
    assert references.nearest(face().landmarks) is (second if replaces else first)


def test_a_moment_of_neutral_within_an_expression_is_no_reference():
    references = NeutralReferences(0.6)
    for frame, neutral_score in enumerate([0.2, 0.7, 0.7, 0.3, 0.7, 0.2]):
        show(references, neutral_score, [frame / 30])
    assert references.nearest(face().landmarks) is None


def test_each_pose_has_its_own_reference():
    references = NeutralReferences(0.6)
    frontal, turned = held(references, 0.9, 0), held(references, 0.85, 1, yaw=25)
    assert references.nearest(face(5).landmarks) is frontal and references.nearest(face(20).landmarks) is turned


def test_a_suspended_reference_waits_for_its_own_face():
    references = NeutralReferences(0.6)
    first = held(references, 0.9, 0)
    references.suspend()
    references.restore_if(lambda descriptor: False)
    assert references.nearest(face().landmarks) is None
    references.restore_if(lambda descriptor: True)
    assert references.nearest(face().landmarks) is first
