"""Score the live path on people who talk: in good light, in dim light, and over a long calm speech.

usage: talk.py CREMA-D [--grid FOLDER] [--model BUNDLE] [--flow NAME] [--threads N]

Only CREMA-D's test actors are played. FOLDER holds one GRID speaker's clips, which are played as one video.
"""

import time
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click
import cv2
import numpy as np

from mien.arrays import Array
from mien.capture import recordings
from mien.model.labels import NEUTRAL
from mien.observation import FrameObservation
from mien.pipeline.camera import CameraPipeline
from mien.pipeline.models import Models
from mien.pipeline.options import Options
from mien_training.datasets import cremad
from mien_training.datasets.rows import Row, listing
from mien_training.evaluation.bundles import rows_to_score
from mien_training.evaluation.live import LiveScores, evaluate_live, replay, score
from mien_training.evaluation.timelines import false_events
from mien_training.observe import Played, end_s, observe_rows, play

EXPOSURE = 1 / 8
NOISE = 2.0  # A dim frame gets this many grey levels of sensor noise.


def dimmed(image: Array) -> Array:
    cv2.setRNGSeed(zlib.crc32(image[::16].tobytes()) >> 1)
    noise = np.empty(image.shape, np.float32)
    cv2.randn(noise, np.zeros(3), np.full(3, NOISE))
    return cv2.addWeighted(image, EXPOSURE, noise, 1, 0, dtype=cv2.CV_8U)


def print_disturbed(scores: LiveScores) -> None:
    """Print how many of the clips that raters agreed were neutral gave any other label."""
    for start, outcomes in scores.outcomes.items():
        calm = [one for one in outcomes if one.row.label == NEUTRAL and one.row.groups["raters"] == cremad.AGREED]
        wrong, announced = sum(one.answer != NEUTRAL for one in calm), sum(one.false_events > 0 for one in calm)
        print(f"Of {len(calm)} agreed neutral clips, {start}: {wrong} end wrong, and {announced} raise a false event.")


def dim_smiles(models: Models, rows: Sequence[Row]) -> LiveScores:
    smiles = [row for row in rows if row.label == "happiness"]
    observed = observe_rows(smiles, models.options, dimmed)
    return score(models.bundle.manifest.name, models.policy_config, smiles, observed)


def play_joined(models: Models, clips: Sequence[Path]) -> list[FrameObservation]:
    models.load()
    pipeline, frames = CameraPipeline(models, "joined"), list[FrameObservation]()
    for clip in clips:
        frames += play(pipeline, recordings.frames(clip), end_s(frames) if frames else 0)
    return frames


def print_false_events(models: Models, calm: list[FrameObservation]) -> None:
    started_s = time.process_time()
    timeline = replay(Played([], calm), models.policy_config)
    count, hours = false_events(timeline, 0), end_s(calm) / 3600
    print(f"\nIn {60 * hours:.0f} minutes of calm talk: {count} false events, or {count / hours:.0f} an hour.")
    print(f"The policy replayed them in {time.process_time() - started_s:.1f} s.")


@click.command(help=__doc__)
@click.argument("actors", type=click.Path(path_type=Path))
@click.option("--grid", type=click.Path(path_type=Path))
@click.option("--model")
@click.option("--flow", default="auto")
@click.option("--threads", default=2)
def main(actors: Path, grid: Path | None, model: str | None, flow: str, threads: int) -> None:
    with closing(Models(Options(model, flow=flow, threads=threads))) as models:
        rows = rows_to_score(models, [actors])
        scores = evaluate_live(models, rows)
        print(scores.as_text(), end="\n\n")
        print_disturbed(scores)
        print(f"\nSmiles at an eighth of the exposure:\n{dim_smiles(models, rows).as_text()}")
        if grid:
            print_false_events(models, play_joined(models, listing(grid)))


if __name__ == "__main__":
    main()
