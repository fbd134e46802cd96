"""This script fits the model over time that serves bundles with none of their own, and prints it.

usage: python -m mien_training.temporal.generic CREMA-D LONDON ICT-FACEKIT BUNDLE... > edge/mien/model/temporal.json

The bundles must share their labels, and should be like those that it will serve, which have seen no talk.
"""

from pathlib import Path

import click
import msgspec
import numpy as np

from mien.model.bundle import open_bundle
from mien.model.labels import NEUTRAL
from mien.model.temporal import FUSED, TemporalModel
from mien.pipeline.options import Options
from mien_training import temporal
from mien_training.datasets import cremad
from mien_training.temporal import regression, thresholds
from mien_training.temporal.traces import Episode, trace_all

ONE_CLIP_IN = 5  # So few values need no more.


def fit(episodes: list[Episode], labels: list[str]) -> TemporalModel:
    """Return a model that reads only the fusion, and treats every label but neutral alike."""
    start = regression.plain_model([FUSED], temporal.RECENT_S, temporal.LASTING_S)
    traces = trace_all(episodes, labels, start)
    fitted = regression.fit(start, traces, labels)
    others = np.mean([biases for label, biases in fitted.biases.items() if label != NEUTRAL], axis=0)
    alike = msgspec.structs.replace(fitted, biases={NEUTRAL: (fitted.biases[NEUTRAL] - others).tolist()})
    return thresholds.search(alike, traces, labels)


@click.command(help=__doc__)
@click.argument("datasets", nargs=3, type=click.Path(exists=True, path_type=Path))
@click.argument("bundles", nargs=-1, required=True, type=click.Path(path_type=Path))
def main(datasets: tuple[Path, Path, Path], bundles: tuple[Path, ...]) -> None:
    actors, people, kit = datasets
    rows = [row for row in cremad.rows(actors) if row.part == "validation"][::ONE_CLIP_IN]
    episodes = [one for bundle in bundles for one in temporal.watch(rows, people, kit, Options(bundle, threads=1), 0)]
    click.echo(msgspec.json.format(msgspec.json.encode(fit(episodes, open_bundle(bundles[0]).labels))))


if __name__ == "__main__":
    main()
