"""`mien soak`"""

import click

from mien.cli.shared import as_arguments, inference_options
from mien.errors import MienError
from mien.pipeline.options import Options


@click.command("soak")
@click.option("--frames", type=click.IntRange(1000), default=500_000, show_default=True, help="How many to run for.")
@inference_options
def command(frames: int, options: Options) -> None:
    """Check that the daemon stays steady over a long run.

    It runs one of its own on two fast videos, with faces and subscribers coming and going. The exit status is 1 if
    its memory, descriptors or latency grow.
    """
    import msgspec

    from mien.diagnosis import soak
    from mien.pipeline.models import Models

    Models(options).close()  # Report a bad option here, where the user is looking.
    windows: list[soak.Window] = []
    for window in soak.run(frames, as_arguments(options)):
        if not windows:
            _print_row(soak.Window.__struct_fields__)
        _print_row(msgspec.structs.astuple(window))
        windows.append(window)
    if grown := soak.growth(windows):
        raise MienError(f"{' and '.join(grown)}; if the machine was otherwise idle, report this output")
    click.echo("Memory, descriptors and latency stayed flat.")


def _print_row(cells: tuple[object, ...]) -> None:
    click.echo("".join(f"{cell:>13}" for cell in cells))
