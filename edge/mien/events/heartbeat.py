"""Asking a daemon once how it is."""

from pathlib import Path

from mien.events.client import Event, subscribe


def wait_for_heartbeat(socket_path: Path) -> tuple[Event, Event | None]:
    """Return the daemon's `hello` and its next heartbeat, which is None if it stops first.

    Raise a `DaemonError` at once if no daemon can be reached.
    """
    with subscribe(socket_path, wait_s=0, raw=True) as subscription:
        events = iter(subscription)
        return next(events), next((event for event in events if event.type == "heartbeat"), None)
