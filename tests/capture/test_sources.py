import cv2
import pytest

from mien import MienError
from mien.capture import sources
from mien.capture.streams import CsiSource, ShmSource
from mien.capture.v4l2 import V4l2Source
from support import SMILING, compile_library, until


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("2", V4l2Source("/dev/video2")),
        ("/dev/video0?width=1280&height=720", V4l2Source("/dev/video0", 1280, 720)),
        ("csi://1?fps=60", CsiSource(1, fps=60)),
        ("shm:///run/cam?width=4&height=2&format=NV12", ShmSource("/run/cam", 4, 2, "NV12")),
    ],
)
def test_names(name, source):
    assert sources.parse(name) == source


@pytest.mark.parametrize(
    ("name", "cause"),
    [("csi://left", "sensor"), ("0?widht=3", "widht"), ("csi://0?fps=0", "fps"), ("shm://a?width=4", "go together")],
)
def test_bad_names(name, cause):
    with pytest.raises(MienError, match=cause):
        sources.parse(name)


@pytest.mark.parametrize("encoding", ["raw", "MJPEG"])
def test_a_simulated_v4l2_camera_is_read_unplugged_and_found_again(daemon, tmp_path, clip, encoding):
    """Through GStreamer where it is installed, and else through OpenCV."""
    library, view = compile_library("v4l2.c", tmp_path / "v4l2.so"), tmp_path / "view"
    view.write_bytes((clip[SMILING] if encoding == "raw" else cv2.imencode(".jpg", clip[SMILING])[1]).tobytes())
    _, events = daemon("/dev/zero", env={"LD_PRELOAD": str(library), "FAKE_CAMERA": str(view)})
    smile = until(events, "expression", label="happiness")[-1]
    assert smile.t_us - smile.capture_us >= 20_000, "the driver's stamp is 20 ms old"
    away = view.rename(tmp_path / "away")
    assert "/dev/zero" in until(events, "camera", state="down")[-1].detail
    assert "cam0 is down" in until(events, "heartbeat", health="degraded")[-1].reason
    away.rename(view)
    until(events, "expression", face=2, label="happiness")
