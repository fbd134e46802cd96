"""This module holds the answers on each test row, and computes the figures that follow from them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.model.fusion import Rule, Tally, fuse
from mien.model.labels import LABELS

UNREAD = "unread"


@dataclass(frozen=True)
class Outcome:
    """An outcome is one test row's. With no answers the row is unread, and counts as wrong."""

    truth: str
    answers: Mapping[str, Array] = field(default_factory=dict)  # Each branch's are (voting frames, labels).
    weights: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Scores:
    protocol: str
    labels: Sequence[str]  # These are the model's labels.
    rule: Rule
    outcomes: Sequence[Outcome]
    problems: Sequence[str]

    @property
    def branches(self) -> list[str]:
        return list(dict.fromkeys(name for outcome in self.outcomes for name in outcome.answers))

    def verdict(self, outcome: Outcome, shares: Mapping[str, float] | None = None) -> tuple[str | None, float]:
        """Return the frames' vote and their mean score for it. `shares`, if given, multiplies each branch's weights."""
        factors = {name: 1.0 if shares is None else shares.get(name, 0) for name in outcome.answers}
        if not (names := [name for name in factors if factors[name]]):
            return None, 0.0
        fused = fuse([outcome.answers[n] for n in names], [outcome.weights[n] * factors[n] for n in names], self.rule)
        tally = Tally()
        for top in fused.argmax(axis=1):
            tally.add(self.labels[top])
        assert tally.winner is not None
        return tally.winner, float(fused[:, self.labels.index(tally.winner)].mean())

    def confusion(self, branch: str | None = None) -> dict[str, dict[str, int]]:
        """Return counts by true label and then by answer, for the fusion or for one branch."""
        shares = {branch: 1.0} if branch else None
        counts = Counter((outcome.truth, self.verdict(outcome, shares)[0]) for outcome in self.outcomes)
        truths = [label for label in dict.fromkeys([*self.labels, *LABELS]) if any(label == t for t, _ in counts)]
        unread = f"({UNREAD})" if UNREAD in self.labels else UNREAD
        return {truth: {guess or unread: counts[truth, guess] for guess in [*self.labels, None]} for truth in truths}

    def accuracy(self, shares: Mapping[str, float] | None = None) -> float:
        return sum(self.verdict(outcome, shares)[0] == outcome.truth for outcome in self.outcomes) / len(self.outcomes)

    def weight(self, branch: str) -> float:
        """Return a branch's share of the fusion's weights, averaged over labels and folds."""
        said = [outcome.weights for outcome in self.outcomes if outcome.weights]
        return float(np.mean([weights[branch].sum() / sum(w.sum() for w in weights.values()) for weights in said]))

    def as_json(self) -> dict[str, Any]:
        confusion = self.confusion()
        return {
            "n": len(self.outcomes),
            "accuracy": self.accuracy(),
            "protocol": self.protocol,
            "unread": sum(not outcome.answers for outcome in self.outcomes),
            "branches": {name: self.accuracy({name: 1.0}) for name in self.branches},
            "weights": {name: self.weight(name) for name in self.branches},
            "recall": {truth: row.get(truth, 0) / sum(row.values()) for truth, row in confusion.items()},
            "confusion": confusion,
            "problems": list(self.problems),
        }

    def as_text(self) -> str:
        figures = self.as_json()
        width = max(map(len, [*self.labels, *figures["confusion"], UNREAD])) + 1
        lines = [f"{figures['accuracy']:.1%} of {figures['n']} right: {self.protocol}.", ""]
        for name, accuracy in figures["branches"].items():
            lines.append(f"{accuracy:>7.1%} by {name} alone, which has {figures['weights'][name]:.0%} of the say")
        lines += ["", "Rows are true labels, columns are answers."]
        lines.append("".join(f"{heading:>{width}}" for heading in ["", *self.labels, UNREAD, "recall"]))
        for truth, row in figures["confusion"].items():
            cells = [truth, *row.values(), f"{figures['recall'][truth]:.1%}"]
            lines.append("".join(f"{cell:>{width}}" for cell in cells))
        if self.problems:
            lines += ["", f"Unread, and counted as wrong ({len(self.problems)}):", *self.problems]
        return "\n".join(lines)
