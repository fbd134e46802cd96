"""Stand-ins for NVIDIA's GStreamer elements, with their names, properties and NVMM caps, to check how mien links them.

`jetson_elements.py SOURCE` prints the size of the source's first frame and the stand-ins that carried it.
"""

import os
import sys

from mien.capture import gstreamer, sources

Gst = gstreamer.library()
from gi.repository import GObject  # noqa: E402

NV12 = "video/x-raw,format=NV12,width={},height={},framerate=30/1".format(*os.environ["SIM_SIZE"].split("x"))
NVMM = NV12.replace("video/x-raw", "video/x-raw(memory:NVMM)")
TO_NVMM = f'{NV12} ! capssetter replace=true join=false caps="{NVMM}"'
carried = set()


def register(name, description, **properties):
    def assemble(self):
        Gst.Bin.__init__(self)
        inner = Gst.parse_bin_from_description(description, True)
        self.add(inner)
        for pad in inner.pads:
            self.add_pad(ghost := Gst.GhostPad.new(pad.name, pad))
            if pad.name == "src":
                ghost.add_probe(Gst.PadProbeType.BUFFER, lambda *_: carried.add(name) or Gst.PadProbeReturn.OK)

    element = type(name, (Gst.Bin,), {"__init__": assemble, **properties})
    element.set_metadata(name, "Generic", "a stand-in", "mien")
    Gst.Element.register(None, name, Gst.Rank.NONE, element)


stall = "valve drop=true ! " * ("stalled-decoder" in os.environ.get("SIM_FAULTS", ""))
register("nvarguscamerasrc", f"videotestsrc is-live=true ! {TO_NVMM}", sensor_id=GObject.Property(type=int))
register(
    "nvv4l2decoder", f"jpegdec ! videoconvert ! {stall}{TO_NVMM}", mjpeg=GObject.Property(type=bool, default=False)
)
register("nvvidconv", f'capsfilter caps="{NVMM}" ! capssetter replace=true join=false caps="{NV12}" ! videoconvert')

frames = sources.parse(sys.argv[1]).frames()
height, width, _ = next(frames).image.shape
frames.close()
print(f"{width}x{height}", *sorted(carried))
