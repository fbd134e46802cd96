"""A real RTSP server on loopback: `rtsp_server.py PORT FRAME.png`. It prints its port, and wants robot:s3cret."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init([])
token, permissions, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "viewer")
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("robot", "s3cret"), token)
for right in ("access", "construct"):
    permissions.add_permission_for_role("viewer", f"media.factory.{right}", True)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_permissions(permissions)
factory.set_launch(  # with sound first, as many cameras have it
    "( audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay0 "
    f"filesrc location={sys.argv[2]} ! pngdec ! videoconvert ! imagefreeze is-live=true ! "
    "video/x-raw,format=I420,framerate=15/1 ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=15 ! "
    "rtph264pay name=pay1 )"
)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.set_auth(auth)
server.get_mount_points().add_factory("/face", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
