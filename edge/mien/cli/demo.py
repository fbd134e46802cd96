"""`mien demo`"""

import tempfile
from pathlib import Path

import click

from mien.cli.shared import as_arguments, inference_options
from mien.cli.text import narrate
from mien.clip import CLIP
from mien.pipeline.options import Options


@click.command("demo")
@inference_options
def command(options: Options) -> None:
    """Run the daemon on a bundled synthetic clip, and print its events."""
    from mien.face import networks
    from mien.pipeline.models import Models
    from mien.service.launch import launched

    Models(options).close()  # Report a bad option here, where the user is looking.
    if not networks.intact():
        click.echo("Fetching and converting the face models; this happens once.")
        networks.ensure()
    click.echo("Playing a synthetic clip: a public-domain portrait of Grace Hopper, made to smile and look surprised.")
    with (
        tempfile.TemporaryDirectory(prefix="mien-") as folder,
        launched(Path(folder) / "events.sock", str(CLIP), *as_arguments(options)) as (_, events),
    ):
        for line in narrate(events):
            click.echo(line)
