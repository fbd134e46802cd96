"""`mien evaluate`"""

import json
from contextlib import closing
from pathlib import Path

import click

from mien.cli import shared
from mien.errors import MienError
from mien.pipeline.options import Options
from mien.service.signals import StopSignal


@click.command("evaluate")
@click.argument("datasets", metavar="DATASET...", type=shared.PATH, nargs=-1, required=True)
@shared.model_option
@shared.recipe_option
@shared.from_option
@click.option("--folds", type=click.IntRange(2, 1000), metavar="K", help="Folds by subject.  [default: 4]")
@click.option("--split", type=click.Choice(["subject", "within-subject", "halves"]), help="[default: subject]")
@shared.seed_option
@click.option("--live", is_flag=True, help="Play clips as the daemon would, and score its events.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--report", "report_folder", type=shared.PATH, metavar="DIR", help="Also write a page of pictures.")
@shared.runtime_option
@shared.flow_option
@shared.all_threads_option
def command(
    datasets: tuple[Path, ...],
    model: Path | None,
    recipe: str | None,
    base: Path | None,
    folds: int | None,
    split: str | None,
    seed: int | None,
    live: bool,
    as_json: bool,
    report_folder: Path | None,
    runtime: str,
    flow: str,
    threads: int | None,
) -> None:
    """Score a bundle, or cross-validate a recipe or an adaptation.

    A DATASET is a CSV of path, label, subject and neutral, a folder with a folder for each label, CK+, JAFFE,
    FERPlus or CREMA-D.
    """
    trains = bool(recipe or base)
    if trains and model:
        raise MienError("--model scores a finished bundle, and --recipe and --from train new ones; give only one")
    if not trains and (folds or split or seed is not None):
        raise MienError("a finished bundle is scored on every row; add --recipe or --from to cross-validate")
    if folds and split not in (None, "subject"):
        raise MienError(f"--split {split} always has three repeats; leave out --folds")
    if live and (trains or report_folder):
        raise MienError(
            "--live scores a finished bundle, and writes no report; leave out --recipe, --from and --report"
        )
    StopSignal()  # SIGTERM then removes an unfinished output, as Ctrl-C does.
    options = Options(model, runtime, flow, shared.training_threads(threads) if trains or live else threads or 1)
    if live:
        with shared.needing_extra("export"):
            from mien.pipeline.models import Models
            from mien_training.evaluation.bundles import rows_to_score
            from mien_training.evaluation.live import evaluate_live

        with closing(Models(options)) as models:
            played = evaluate_live(models, rows_to_score(models, datasets))
        click.echo(json.dumps(played.as_json()) if as_json else played.as_text().encode(errors="replace"))
        return
    if report_folder:
        with shared.needing_extra("report"):
            from mien_training.evaluation import report
        report.check_target(report_folder)
    if trains:
        with shared.needing_extra("train"):
            from mien_training.evaluation.recipes import cross_validate
            from mien_training.experiment import Request

            scores = cross_validate(Request(datasets, recipe, base, seed, options), split, folds)
    else:
        from mien.pipeline.models import Models
        from mien_training.evaluation.bundles import evaluate, rows_to_score

        with closing(Models(options)) as models:
            scores = evaluate(models, rows_to_score(models, datasets))
    click.echo(json.dumps(scores.as_json()) if as_json else scores.as_text().encode(errors="replace"))
    if report_folder:
        click.echo(f"Wrote {report.write(scores, report_folder)}", err=True)
