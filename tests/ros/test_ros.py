"""On real rclpy and Fast DDS. `.ci/run` gives these tests a network of their own, with only loopback."""

import json
import os
import time
from collections import defaultdict

import cv2
import numpy as np
import pytest

from mien.events import protocol
from serving import BOX, serving
from support import MIEN, SIMULATORS, SMILING, until, wait_for

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not installed")


@pytest.fixture
def node(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 99))
    rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    yield rclpy.create_node("test")
    rclpy.shutdown()


def test_the_bridge(node, spawn, socket_path, tmp_path):
    from diagnostic_msgs.msg import DiagnosticArray
    from rosgraph_msgs.msg import Clock
    from std_msgs.msg import String

    for absent in ("cv2", "msgspec", "onnxruntime", "onnx"):
        (tmp_path / f"{absent}.py").write_text("raise ImportError")
    arguments = ["--frame-id", "a=head_optical", "--ros-args", "-r", "__node:=faces", "-p", "use_sim_time:=true"]
    bridge = spawn(*MIEN, "ros", *arguments, env={"PYTHONPATH": f"{tmp_path}:{SIMULATORS / 'ros'}"})
    clock, now = node.create_publisher(Clock, "/clock", 1), Clock()
    now.clock.sec = 5000
    heard = defaultdict(list)

    def listen(topic, quality=10):
        node.create_subscription(
            String, f"/humans/faces/{topic}", lambda m: heard[topic].append(json.loads(m.data)), quality
        )

    def hear(topic, condition, meanwhile=lambda: None):
        def spin():
            clock.publish(now)
            meanwhile()
            for _ in range(10):
                rclpy.spin_once(node, timeout_sec=0)
            return heard[topic] and condition(heard[topic][-1])

        wait_for(spin)
        return heard[topic][-1]

    def show(label):
        face = protocol.Face(7, BOX, (0, 0, 0), label, {"happiness": 0.75, "contempt": 0.25})
        return lambda: server.publish([protocol.Frame(time.monotonic_ns() // 1000 - 2_000_000, "a", [face])])

    node.create_subscription(DiagnosticArray, "/diagnostics", heard["health"].append, 10)
    listen("tracked", rclpy.qos.QoSProfile(depth=1, durability=rclpy.qos.DurabilityPolicy.TRANSIENT_LOCAL))
    assert hear("health", bool).status[0].level == b"\2"
    assert ("faces", "/") in wait_for(
        lambda: node.get_node_names_and_namespaces()[1:] and node.get_node_names_and_namespaces()
    )
    with serving(socket_path, [protocol.FaceFound(1, "a", 7, BOX)]) as server:
        (name,) = hear("tracked", lambda message: message["ids"])["ids"]
        listen(f"{name}/expression")
        listen(f"{name}/roi", rclpy.qos.qos_profile_sensor_data)
        smile = hear(f"{name}/expression", lambda message: message["stamp_s"], show("happiness"))
        assert (smile["expression"], smile["confidence"], smile["frame_id"]) == ("happy", 0.75, "head_optical")
        assert smile["stamp_s"] == pytest.approx(5000 - 2, abs=0.5)
        roi = hear(f"{name}/roi", bool, show("happiness"))
        assert [roi[edge] for edge in ("xmin", "ymin", "xmax", "ymax")] == pytest.approx(BOX)
        assert (
            hear(f"{name}/expression", lambda message: not message["expression"], show("contempt"))["confidence"] == 0
        )
        assert hear("health", lambda message: message.status[0].message == "ok").status[0].level == b"\0"
        now.clock.sec = 1000
        later = hear(f"{name}/roi", lambda message: message["stamp_s"] < 4000, show("happiness"))
        assert later["stamp_s"] == pytest.approx(1000 - 2, abs=0.5)
    hear("tracked", lambda message: not message["ids"])
    bridge.terminate()
    assert bridge.wait(10) == 0


def test_an_image_topic_is_a_source(node, daemon, clip):
    from sensor_msgs.msg import CompressedImage, Image

    picture = cv2.resize(clip[SMILING], (322, 240), interpolation=cv2.INTER_AREA)
    padded = np.pad(picture[..., ::-1].reshape(240, -1), ((0, 0), (0, 2)))
    raw = Image(height=240, width=322, encoding="rgb8", step=968, data=padded.tobytes())
    packed = CompressedImage(format="jpeg", data=cv2.imencode(".jpg", picture)[1].tobytes())
    topics = {"/head/image": raw, "/head/image/compressed": packed}
    publishers = [(node.create_publisher(type(message), topic, 1), message) for topic, message in topics.items()]
    _, events = daemon("ros://head/image", "ros:///head/image/compressed", frames=True)
    events, smiles = iter(events), {}

    def publishing():
        for publisher, message in publishers:
            message.header.stamp = (node.get_clock().now() - rclpy.duration.Duration(seconds=0.5)).to_msg()
            publisher.publish(message)
        if (event := next(events)).type == "expression":
            smiles[event.camera] = event
        return len(smiles) == 2

    wait_for(publishing)
    assert all(event.label == "happiness" and event.t_us - event.capture_us > 500_000 for event in smiles.values())
    assert "stopped sending" in until(events, "camera", state="down")[-1].detail
