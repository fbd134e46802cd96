import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.service.governor import MIN_FPS, SATURATED, Governor


def settle(governor, frame_s, seconds=60, camera_fps=30):
    """The rates at which a daemon runs whose frames each take `frame_s`."""
    rates = []
    for _ in range(seconds):
        rates.append(min(camera_fps, governor.max_fps or camera_fps, 1 / frame_s))
        governor.update(None, rates[-1] * frame_s, rates[-1])
    return rates


@pytest.mark.parametrize(
    ("temperatures", "limit"), [([89], None), ([91], 10), ([91, 85], 10), ([91, None], 10), ([91, 80, 85], None)]
)
def test_heat_has_hysteresis(temperatures, limit):
    governor = Governor()
    for temperature in temperatures:
        governor.update(temperature, 0.1, 30)
    assert governor.max_fps == limit
    assert (governor.reason is None) == (limit is None)


@given(st.floats(0.031, 0.15))
def test_a_daemon_that_falls_behind_settles_with_time_to_spare_and_recovers(frame_s):
    governor = Governor()
    rates = settle(governor, frame_s)
    assert len(set(rates[-30:])) == 1
    assert MIN_FPS <= rates[-1] <= SATURATED / frame_s
    assert "cannot keep up" in governor.reason
    assert settle(governor, 0.003)[-1] == 30
    assert governor.max_fps is None


def test_a_short_stall_changes_nothing():
    governor = Governor()
    assert settle(governor, 0.2, seconds=2) and governor.max_fps is None
