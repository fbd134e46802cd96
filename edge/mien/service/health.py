"""What the heartbeat says."""

import time
from collections.abc import Sequence

from mien.events.protocol import CameraPulse, Health, Heartbeat
from mien.service.feed import Feed


class Monitor:
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self._feeds = feeds
        self._started_s = self._polled_s = time.monotonic()
        self._cpu_s = time.process_time()
        self._processed = {feed.name: 0 for feed in feeds}

    def pulse(self) -> Heartbeat:
        """Rates cover the time since the last call."""
        now_s, cpu_s = time.monotonic(), time.process_time()
        elapsed_s = now_s - self._polled_s
        telemetry = {
            "uptime_s": round(now_s - self._started_s, 1),
            "cpu_percent": round(100 * (cpu_s - self._cpu_s) / elapsed_s, 1),
        }
        self._polled_s, self._cpu_s = now_s, cpu_s
        faults = [f"{feed.name} is down: {feed.detail}" for feed in self._feeds if feed.state == "down"]
        starting = any(feed.state == "starting" for feed in self._feeds)
        health: Health = "degraded" if faults else "starting" if starting else "ok"
        cameras = [self._camera(feed, elapsed_s) for feed in self._feeds]
        return Heartbeat(health, "; ".join(faults) or None, telemetry, cameras)

    def _camera(self, feed: Feed, elapsed_s: float) -> CameraPulse:
        before, self._processed[feed.name] = self._processed[feed.name], feed.processed
        fps = round((self._processed[feed.name] - before) / elapsed_s, 1)
        last = feed.last
        boxes = [face.box for face in last.faces] if last and feed.state == "up" else []
        return CameraPulse(feed.name, feed.state, fps, feed.dropped, last.capture_us if last else None, boxes)
