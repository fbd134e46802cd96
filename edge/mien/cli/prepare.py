"""`mien prepare`"""

from pathlib import Path

import click

from mien.cli.shared import PATH


@click.command("prepare")
@click.option("--from", "source", type=PATH, metavar="FOLDER", help="Take the mediapipe wheel from here, offline.")
def command(source: Path | None) -> None:
    """Fetch and convert the face models.

    Other commands do this when they need to. The models go under $MIEN_CACHE, or else the user's cache folder.
    """
    from mien.face import models
    from mien_export.face_models import prepare

    prepare(source)
    click.echo(f"The face models are ready in {models.folder()}")
