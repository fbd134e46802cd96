"""Reads a source as a Jetson would, with ordinary GStreamer elements in the place of NVIDIA's.

`jetson_elements.py SOURCE` prints the size of the first frame, and the elements of the pipeline that gave it.
"""

import os
import re
import sys

from mien.capture import gstreamer, sources

STALL = " ! valve drop=true" * ("stalled-decoder" in os.environ.get("SIM_FAULTS", ""))
STAND_INS = {
    r"nvarguscamerasrc( sensor-id=\d+)?": "videotestsrc is-live=true",
    r"nvv4l2decoder mjpeg=1": f"jpegdec{STALL}",
    r"nvvidconv": "identity ! video/x-raw,format={NV12,I420} ! videoconvert",  # it takes no RGB
    r"\(memory:NVMM\)": "",
}
tried, really_playing = [], gstreamer.playing


def playing(description, properties):
    tried.append(description)
    for pattern, stand_in in STAND_INS.items():
        description = re.sub(pattern, stand_in, description)
    return really_playing(description, properties)


gstreamer.playing, gstreamer.has = playing, lambda element: True
frames = sources.parse(sys.argv[1]).frames()
height, width, _ = next(frames).image.shape
frames.close()
print(f"{width}x{height}", *(part.split()[0] for part in tried[-1].split("!")[:-1] if "/" not in part.split()[0]))
