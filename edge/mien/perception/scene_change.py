"""Sparing the detectors where an empty scene stays as it was."""

import math

import cv2

from mien.arrays import Array
from mien.face.crop import cut
from mien.perception.detector import Scan
from mien.perception.settings import SETTINGS

THUMBNAIL_PX = 48


class SceneChangeFilter:
    def __init__(self) -> None:
        self._scanned: dict[Scan, tuple[Array, float]] = {}  # Each scan has a thumbnail, and when it last ran.

    def forget(self) -> None:
        self._scanned.clear()

    def take_changed(self, image: Array, scans: list[Scan], t_s: float) -> list[Scan]:
        """Return the scans whose picture has changed or that last ran long ago, and count them as run."""
        changed = []
        for scan in scans:
            large = cut(image, scan.region, 2 * THUMBNAIL_PX)
            thumbnail = cv2.resize(large, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
            before, scanned_s = self._scanned.get(scan, (thumbnail, -math.inf))
            if t_s - scanned_s > SETTINGS.rescan_s or cv2.norm(thumbnail, before, cv2.NORM_INF) > SETTINGS.scene_change:
                self._scanned[scan] = thumbnail, t_s
                changed.append(scan)
        return changed
