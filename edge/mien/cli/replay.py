"""`mien replay`"""

import signal
from contextlib import suppress
from pathlib import Path

import click

from mien import __version__
from mien.cli.shared import PATH, socket_option


@click.command("replay")
@click.argument("path", metavar="EVENTS.jsonl", type=PATH)
@socket_option
@click.option("--loop", is_flag=True, help="Play it again when it ends.")
@click.option("--speed", type=click.FloatRange(0.01, 1000), default=1.0, show_default=True, help="2 is twice as fast.")
def command(path: Path, socket_path: Path, loop: bool, speed: float) -> None:
    """Serve recorded events, with no camera or model.

    It takes what `mien watch --json` or `mien analyze` wrote, and starts when the first subscriber connects.
    """
    from mien.events.replay import Replay

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Replay(path, speed, __version__).serve(socket_path, loop=loop)
