"""`mien status`"""

import json
from pathlib import Path

import click

from mien.cli.shared import socket_option
from mien.cli.text import coloured, describe_daemon, printable
from mien.errors import MienError
from mien.events.heartbeat import wait_for_heartbeat


@click.command("status")
@socket_option
@click.option("--json", "as_json", is_flag=True, help="Print the daemon's hello and heartbeat as one JSON object.")
def command(socket_path: Path, as_json: bool) -> None:
    """Show a running daemon's health."""
    hello, heartbeat = wait_for_heartbeat(socket_path)
    if heartbeat is None:
        raise MienError(f"the daemon at {socket_path} has just stopped; start it again with `mien run`")
    if as_json:
        click.echo(json.dumps(hello | heartbeat))
        return
    heartbeat = printable(heartbeat)
    click.echo(describe_daemon(printable(hello)))
    click.echo(f"health: {coloured(heartbeat.health, heartbeat.reason)}")
    for name, value in heartbeat.telemetry.items():
        click.echo(f"{name}: {value}")
    for camera in heartbeat.cameras:
        load = f"{camera.fps} fps, {camera.dropped} dropped, faces: {len(camera.boxes)}"
        click.echo(f"{camera.camera} ({camera.source}): {coloured(camera.state, None)}, {load}")
