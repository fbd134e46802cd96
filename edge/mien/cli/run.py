"""`mien run`"""

import signal
from pathlib import Path

import click

from mien.cli.shared import pipeline_options, socket_option
from mien.pipeline.options import Options


@click.command("run")
@click.argument("names", metavar="[SOURCE]...", nargs=-1)
@socket_option
@click.option("--loop", is_flag=True, help="Play files again when they end.")
@pipeline_options
def command(names: tuple[str, ...], socket_path: Path, loop: bool, options: Options) -> None:
    """Watch cameras and publish events on a socket.

    A SOURCE is a camera (0, the default, or /dev/video0) or a file, which is played in real time.
    """
    from mien.capture.sources import parse
    from mien.service import daemon

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    daemon.run([parse(name, loop=loop) for name in names or ["0"]], socket_path, options)
