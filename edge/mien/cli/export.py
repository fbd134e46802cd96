"""`mien export`"""

from pathlib import Path

import click

from mien.cli.prepare import build_engines
from mien.cli.shared import PATH, needing_extra


@click.command("export")
@click.argument("trained", metavar="DIR", type=PATH)
@click.option("--out", type=PATH, metavar="BUNDLE", required=True, help="The bundle folder to write.")
@click.option("--engine", is_flag=True, help="Also build its TensorRT engines, for this machine.")
def command(trained: Path, out: Path, engine: bool) -> None:
    """Quantise, convert and verify a trained model.

    DIR is what `mien train` wrote. It holds pickled SVMs, so export only folders that you trust.
    """
    with needing_extra("export"):
        from mien_export.bundle import export

    for branch, figures in export(trained, out).parity.items():
        click.echo(f"{branch}: " + ", ".join(f"{name} {value:.4g}" for name, value in figures.items()))
    click.echo(f"Wrote {out}")
    if engine:
        from mien.face import models
        from mien.model.bundle import open_bundle

        models.ensure()
        build_engines(open_bundle(out).networks())
