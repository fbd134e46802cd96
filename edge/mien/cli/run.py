"""`mien run`"""

from pathlib import Path

import click

from mien.cli.shared import pipeline_options, socket_option
from mien.errors import MienError
from mien.pipeline.options import Options


@click.command("run")
@click.argument("names", metavar="[SOURCE]...", nargs=-1)
@socket_option
@click.option("--loop", is_flag=True, help="Play files again when they end.")
@click.option("--share", "shares", metavar="PATH", multiple=True, help="Offer frames as shm://PATH; once a source.")
@pipeline_options
def command(names: tuple[str, ...], socket_path: Path, loop: bool, shares: tuple[str, ...], options: Options) -> None:
    """Watch cameras and publish events on a socket.

    A SOURCE is a USB camera (0, the default, or /dev/video0), csi://0, rtsp://HOST/PATH, shm://PATH, gst://PIPELINE,
    or a file, which is played in real time.
    """
    from mien.capture.sources import parse
    from mien.capture.worker import Job
    from mien.service import daemon

    sources = [parse(name, loop=loop) for name in names or ["0"]]
    if len(shares) > len(sources) or len(set(shares)) < len(shares):
        raise MienError("--share is given too often; give it once for each source, in order, with different paths")
    daemon.run(
        [Job(source, shares[at] if at < len(shares) else None) for at, source in enumerate(sources)],
        socket_path,
        options,
    )
