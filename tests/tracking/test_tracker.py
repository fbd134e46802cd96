"""Scripted scenes, in which a person is a place and a descriptor, and no camera is needed."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.face.roi import RotatedRoi, Shift, is_new, separation
from mien.tracking.measurement import Motion
from mien.tracking.scheduler import DetectionScheduler
from mien.tracking.settings import TrackingSettings
from mien.tracking.tracker import Tracker


class Person(NamedTuple):
    who: int
    region: RotatedRoi
    turn_deg: tuple = (0, 0)
    presence: float = 25

    @property
    def descriptor(self):
        return np.eye(9)[self.who]

    @property
    def signature(self):
        """Everyone looks a little like everyone from the side."""
        return np.full(9, 1 / 3) if self.turn_deg[0] > 45 else self.descriptor


def at(who, x, side=100, yaw=0):
    return Person(who, RotatedRoi(x, 0, side), (yaw, 0))


def play(scene, seconds, fps=30, change=0.0, scores=lambda t_s: (0.9, 0.1), pan=lambda t_s: 0, lit=None, **settings):
    """Returns who has each number in each frame, and when the mesh ran. The first person listed is in front.

    `pan` is how far the camera has moved the picture, and `lit` says which frames show anything.
    """
    tracker, frames, measured = Tracker(itertools.count(1), 2, TrackingSettings(**settings)), [], []
    told_s = {}
    for index, t_s in enumerate(np.arange(round(seconds * fps)) / fps):
        dark = lit and not lit(index)
        people = [] if dark else [one._replace(region=one.region.shifted(Shift(pan(t_s)))) for one in scene(t_s)]
        people = [one for at, one in enumerate(people) if is_new(one.region, [p.region for p in people[:at]])]

        def found(region, people=people):
            fitting = (person for person in people if 0.7 < person.region.side / region.side < 1.4)
            return next((person for person in fitting if separation(person.region, region) < 0.3), None)

        motions = {}
        for track, shift in tracker.expected_shifts(t_s).items():
            person = found(track.expected_region(t_s))
            same = person and person.who == track.measurement.who
            moved = person and Shift(person.region.x - track.measurement.region.x, 0)
            motions[track] = Motion(moved, change) if same else Motion(shift, math.inf)
        regions = tracker.coast(t_s, motions)
        measured += [t_s for _ in regions]
        faces = {track: found(region) for track, region in regions.items() if found(region)}
        unsure = tracker.update(t_s, faces, regions if dark else ())
        pans = {track: Shift(pan(t_s) - pan(max(told_s.get(track, 0), track.measured_s))) for track in unsure}
        told_s |= dict.fromkeys(unsure, t_s)
        elsewhere = tracker.regions_after_pan(t_s, pans)
        tracker.settle(t_s, {track: found(region) for track, region in elsewhere.items() if found(region)})
        search = tracker.take_search(t_s)
        tracker.admit(t_s, [person for person in people if search.scans and is_new(person.region, search.known)])
        for track in tracker.confirmed.values():
            if track in regions:
                track.note(scores(t_s), 0)
        frames.append({number: track.measurement.who for number, track in tracker.confirmed.items() if track.visible})
    return frames, np.array(measured)


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_a_face_is_confirmed_after_a_moment_and_a_flash_never_is(fps):
    frames, _ = play(lambda t_s: [at(0, 0), at(1, 300)] if t_s < 0.05 else [at(0, 0)], 1, fps)
    assert 0.09 <= frames.index({1: 0}) / fps <= 0.1 and all(frame in ({}, {1: 0}) for frame in frames)


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize(("away_s", "x", "number"), [(0.5, 0, 1), (1.2, 0, 1), (3.4, 0, 1), (2, 400, 1), (4.2, 0, 2)])
def test_a_number_survives_an_absence_of_some_seconds(away_s, x, number, fps):
    frames, _ = play(lambda t_s: [at(0, 0)] if t_s <= 1 else [] if t_s < 1 + away_s else [at(0, x)], 6, fps)
    assert frames[-1] == {number: 0} and all(frame in ({}, {1: 0}, {number: 0}) for frame in frames)


@pytest.mark.parametrize("away_s", [0.1, 0.5, 2])
@pytest.mark.parametrize("newcomer", [at(1, 0), at(1, 200), at(1, 0, 200)], ids=["in its place", "elsewhere", "larger"])
def test_a_stranger_never_has_the_hidden_faces_number(newcomer, away_s):
    frames, _ = play(lambda t_s: [at(0, 0)] if t_s < 1 else [] if t_s < 1 + away_s else [newcomer], 4)
    assert frames[-1] == {2: 1} and {1: 1} not in frames


def test_a_stranger_who_comes_in_a_cut_loses_the_number_and_its_person_gets_it_back():
    frames, _ = play(lambda t_s: [at(1 if 1 < t_s < 3 else 0, 0)], 4)
    assert (frames[60], frames[-1]) == ({2: 1}, {1: 0}) and frames.count({1: 1}) < 15


@pytest.mark.parametrize(("who", "last"), [(0, {1: 0}), (1, {2: 1})])
def test_a_face_that_is_still_turning_back_is_judged_once_it_has(who, last):
    frames, _ = play(lambda t_s: [at(0, 0)] if t_s < 1 else [] if t_s < 2.2 else [at(who, 0, yaw=60 * (t_s < 3.5))], 5)
    assert (frames[100], frames[-1]) == ({1: who}, last)


def test_a_poor_fit_that_is_nothing_like_a_long_hidden_person_does_not_bring_them_back():
    misfit = at(1, 0)._replace(presence=3)
    frames, _ = play(lambda t_s: [at(0, 0)] if t_s < 1 else [misfit] if 2.2 < t_s < 2.5 else [], 3)
    assert not any(frames[31:])


@pytest.mark.parametrize("turn", [-200, 200])
def test_a_blurred_face_that_a_turn_of_the_camera_brings_to_a_hidden_ones_place_does_not_get_the_number(turn):
    def scene(t_s):
        return [at(0, 0)] if t_s < 1 else [at(1, -turn)._replace(presence=3)] if t_s > 1.1 else []

    frames, _ = play(scene, 2, pan=lambda t_s: turn * (t_s >= 1))
    assert frames[-1] == {2: 1} and {1: 1} not in frames


@given(st.sampled_from([10, 15, 30]), st.floats(-400, 400), st.floats(0.05, 0.6), st.floats(110, 250))
def test_no_turn_of_the_camera_changes_a_number(fps, turn, turn_s, apart):
    def pan(t_s):
        return float(np.interp(t_s, [1, 1 + turn_s], [0, turn]))

    frames, _ = play(lambda t_s: [at(who, who * apart) for who in range(3)], 2.5, fps, pan=pan)
    assert all(frame == {1: 0, 2: 1, 3: 2} for frame in frames[fps // 2 :])


@pytest.mark.parametrize(("fps", "every"), [(5, 2), (10, 2), (30, 2), (30, 3), (60, 2)])
def test_a_face_stays_in_view_under_a_strobed_lamp(fps, every):
    frames, _ = play(lambda t_s: [at(0, 0)], 3, fps, lit=lambda index: index % every == 0)
    assert all(frame == {1: 0} for frame in frames[fps // 2 :])


def test_a_face_is_hidden_soon_after_the_light_goes_out():
    frames, _ = play(lambda t_s: [at(0, 0)], 2, lit=lambda index: index < 30)
    assert frames[29] == {1: 0} and not any(frames[33:])


def test_at_the_limit_a_bystander_gets_the_place_only_of_a_face_that_stays_hidden():
    def scene(t_s):
        return [at(1, 300, 80)] + ([] if 1 < t_s < 1.5 or t_s > 3 else [at(0, 0)])

    frames, _ = play(lambda t_s: scene(t_s)[::-1], 5, max_faces=1)
    assert (frames[80], frames[-1]) == ({1: 0}, {2: 1})


@pytest.mark.parametrize(("x", "stays_s", "numbered"), [(30, 0.25, False), (30, 2, True), (80, 0.25, True)])
def test_a_newcomer_that_overlaps_a_face_must_stay_longer_for_a_number(x, stays_s, numbered):
    scenes = (
        lambda t_s, from_s=from_s: [at(0, 0), at(1, x)] if from_s < t_s < from_s + stays_s else [at(0, 0)]
        for from_s in np.arange(1, 2, 0.1)
    )
    assert any(2 in frame for scene in scenes for frame in play(scene, 3)[0]) == numbered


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


def scored_times(fps, lip_gap, seconds=4, **settings):
    """Returns when a face was scored, if it changes so much that it is measured on every frame."""
    tracker, scored = Tracker(itertools.count(1), 1, TrackingSettings(**settings)), []
    for t_s in np.arange(seconds * fps) / fps:
        tracker.expected_shifts(t_s)
        tracker.update(t_s, dict.fromkeys(tracker.coast(t_s, {}), at(0, 0)), ())
        tracker.admit(t_s, [at(0, 0)])
        for track in tracker.confirmed.values():
            track.note((0.9, 0.1), lip_gap(t_s))
            scored += [] if track.keeps_scores else [t_s]
    return np.array(scored)


def syllables(t_s):
    return 0.05 + 0.05 * math.sin(20 * t_s)


@pytest.mark.parametrize("fps", [10, 25, 30, 60])
def test_a_talking_face_is_scored_five_times_a_second(fps):
    scored_s = scored_times(fps, syllables)
    assert np.diff(scored_s[scored_s > 1]) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("lip_gap", "settings"),
    [(lambda t_s: 0.05 * t_s, {}), (lambda t_s: syllables(min(t_s, 1)), {}), (syllables, {"every_frame": True})],
    ids=["a mouth that only opens", "talk that has ended", "every frame"],
)
def test_any_other_face_is_scored_whenever_it_changes_abruptly(lip_gap, settings):
    scored_s = scored_times(30, lip_gap, **settings)
    assert np.diff(scored_s[scored_s > 3]) == pytest.approx(1 / 30)


@given(st.lists(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 900)), max_size=5), min_size=1, max_size=12))
def test_the_limit_holds_and_numbers_only_rise(scenes):
    frames, _ = play(lambda t_s: [at(*one) for one in scenes[int(t_s * 2)]], len(scenes) / 2, 10, max_faces=3)
    first_seen = list(dict.fromkeys(number for frame in frames for number in frame))
    assert first_seen == list(range(1, len(first_seen) + 1)) and max(map(len, frames)) <= 3


@pytest.mark.parametrize("fps", [5, 30])
def test_every_scan_runs_once_a_period(fps):
    scheduler = DetectionScheduler(4, 4)
    assert scheduler.take_due(0, 1.0) == [0, 1, 2, 3]
    assert [scan for frame in range(1, 2 * fps + 1) for scan in scheduler.take_due(frame / fps, 1.0)] == [
        0,
        1,
        2,
        3,
    ] * 2
    scheduler.hurry()
    assert len(scheduler.take_due(2, 1.0)) == 4


def test_the_scans_of_a_large_frame_are_spread_over_frames():
    scheduler = DetectionScheduler(30, 4)
    taken = [scheduler.take_due(frame / 30, 3.0) for frame in range(8)]
    assert max(map(len, taken)) == 4 and [scan for scans in taken for scan in scans] == list(range(30))
