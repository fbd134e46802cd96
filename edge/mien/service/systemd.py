"""What passes between the daemon and systemd. Without systemd, none of it does anything."""

import os
import socket
import time
from contextlib import suppress

from mien.events.protocol import Heartbeat

FIRST_DESCRIPTOR = 3
STEP_S = 3.0  # This allows for one turn of the daemon's loop, which never sleeps for more than a second.
LOADING_S = 120.0  # This allows for starting a GPU and loading its engines on a machine that is still booting.


def passed_sockets() -> list[socket.socket]:
    """Return the sockets that a socket unit holds for us."""
    owner, count = os.environ.pop("LISTEN_PID", ""), os.environ.pop("LISTEN_FDS", "0")
    if owner != str(os.getpid()):
        return []
    sockets = [socket.socket(fileno=FIRST_DESCRIPTOR + at) for at in range(int(count))]
    for passed in sockets:
        passed.set_inheritable(False)
    return sockets


class Notifier:
    """The watchdog is fed from the server's thread, and only while the inference thread keeps its promises."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # Our children must not inherit it.
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._promised_s = time.monotonic() + LOADING_S

    def promise(self, within_s: float = STEP_S) -> None:
        """Promise that the inference thread is alive, and will be back within that time."""
        self._promised_s = time.monotonic() + within_s

    def beat(self, heartbeat: Heartbeat) -> None:
        status = " ".join(f"STATUS={heartbeat.health}: {heartbeat.reason or ''}".split()).rstrip(":")
        if time.monotonic() < self._promised_s:
            self.tell(status, "WATCHDOG=1")
        else:
            self.tell(status)

    def tell(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                # systemd drops a datagram of over 4 kB whole.
                link.sendto("\n".join(line[:500] for line in lines).encode(), socket.MSG_DONTWAIT, self._address)
