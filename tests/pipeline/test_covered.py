"""A hand or a mask makes a face `covered`, and nothing else does."""

import cv2
import numpy as np

from mien.capture import recordings
from mien_training.datasets import london
from support import measurements


def faces_of(recognizer, path):
    return [(t_s, face) for image, t_s in recordings.frames(path) for face in recognizer.process(image, t_s).faces]


def test_a_real_hand_covers_a_face_only_while_it_is_there(recognizer, data):
    faces = faces_of(recognizer, data / "clips/pexels-wolfgang-langer.mp4")
    covered_s = [t_s for t_s, face in faces if face.reason == "covered"]
    assert any(4.4 < t_s < 6 for t_s in covered_s), "her hand lies over her mouth and nose"
    assert all(2.2 < t_s < 10.5 for t_s in covered_s), "her hand is in the picture only then"


def test_people_who_walk_up_are_not_covered(recognizer, data):
    faces = faces_of(recognizer, data / "clips/intel/face-demographics-walking-and-pause.gif")
    assert sum(face.label is not None for _, face in faces) > 20
    assert [t_s for t_s, face in faces if face.reason == "covered"] == []


def test_a_masked_face_is_covered_and_gets_no_reference(recognizer, data):
    t_s, reasons = 0, []
    for person in london.people(data / "london", "test")[:10]:
        image = cv2.resize(cv2.imread(str(person.resting)), (300, 300), interpolation=cv2.INTER_AREA)
        cv2.ellipse(image, (150, 207), (62, 44), 0, 0, 360, (225, 200, 160), -1, cv2.LINE_AA)
        recognizer.process(np.zeros((8, 8, 3), np.uint8), t_s)  # A new size of frame ends the last person's track.
        results = [recognizer.process(image, t_s := t_s + 0.1) for _ in range(12)]
        assert not any(face.has_reference for face in measurements(results))
        reasons += [face.reason for face in results[-1].faces]
    assert len(reasons) >= 8 and set(reasons) == {"covered"}
