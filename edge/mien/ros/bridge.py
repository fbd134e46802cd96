"""A daemon's events on the ROS4HRI topics, and its health on /diagnostics."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from hri_msgs.msg import Expression, IdsList, NormalizedRegionOfInterest2D
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from std_msgs.msg import Header

from mien.events import client
from mien.ros import names

FACES = "/humans/faces"
# Both are reliable, which also serves a subscriber that asks for best effort. Only the list is kept for late joiners.
SAMPLES = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
WAIT_S, REPORT_S = 0.1, 1.0
LEVELS = {"ok": DiagnosticStatus.OK, "up": DiagnosticStatus.OK, "down": DiagnosticStatus.ERROR}


@dataclass
class _Face:
    id: str
    roi: Any
    expression: Any
    named: bool = False  # The last expression published had a word.


def run(socket_path: Path, frame_ids: Mapping[str, str], ros_arguments: Sequence[str]) -> None:
    """Publish until KeyboardInterrupt, through any number of daemons."""
    rclpy.init(args=["mien", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    node, executor = rclpy.create_node("mien"), SingleThreadedExecutor()
    executor.add_node(node)
    bridge, report_s = Bridge(node, frame_ids), 0.0
    try:
        with client.subscribe(socket_path, frames=True, reconnect=True) as events:
            while True:
                if event := events.get(WAIT_S):
                    bridge.take(event)
                if time.monotonic() >= report_s:
                    bridge.report(connected=events.state.health is not None)
                    report_s = time.monotonic() + REPORT_S
                executor.spin_once(timeout_sec=0)  # This serves parameters, and /clock under use_sim_time.
    finally:
        bridge.lose_all()
        node.destroy_node()
        rclpy.shutdown()


class Bridge:
    def __init__(self, node: Any, frame_ids: Mapping[str, str]) -> None:
        self._node, self._frame_ids = node, frame_ids
        self._tracked = node.create_publisher(IdsList, f"{FACES}/tracked", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", QoSProfile(depth=10))
        self._faces: dict[int, _Face] = {}
        self._run_id = ""
        self._heartbeat: client.Heartbeat | None = None
        self._list(self._header())

    def take(self, event: client.Event) -> None:
        match event:
            case client.Hello():
                self._run_id = event.run_id
            case client.Heartbeat():
                self._heartbeat = event
            case client.FaceFound():
                name = names.face_id(self._run_id, event.face)
                kinds = {"roi": NormalizedRegionOfInterest2D, "expression": Expression}
                publishers = (self._node.create_publisher(kinds[t], f"{FACES}/{name}/{t}", SAMPLES) for t in kinds)
                self._faces[event.face] = _Face(name, *publishers)
                self._list(self._header(event))
            case client.FaceLost():
                face = self._faces.pop(event.face)
                self._list(self._header(event))
                self._node.destroy_publisher(face.roi)
                self._node.destroy_publisher(face.expression)
            case client.Expression(label=None):  # A hidden face is in no frame.
                self._express(self._faces[event.face], self._header(event), None, event.scores)
            case client.Frame():
                self._frame(event)

    def report(self, *, connected: bool) -> None:
        if not (connected and (beat := self._heartbeat)):
            statuses = [_status("daemon", "down", "it is not answering", {})]
        else:
            statuses = [_status("daemon", beat.health, beat.reason, beat.telemetry)]
            for camera in beat.cameras:
                values = {name: camera[name] for name in ("source", "fps", "dropped")}
                statuses.append(_status(f"camera {camera.camera}", camera.state, None, values))
        self._diagnostics.publish(DiagnosticArray(header=self._header(), status=statuses))

    def lose_all(self) -> None:
        self._faces.clear()
        self._list(self._header())

    def _frame(self, frame: client.Frame) -> None:
        header = self._header(frame)
        self._list(header)
        # Publish on every frame, since a subscriber learns of a face's topics only after its first events.
        for seen in frame.faces:
            if face := self._faces.get(seen.face):
                edges = dict(zip(("xmin", "ymin", "xmax", "ymax"), map(float, seen.box), strict=True))
                face.roi.publish(NormalizedRegionOfInterest2D(header=header, c=1.0, **edges))
                self._express(face, header, seen.label, seen.scores)

    def _express(self, face: _Face, header: Any, label: str | None, scores: Mapping[str, float]) -> None:
        """Publish the label's ROS4HRI word. One empty message withdraws a word that no longer holds."""
        word = names.expression(label, Expression)
        if word or face.named:
            confidence = float(scores[label]) if word and label else 0.0
            face.expression.publish(Expression(header=header, expression=word, confidence=confidence))
        face.named = bool(word)

    def _list(self, header: Any) -> None:
        self._tracked.publish(IdsList(header=header, ids=[face.id for face in self._faces.values()]))

    def _header(self, event: client.Event | None = None) -> Any:
        """Return a header stamped with ROS's present less the frame's age, taken on a clock that never steps."""
        age_ns = time.monotonic_ns() - 1000 * event.capture_us if event else 0
        stamp = Time(nanoseconds=max(self._node.get_clock().now().nanoseconds - age_ns, 0)).to_msg()
        return Header(stamp=stamp, frame_id=self._frame_ids.get(event.camera, event.camera) if event else "")


def _status(name: str, state: str, reason: str | None, values: Mapping[str, object]) -> Any:
    return DiagnosticStatus(
        level=LEVELS.get(state, DiagnosticStatus.WARN),
        name=f"mien: {name}",
        message=f"{state}: {reason}" if reason else state,
        hardware_id="mien",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
