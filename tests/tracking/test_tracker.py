"""Scripted scenes, in which a person is a place and a descriptor, and no camera is needed."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.face.roi import RotatedRoi, Shift, is_new, separation
from mien.tracking.scheduler import DetectionScheduler
from mien.tracking.settings import TrackingSettings
from mien.tracking.track import Motion
from mien.tracking.tracker import Tracker


class Person(NamedTuple):
    who: int
    region: RotatedRoi

    @property
    def descriptor(self):
        return np.eye(8)[self.who]


def at(who, x, side=100):
    return Person(who, RotatedRoi(x, 0, side))


def play(scene, seconds, fps=30, change=0.0, scores=lambda t_s: (0.9, 0.1), **settings):
    """Returns who has each number in each frame, and when the mesh ran. The first person listed is in front."""
    tracker, frames, measured = Tracker(itertools.count(1), 2, TrackingSettings(**settings)), [], []
    for t_s in np.arange(round(seconds * fps)) / fps:
        people = scene(t_s)
        people = [one for at, one in enumerate(people) if is_new(one.region, [p.region for p in people[:at]])]

        def found(region, people=people):
            fitting = (person for person in people if 0.7 < person.region.side / region.side < 1.4)
            return next((person for person in fitting if separation(person.region, region) < 0.3), None)

        motions = {}
        for track, shift in tracker.expected_shifts(t_s).items():
            person = found(track.expected_region(t_s))
            moved = person and Shift(person.region.x - track.measurement.region.x, 0)
            motions[track] = Motion(moved, change) if person else Motion(shift, math.inf)
        tracker.coast(t_s, motions)
        regions = tracker.regions_to_measure(t_s)
        measured += [t_s for _ in regions]
        tracker.update(t_s, {track: found(region) for track, region in regions.items() if found(region)})
        search = tracker.take_search(t_s)
        tracker.admit(t_s, [person for person in people if search.scans and is_new(person.region, search.known)])
        for track in tracker.confirmed.values():
            if track in regions:
                track.note_scores(scores(t_s))
        frames.append({number: track.measurement.who for number, track in tracker.confirmed.items() if track.visible})
    return frames, np.array(measured)


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_a_face_is_confirmed_after_a_moment_and_a_flash_never_is(fps):
    frames, _ = play(lambda t_s: [at(0, 0), at(1, 300)] if t_s < 0.05 else [at(0, 0)], 1, fps)
    assert 0.09 <= frames.index({1: 0}) / fps <= 0.1 and all(frame in ({}, {1: 0}) for frame in frames)


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize(("away_s", "number"), [(0.5, 1), (1.2, 2)])
def test_a_number_survives_only_a_short_absence(away_s, number, fps):
    frames, _ = play(lambda t_s: [] if 1 < t_s < 1 + away_s else [at(0, 0)], 3, fps)
    assert frames[-1] == {number: 0}


@pytest.mark.parametrize("newcomer", [at(1, 200), at(1, 0, side=200)], ids=["elsewhere", "larger"])
def test_a_face_unlike_the_hidden_one_gets_its_own_number(newcomer):
    frames, _ = play(lambda t_s: [at(0, 0)] if t_s < 1 else [] if t_s < 1.2 else [newcomer], 1.8)
    assert frames[-1] == {2: 1}


@pytest.mark.parametrize("speed", [40, 100, 250])
def test_someone_who_passes_behind_another_keeps_the_number(speed):
    frames, _ = play(lambda t_s: [at(0, 0), at(1, speed * (t_s - 4))], 8)
    assert frames[-1] == {1: 0, 2: 1} and {1: 0} in frames


@pytest.mark.parametrize(("side", "last"), [(110, {1: 0, 2: 1}), (120, {1: 0, 3: 2})])
def test_at_the_limit_only_a_clearly_larger_face_takes_the_smallests_place(side, last):
    two = [at(0, 0, 150), at(1, 300)]
    assert play(lambda t_s: [*two, at(2, 600, side)] if t_s > 1 else two, 3, max_faces=2)[0][-1] == last


@pytest.mark.parametrize(
    ("conditions", "every"),
    [
        ({}, 4),
        ({"change": 2.0}, 2),
        ({"change": 3.0}, 1),
        ({"scores": lambda t_s: (0.9, 0.1) if t_s % 0.3 < 0.15 else (0.1, 0.9)}, 2),
        ({"every_frame": True}, 1),
    ],
    ids=["steady", "changing", "abrupt", "flickering scores", "every frame"],
)
def test_a_face_is_measured_as_often_as_it_changes(conditions, every):
    _, measured_s = play(lambda t_s: [at(0, 20 * t_s)], 3, **conditions)
    assert set(np.diff(30 * measured_s[measured_s > 1]).round()) == {every}
    assert set(np.diff(30 * measured_s[measured_s < 0.4]).round()) == {1}, "a young track is measured on every frame"


@given(st.lists(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 900)), max_size=5), min_size=1, max_size=12))
def test_the_limit_holds_and_numbers_only_rise(scenes):
    frames, _ = play(lambda t_s: [at(*one) for one in scenes[int(t_s * 2)]], len(scenes) / 2, 10, max_faces=3)
    first_seen = list(dict.fromkeys(number for frame in frames for number in frame))
    assert first_seen == list(range(1, len(first_seen) + 1)) and max(map(len, frames)) <= 3


@pytest.mark.parametrize("fps", [5, 30])
def test_every_scan_runs_once_a_period(fps):
    scheduler = DetectionScheduler(4)
    assert scheduler.take_due(0, 1.0) == [0, 1, 2, 3]
    assert [scan for frame in range(1, 2 * fps + 1) for scan in scheduler.take_due(frame / fps, 1.0)] == [
        0,
        1,
        2,
        3,
    ] * 2
    scheduler.hurry()
    assert len(scheduler.take_due(2, 1.0)) == 4
