"""`mien bench`"""

import json

import click

from mien.cli.shared import inference_options
from mien.pipeline.options import Options

ROW = "{:22} {:19} {:>5} {:>9} {:>9}  {}"


@click.command("bench")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--seconds", type=click.FloatRange(0, 60), default=0.5, show_default=True, help="Time for each row.")
@inference_options
def command(as_json: bool, seconds: float, options: Options) -> None:
    """Time each stage on each back end that this machine has."""
    import msgspec

    from mien.diagnosis import system
    from mien.diagnosis.bench import Bench, Timing

    bench = Bench(options, seconds)
    timings: list[Timing] = []
    for timing in bench.run():
        if not as_json and not timings:
            click.echo(ROW.format("stage", "back end", "faces", "wall ms", "CPU ms", "").rstrip())
        timings.append(timing)
        if not as_json:
            times = f"{timing.wall_ms:.3f}", f"{timing.cpu_ms:.3f}"
            click.echo(ROW.format(timing.stage, timing.backend, timing.faces, *times, timing.note).rstrip())
    devices = {"board": system.board().detail} | bench.devices
    if as_json:
        click.echo(json.dumps({"devices": devices, "timings": msgspec.to_builtins(timings), "skipped": bench.skipped}))
    else:
        click.echo("\n".join(["", *(f"{name}: {device}" for name, device in devices.items()), *bench.skipped]))
