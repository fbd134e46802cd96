"""This module draws an evaluation as pictures on one page."""

import base64
import html
import io
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.files import replacing
from mien_export.output import require_replaceable, write_json
from mien_training.evaluation.scores import Scores

PAGE, FIGURES = "index.html", "scores.json"
PICTURES = ("confusion.png", "branches.png", "branch-confusion.png", "fusion-weights.png", "reliability.png")
BINS = 10
STYLE = "body{font:16px/1.5 system-ui;max-width:60rem;margin:2rem auto;padding:0 1rem}img{max-width:100%}"


class _Figures(msgspec.Struct):
    """These keys tell a report's scores.json from another program's file of that name."""

    protocol: str
    confusion: dict[str, dict[str, int]]


def check_target(folder: Path) -> None:
    require_replaceable(folder, _own_files, "--report")


def _own_files(folder: Path) -> set[str]:
    try:
        msgspec.json.decode((folder / FIGURES).read_bytes(), type=_Figures)
    except (OSError, msgspec.DecodeError, UnicodeError):
        return set()
    return {PAGE, FIGURES, *PICTURES}


def write(scores: Scores, target: Path) -> Path:
    check_target(target)
    figures = scores.as_json()
    headline = f"{figures['accuracy']:.1%} of {figures['n']} right"
    page = [f"<!doctype html><html lang=en><meta charset=utf-8><title>{headline}</title><style>{STYLE}</style>"]
    page.append(f"<h1>{headline}</h1><p>{html.escape(scores.protocol)}.</p>")
    with replacing(target) as folder, matplotlib.rc_context({"text.parse_math": False}):
        for name, (title, note, figure) in zip(PICTURES, _figures(scores), strict=True):
            figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
            (folder / name).write_bytes(picture.getvalue())
            source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
            page.append(f'<h2>{title}</h2><p>{note}</p><img alt="{title}" src="{source}">')
        if scores.problems:
            items = "".join(f"<li>{html.escape(problem)}</li>" for problem in scores.problems)
            page.append(f"<h2>Unread, and counted as wrong</h2><ul>{items}</ul>")
        (folder / PAGE).write_text("\n".join(page), "utf-8", "replace")
        write_json(
            folder / FIGURES, figures | {"problems": [p.encode(errors="replace").decode() for p in scores.problems]}
        )
    return target / PAGE


def _figures(scores: Scores) -> Iterator[tuple[str, str, Figure]]:
    side = max(len(scores.labels) * 0.55, 4.5)
    figure, (axes,) = _canvas(1, side + 2, side + 1)
    _confusion(axes, scores.confusion(), "all branches")
    yield "Confusion", "Rows are true labels and columns are answers, shaded by their share of the row.", figure

    figure, (axes,) = _canvas(1, 9, 1.4 + 0.4 * len(scores.branches))
    accuracies = [scores.accuracy(), *(scores.accuracy({name: 1.0}) for name in scores.branches)]
    bars = axes.barh(range(len(accuracies)), accuracies, color=["C1"] + ["C0"] * len(scores.branches))
    axes.bar_label(bars, [f" {accuracy:.1%}" for accuracy in accuracies])
    axes.set_yticks(range(len(accuracies)), ["all branches", *scores.branches])
    axes.set(xlim=(0, 1.1), xlabel="accuracy", ylim=(len(accuracies) - 0.5, -0.5))
    yield "Each branch alone", "A row on which a branch cannot answer counts against it.", figure

    figure, grid = _canvas(len(scores.branches), side + 0.5, side)
    for axes, name in zip(grid, scores.branches, strict=True):
        _confusion(axes, scores.confusion(name), name)
    yield "Each branch's confusion", "Laid out as above.", figure

    figure, (axes,) = _canvas(1, 9, 4.5)
    _weight_curves(axes, scores)
    note = "Accuracy on the test rows as one branch takes the say from the others. The dot is the weight in use."
    yield "Fusion weights", f"{note} It was not chosen on this curve.", figure

    figure, (axes,) = _canvas(1, 6, 5.5)
    _reliability(axes, scores)
    yield "Reliability", "How often answers of each confidence are right, with the number of answers.", figure


def _canvas(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    across, down = min(count, 2), (count + 1) // 2
    figure = Figure((width * across, height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


def _confusion(axes: Axes, confusion: dict[str, dict[str, int]], title: str) -> None:
    counts = np.array([list(row.values()) for row in confusion.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, "Blues", vmin=0, vmax=1)
    axes.set_xticks(range(counts.shape[1]), list(next(iter(confusion.values()))), rotation=45, ha="right")
    axes.set_yticks(range(len(counts)), list(confusion))
    axes.set_title(title)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)


def _weight_curves(axes: Axes, scores: Scores) -> None:
    shares = np.linspace(0, 1, 21)
    dots = []
    for at, name in enumerate(scores.branches):
        used = scores.weight(name)
        if len(scores.branches) > 1:
            others = [dict.fromkeys(scores.branches, (1 - share) / (1 - used)) for share in shares]
            curve = [scores.accuracy(other | {name: share / used}) for other, share in zip(others, shares, strict=True)]
            axes.plot(shares, curve, color=f"C{at}")
        dots += axes.plot(used, scores.accuracy(), "o", color=f"C{at}")
    axes.set(xlabel="the branch's share of the say", ylabel="accuracy", xlim=(-0.02, 1.02))
    axes.legend(dots, scores.branches)


def _reliability(axes: Axes, scores: Scores) -> None:
    verdicts = [(scores.verdict(outcome), outcome.truth) for outcome in scores.outcomes if outcome.answers]
    confidence, right = np.array([(sure, label == truth) for (label, sure), truth in verdicts]).T
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    points = [(confidence[bins == b].mean(), right[bins == b].mean(), (bins == b).sum()) for b in np.unique(bins)]
    axes.plot([0, 1], [0, 1], "--", color="grey")
    axes.plot(*np.array(points).T[:2], "o-")
    for x, y, count in points:
        axes.annotate(str(count), (x, y), (5, -12), textcoords="offset points")
    error = sum(abs(x - y) * count for x, y, count in points) / len(bins)
    axes.set(xlabel="confidence", ylabel="share right", title=f"expected calibration error {error:.1%}")
