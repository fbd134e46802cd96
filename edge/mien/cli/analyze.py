"""`mien analyze`"""

import logging
import sys
from contextlib import closing
from pathlib import Path

import click

from mien.cli.shared import PATH, pipeline_options
from mien.errors import MienError
from mien.pipeline.options import Options


@click.command("analyze")
@click.argument("inputs", metavar="INPUT...", type=PATH, nargs=-1, required=True)
@click.option("--neutral", type=PATH, metavar="IMAGE", help="The largest face's person at rest.")
@pipeline_options
def command(inputs: tuple[Path, ...], neutral: Path | None, options: Options) -> None:
    """Read every frame of videos, stills or frame folders.

    Prints the socket's messages as JSON Lines, on media time. A bad input is reported and the rest are still read.
    """
    from mien.capture.images import read_image
    from mien.events.protocol import encode
    from mien.pipeline.analysis import Analysis
    from mien.pipeline.pipeline import Pipeline

    failed = False
    with closing(Pipeline(options)) as pipeline:
        pipeline.load()
        analysis = Analysis(pipeline, pipeline.resting(read_image(neutral), str(neutral)) if neutral else None)
        for path in inputs:
            try:
                sys.stdout.buffer.writelines(map(encode, analysis.messages(path)))
            except MienError as error:
                logging.getLogger("mien").error("%s", error)
                failed = True
            sys.stdout.buffer.flush()
    sys.exit(int(failed))
