"""`mien doctor`"""

import itertools
import json
import sys
from pathlib import Path

import click

from mien.cli.shared import model_option, socket_option

COLOURS = {"ok": "green", "skip": None, "warn": "yellow", "fail": "red"}


@click.command("doctor")
@click.argument("names", metavar="[SOURCE]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for a bug report.")
@click.option("--user", help="Whose permissions to check.  [default: mien if it exists, else you]")
@model_option
@socket_option
def command(names: tuple[str, ...], as_json: bool, user: str | None, model: Path | None, socket_path: Path) -> None:
    """Check this machine, and say how to mend what is wrong.

    It prepares any model or engine that is missing, which can take minutes. The exit status is 1 if a check fails.
    """
    import msgspec

    from mien.capture.sources import parse
    from mien.diagnosis import backends, cameras, system

    sources = [parse(name) for name in names]
    findings = []
    for finding in itertools.chain(
        [system.versions(), system.board(), *system.permissions(system.account(user)), system.sensors()],
        backends.check(model),
        cameras.check(sources, socket_path),
    ):
        findings.append(finding)
        if not as_json:
            click.echo(
                f"{click.style(f'{finding.status:4}', COLOURS[finding.status])}  {finding.check}: {finding.detail}"
            )
            if finding.status in ("warn", "fail"):
                click.echo(f"      remedy: {finding.remedy}")
    healthy = all(finding.status != "fail" for finding in findings)
    if as_json:
        click.echo(json.dumps({"ok": healthy, "checks": msgspec.to_builtins(findings)}, indent=2))
    sys.exit(0 if healthy else 1)
