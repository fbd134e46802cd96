"""A plot of each face's scores and settled label over time."""

import itertools
import logging
import math
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from mien.errors import MienError
from mien.events.protocol import Frame
from mien.files import replacing_file
from mien.model.labels import NEUTRAL

MOST_FACES = 12
STEP_US = 25_000  # Frames that come closer than this add nothing that a plot could show.
COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")  # C7 is left out, as it is grey like neutral.
LEGEND_LETTERS, LEGEND_KEY_LETTERS = 125, 7  # These are the widths of the legend and of one label's coloured line.

log = logging.getLogger("mien")


class Timeline:
    def __init__(self, path: Path, labels: list[str]) -> None:
        if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise MienError(f"cannot plot into {path}; end its name in .png, .svg or .pdf")
        self._path, self._labels = path, labels
        self._tracks: dict[tuple[str, int], list[tuple[int, str | None, list[float]]]] = {}

    def add(self, frame: Frame) -> None:
        for face in frame.faces:
            track = self._tracks.setdefault((frame.camera, face.face), [])
            if not track or frame.capture_us - track[-1][0] >= STEP_US:
                track.append((frame.capture_us, face.label, [face.scores[label] for label in self._labels]))

    @matplotlib.rc_context({"text.parse_math": False})  # A file's name may hold dollar signs.
    def save(self, *, overwrite: bool) -> None:
        with replacing_file(self._path, overwrite=overwrite) as partial:
            self._figure().savefig(partial, dpi=110)

    def _figure(self) -> Figure:
        longest = set(sorted(self._tracks, key=lambda key: -len(self._tracks[key]))[:MOST_FACES])
        if len(longest) < len(self._tracks):
            log.warning("the plot shows the %d longest of %d tracks", MOST_FACES, len(self._tracks))
        keys = [key for key in self._tracks if key in longest]
        columns = max(LEGEND_LETTERS // (max(map(len, self._labels)) + LEGEND_KEY_LETTERS), 1)
        legend_rows = math.ceil(len(self._labels) / columns)
        figure = Figure((11, 0.55 + 0.25 * legend_rows + 1.9 * max(len(keys), 1)), layout="constrained")
        colours = _colours(self._labels)
        for row, (camera, face) in enumerate(keys, 1):
            axes, track = figure.add_subplot(len(keys), 1, row), self._tracks[camera, face]
            times_s = np.array([t_us / 1e6 for t_us, _, _ in track])
            for label, scores in zip(self._labels, np.transpose([scores for *_, scores in track]), strict=True):
                axes.plot(
                    times_s,
                    scores,
                    color=colours[label],
                    label=label if row == 1 else None,
                    marker="o" if len(track) == 1 else "",
                )
            for settled, run in itertools.groupby(range(len(track)), lambda at, track=track: track[at][1]):  # type: ignore[misc]
                held = list(run)
                if settled:
                    end_s = times_s[min(held[-1] + 1, len(track) - 1)]
                    axes.axvspan(times_s[held[0]], end_s, color=colours[settled], alpha=0.15, linewidth=0)
            axes.set(ylim=(0, 1.03), ylabel="score")
            axes.set_title(f"{camera}, face {face}", loc="left", fontsize="medium")
        figure.supxlabel(
            "seconds; the shading is the settled label" if keys else "No face was found.", fontsize="medium"
        )
        if keys:
            figure.legend(loc="outside upper center", ncols=columns, frameon=False)
        return figure


def _colours(labels: list[str]) -> dict[str, str]:
    """Return each label's colour. Neutral is grey, and every other label has a colour of its own."""
    others = [label for label in labels if label != NEUTRAL]
    palette = list(COLOURS)
    if len(others) > len(palette):
        palette = [to_hex(colour) for colour in matplotlib.colormaps["turbo"](np.linspace(0, 1, len(others)))]
    return {NEUTRAL: "0.6"} | dict(zip(others, palette, strict=False))
