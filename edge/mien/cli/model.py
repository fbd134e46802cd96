"""`mien model`"""

from pathlib import Path

import click

from mien.cli.shared import PATH, config_option, socket_option


@click.group("model")
def command() -> None:
    """Choose the model that the daemon serves. A running daemon follows without dropping its subscribers."""


@command.command()
@click.argument("bundle", type=PATH)
@config_option
@socket_option
def install(bundle: Path, config_path: Path | None, socket_path: Path) -> None:
    """Verify BUNDLE and build its engines while the old model serves, and then switch to it."""
    from mien.service.deployment import Deployment

    click.echo(Deployment(config_path, socket_path).install(bundle))


@command.command()
@config_option
@socket_option
def rollback(config_path: Path | None, socket_path: Path) -> None:
    """Undo the last install."""
    from mien.service.deployment import Deployment

    click.echo(Deployment(config_path, socket_path).roll_back())


@command.command("list")
def list_models() -> None:
    """Print the model that serves, and then those that a rollback would reach."""
    from mien.model.bundle import open_bundle
    from mien.service import installed

    for folder in [*reversed(installed.history()), None]:
        bundle = open_bundle(folder)
        click.echo(f"{bundle.hash[: installed.HASH_DIGITS]}  {bundle.manifest.name}{'' if folder else ' (packaged)'}")
