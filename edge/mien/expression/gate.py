"""Whether a live face can be read at all, and whether it shows anything."""

import cv2

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.model.features import Sight

MAX_YAW_DEG, MAX_PITCH_DEG = 35.0, 25.0
MIN_SIZE_PX = 28.0
MIN_BRIGHTNESS = 16.0  # mean grey level of 255


def obstacle(sight: Sight) -> Reason | None:
    """Why no label should be trusted for this sight."""
    yaw, pitch, _ = sight.landmarks.head.pose
    if sight.landmarks.size < MIN_SIZE_PX:
        return "small"
    if any(cv2.mean(view)[0] < MIN_BRIGHTNESS for view in sight.views.values()):
        return "dark"
    if abs(yaw) > MAX_YAW_DEG or abs(pitch) > MAX_PITCH_DEG:
        return "turned"
    return None


def gated(fused: Array, neutral: int, looks_neutral: float) -> Array:
    """Raise neutral to what appearance alone gives it, scaling the other labels down to fit.

    Talk and head turns move a face as much as expressions do, so motion says which expression but not whether.
    """
    if looks_neutral <= fused[neutral]:
        return fused
    scores: Array = fused * ((1 - looks_neutral) / (1 - fused[neutral]))
    scores[neutral] = looks_neutral
    return scores
