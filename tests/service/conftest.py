import cv2
import pytest

from support import SMILING


@pytest.fixture
def smile(tmp_path, clip):
    """A still that plays as a camera would, at little cost."""
    cv2.imwrite(str(tmp_path / "smile.jpg"), cv2.resize(clip[SMILING], (320, 240), interpolation=cv2.INTER_AREA))
    return tmp_path / "smile.jpg"


@pytest.fixture
def configure(tmp_path):
    """Writes a config. A camera is its source, or its source and more lines."""

    def configure(top="", **cameras):
        for name, camera in cameras.items():
            source, *lines = camera if isinstance(camera, tuple) else (camera,)
            top += "\n".join(["", f"[cameras.{name}]", f'source = "{source}"', "loop = true", "fps = 10", *lines])
        (tmp_path / "config.toml").write_text(top)
        return f"--config={tmp_path / 'config.toml'}"

    return configure
