"""Scoring a bundle on labelled rows, through the same pipeline that serves robots."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from mien.capture import recordings
from mien.capture.images import read_image
from mien.errors import MienError
from mien.model.scorer import Reading
from mien.pipeline.pipeline import Pipeline
from mien_training.datasets.table import Row

UNREAD = "unread"


@dataclass(frozen=True)
class Scores:
    labels: Sequence[str]
    counts: Counter[tuple[str, str | None]]  # by true and predicted label; None where there was no answer
    problems: list[str]

    def as_json(self) -> dict[str, Any]:
        confusion = {
            truth: {guess or UNREAD: self.counts[truth, guess] for guess in [*self.labels, None]}
            for truth in self.labels
            if any(truth == seen for seen, _ in self.counts)
        }
        return {
            "n": self.counts.total(),
            "accuracy": sum(self.counts[label, label] for label in self.labels) / self.counts.total(),
            "recall": {truth: row[truth] / sum(row.values()) for truth, row in confusion.items()},
            "confusion": confusion,
            "problems": self.problems,
        }

    def as_text(self) -> str:
        figures = self.as_json()
        width = max(map(len, [*self.labels, UNREAD])) + 1
        lines = [
            f"{figures['accuracy']:.1%} of {figures['n']} right. Rows are true labels, columns are answers.",
            "",
        ]
        lines.append("".join(f"{heading:>{width}}" for heading in ["", *self.labels, UNREAD, "recall"]))
        for truth, row in figures["confusion"].items():
            lines.append(
                "".join(f"{cell:>{width}}" for cell in [truth, *row.values(), f"{figures['recall'][truth]:.1%}"])
            )
        if self.problems:
            lines += ["", "Unread, and counted as wrong:", *self.problems]
        return "\n".join(lines)


def evaluate(pipeline: Pipeline, rows: Sequence[Row]) -> Scores:
    @lru_cache(maxsize=64)
    def resting(path: Path) -> Reading:
        return pipeline.resting(read_image(path), str(path))

    pipeline.load()
    counts: Counter[tuple[str, str | None]] = Counter()
    problems = []
    for row in rows:
        try:
            counts[row.label, _predict(pipeline, row.path, resting(row.neutral) if row.neutral else None)] += 1
        except MienError as error:
            counts[row.label, None] += 1
            problems.append(str(error))
    if len(problems) == len(rows):
        raise MienError(f"no row could be read (paths are relative to the CSV); the first: {problems[0]}")
    return Scores(pipeline.labels, counts, problems)


def _predict(pipeline: Pipeline, path: Path, rest: Reading | None) -> str:
    """The largest face's top label. A clip's frames vote, and a tie goes to the label seen last."""
    votes = [faces[0].label for image, _ in recordings.frames(path) if (faces := pipeline.classify(image, rest))]
    winner = Counter(reversed(votes)).most_common(1)[0][0] if votes else None
    if winner is None:
        raise MienError(f"{path} shows no face; check the picture, or remove its row")
    return winner
