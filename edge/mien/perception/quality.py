"""Whether a face can be read at all."""

import math

import cv2
import numpy as np

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.face.landmarks import Landmarks
from mien.model.features import AlignedFace
from mien.observation import Quality
from mien.perception.settings import SETTINGS

ROUNDING_NOISE = 0.3  # Whole grey levels leave this much noise in any picture.
# Smooth shading cancels under this kernel, and what is left of noise is six times as large (Immerkaer, 1996).
NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)


def assess(face: AlignedFace, occlusion: float | None) -> Quality:
    """`occlusion` is the bundle's probability that the face is covered, if it gives one."""
    landmarks, ratio = face.landmarks, max(map(signal_to_noise, face.views.values()), default=math.inf)
    covered = landmarks.presence < SETTINGS.min_presence if occlusion is None else occlusion > SETTINGS.max_occlusion
    return Quality(landmarks.size, ratio, landmarks.presence, occlusion, _obstacle(landmarks, ratio, covered))


def signal_to_noise(view: Array) -> float:
    """Return the contrast of the middle of a face over its noise."""
    margin = len(view) // 4
    middle = view[margin : -margin // 2, margin:-margin]
    residue = cv2.norm(cv2.filter2D(middle, cv2.CV_16S, NOISE_KERNEL), cv2.NORM_L1) / middle.size
    return float(cv2.meanStdDev(middle)[1].mean()) / max(math.sqrt(math.pi / 2) * residue / 6, ROUNDING_NOISE)


def _obstacle(face: Landmarks, ratio: float, covered: bool) -> Reason | None:
    yaw, pitch, _ = face.head.pose
    if face.size < SETTINGS.min_size_px:
        return "small"
    doubtful = covered or face.presence < SETTINGS.min_presence
    if ratio < (SETTINGS.noisy_signal_to_noise if doubtful else SETTINGS.min_signal_to_noise):
        return "dark"
    if abs(yaw) > SETTINGS.max_yaw_deg or abs(pitch) > SETTINGS.max_pitch_deg:
        return "turned"
    return "covered" if covered else None
