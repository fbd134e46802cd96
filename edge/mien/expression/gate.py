"""Whether a live face can be read at all, and whether it shows anything."""

import cv2

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.model.features import Sight

MAX_YAW_DEG, MAX_PITCH_DEG = 35.0, 25.0
MIN_SIZE_PX = 28.0
MIN_BRIGHTNESS = 16.0  # mean grey level of 255
MIN_PRESENCE = 12.0  # clear portraits score over 17, and most of those with the eyes covered score under this
SLIGHT_DEG, FAR_DEG = 5.0, 12.0  # between a face and its resting reference


def obstacle(sight: Sight) -> Reason | None:
    """Why no label should be trusted for this sight."""
    yaw, pitch, _ = sight.landmarks.head.pose
    if sight.landmarks.size < MIN_SIZE_PX:
        return "small"
    if any(cv2.mean(view)[0] < MIN_BRIGHTNESS for view in sight.views.values()):
        return "dark"
    if abs(yaw) > MAX_YAW_DEG or abs(pitch) > MAX_PITCH_DEG:
        return "turned"
    return "covered" if sight.landmarks.presence < MIN_PRESENCE else None


def doubt_of_turn(turn_deg: float) -> float:
    """From 0 to 1, how far motion since rest may be the head's and not the face's."""
    return min(max((turn_deg - SLIGHT_DEG) / (FAR_DEG - SLIGHT_DEG), 0), 1)


def gated(fused: Array, neutral: int, looks_neutral: float) -> Array:
    """Raise neutral to what appearance alone gives it, scaling the other labels down to fit.

    Talk and head turns move a face as much as expressions do, so during them motion says which but not whether.
    """
    if looks_neutral <= fused[neutral]:
        return fused
    scores: Array = fused * ((1 - looks_neutral) / (1 - fused[neutral]))
    scores[neutral] = looks_neutral
    return scores
