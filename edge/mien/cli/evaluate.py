"""`mien evaluate`"""

import json
from contextlib import closing
from pathlib import Path

import click

from mien.cli.shared import PATH, pipeline_options
from mien.pipeline.options import Options


@click.command("evaluate")
@click.argument("dataset", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@pipeline_options
def command(dataset: Path, as_json: bool, options: Options) -> None:
    """Score a bundle on labelled stills or clips.

    DATASET is a CSV with the columns path, label, subject and, optionally, neutral.
    """
    from mien.pipeline.pipeline import Pipeline
    from mien_training.datasets.table import read_table
    from mien_training.evaluation import evaluate

    with closing(Pipeline(options)) as pipeline:
        scores = evaluate(pipeline, read_table(dataset, pipeline.labels))
    click.echo(json.dumps(scores.as_json()) if as_json else scores.as_text())
