"""Whether a live face can be read at all, and whether it shows anything."""

import math

import cv2
import numpy as np

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.model.features import Sight

MAX_YAW_DEG, MAX_PITCH_DEG = 35.0, 25.0
MIN_SIZE_PX = 28.0
MIN_SIGNAL_TO_NOISE = 1.5  # pure noise gives 1, and a well-lit face over 5
NOISY = 2.5  # under this ratio, it is noise that makes the mesh doubt a face
ROUNDING_NOISE = 0.3  # grey levels
# Smooth shading cancels under this kernel, and what is left of noise is six times as large (Immerkaer, 1996).
NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
MIN_PRESENCE = 12.0  # clear portraits score over 17, and most of those with the eyes covered score under this
SLIGHT_DEG, FAR_DEG = 5.0, 12.0  # between a face and its resting reference


def obstacle(sight: Sight) -> Reason | None:
    """Why no label should be trusted for this sight."""
    yaw, pitch, _ = sight.landmarks.head.pose
    if sight.landmarks.size < MIN_SIZE_PX:
        return "small"
    doubted = sight.landmarks.presence < MIN_PRESENCE
    if max(map(signal_to_noise, sight.views.values()), default=math.inf) < (NOISY if doubted else MIN_SIGNAL_TO_NOISE):
        return "dark"
    if abs(yaw) > MAX_YAW_DEG or abs(pitch) > MAX_PITCH_DEG:
        return "turned"
    return "covered" if doubted else None


def signal_to_noise(view: Array) -> float:
    """Return the contrast of the middle of a face over its noise. Exposure and skin tone scale both alike."""
    margin = len(view) // 4
    middle = view[margin : -margin // 2, margin:-margin]
    residue = cv2.norm(cv2.filter2D(middle, cv2.CV_16S, NOISE_KERNEL), cv2.NORM_L1) / middle.size
    return float(cv2.meanStdDev(middle)[1].mean()) / max(math.sqrt(math.pi / 2) * residue / 6, ROUNDING_NOISE)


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
