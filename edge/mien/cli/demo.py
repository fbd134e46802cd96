"""`mien demo`"""

import subprocess
import tempfile
from pathlib import Path

import click

from mien.children import module_command
from mien.cli.shared import as_arguments, pipeline_options
from mien.cli.text import narrate
from mien.clip import CLIP
from mien.events.client import subscribe
from mien.pipeline.options import Options

START_S = 60.0


@click.command("demo")
@pipeline_options
def command(options: Options) -> None:
    """Run the daemon on a bundled synthetic clip, and print its events."""
    from mien.face import models
    from mien.pipeline.pipeline import Pipeline

    Pipeline(options).close()  # report a bad option here, where the user is looking
    if not models.intact():
        click.echo("Fetching and converting the face models; this happens once.")
        models.ensure()
    click.echo("Playing a synthetic clip: a public-domain portrait of Grace Hopper, made to smile and look surprised.")
    with tempfile.TemporaryDirectory(prefix="mien-") as folder:
        path = Path(folder) / "events.sock"
        run = module_command("mien", "run", str(CLIP), f"--socket={path}", *as_arguments(options))
        with subprocess.Popen(run, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                for line in narrate(subscribe(path, wait_s=START_S, raw=True)):
                    click.echo(line)
            except BaseException:
                daemon.terminate()
                raise
            finally:
                _, log = daemon.communicate()
                if daemon.returncode > 0:
                    click.echo(log, err=True, nl=False)
        raise SystemExit(daemon.returncode)
