import math

import pytest

from mien_training.evaluation.timelines import answer, false_events, first_s


def timeline(*changes):
    return [(-math.inf, None), *changes]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([], None),
        ([(3, "fear")], "fear"),
        ([(10, "neutral"), (11, "fear")], "fear"),
        ([(10, "neutral"), (11.2, "fear")], "fear"),
        ([(10, "neutral"), (11.3, "fear")], "neutral"),
        ([(10, "fear"), (10.9, "neutral"), (11.55, "fear")], "fear"),
        ([(10, "fear"), (11, None)], None),
        ([(0, "anger"), (10.9, "fear"), (12, "anger"), (30, None)], "fear"),
    ],
    ids=["none", "earlier", "longest", "settling", "late", "in two parts", "null", "outside the clip"],
)
def test_the_answer_is_the_label_that_stands_longest_after_half_a_second(changes, expected):
    assert answer(timeline(*changes), 10, 12) == expected


@pytest.mark.parametrize(
    ("label", "start_s", "expected"),
    [("fear", 0, 1), ("fear", 1.5, 1.5), ("fear", 2, 4), ("fear", 9, 9), ("neutral", 4, math.inf), ("x", 0, math.inf)],
)
def test_when_a_label_first_stood(label, start_s, expected):
    assert first_s(timeline((1, "fear"), (2, "neutral"), (4, "fear")), label, start_s) == expected


@pytest.mark.parametrize(("start_s", "expected"), [(0, 3), (3, 2), (3.5, 1), (6, 0)])
def test_false_events_are_announcements_of_anything_but_neutral_and_null(start_s, expected):
    changes = (1, "fear"), (2, "neutral"), (3, "anger"), (4, None), (5, "anger")
    assert false_events(timeline(*changes), start_s) == expected
