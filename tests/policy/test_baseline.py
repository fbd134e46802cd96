"""Recorded observations of real clips give the events that they gave before, with no camera and no runtime."""

import json
from pathlib import Path

import pytest

from policy.record_baseline import CLIPS, EVENTS, replay


@pytest.mark.parametrize("clip", CLIPS)
def test_a_recording_gives_its_baseline(clip):
    events = map(json.loads, EVENTS.read_bytes().splitlines())
    expected = [event for event in events if event["camera"] == Path(clip).stem]
    assert any(event["type"] == "expression" for event in expected)
    assert list(map(json.loads, replay(clip))) == expected, "if this is meant, run tests/policy/record_baseline.py"
