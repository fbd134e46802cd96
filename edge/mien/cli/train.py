"""`mien train`"""

from pathlib import Path

import click

from mien.cli.shared import PATH, needing_extra


@click.command("train")
@click.argument("datasets", metavar="DATASET...", type=PATH, nargs=-1, required=True)
@click.option("--recipe", "name", default="default", show_default=True, help="A built-in recipe or a TOML file.")
@click.option("--out", type=PATH, metavar="DIR", required=True, help="The folder to write, for `mien export`.")
@click.option("--threads", type=click.IntRange(1, 256), help="CPU threads to train on.  [default: all]")
def command(datasets: tuple[Path, ...], name: str, out: Path, threads: int | None) -> None:
    """Fit a recipe's classifiers, probabilities and fusion.

    The default recipe takes three folders, in any order: FERPlus, the London set and ICT-FaceKit.
    """
    with needing_extra("train"):
        from mien_training import recipe
        from mien_training.train import train

    train(recipe.load(name), datasets, out, threads)
    click.echo(f"Trained into {out}; `mien export` makes a bundle of it.")
