"""Scoring clips through the daemon's own path, by the events that a subscriber would get."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mien.errors import MienError
from mien.events.protocol import Expression, FaceLost
from mien.model.labels import NEUTRAL
from mien.pipeline.models import Models
from mien.policy.camera import CameraPolicy
from mien.policy.expression import PolicyConfig
from mien_training import observe
from mien_training.datasets.rows import Row, labels_of
from mien_training.evaluation.timelines import Timeline, answer, false_events, first_s
from mien_training.observe import Observed, Played


class Outcome(NamedTuple):
    row: Row
    answer: str | None = None
    delay_s: float = math.inf  # Its label first stood this long after the clip began.
    false_events: int = 0  # They are counted only in a neutral clip.
    length_s: float = 0.0


@dataclass(frozen=True)
class LiveScores:
    model: str
    outcomes: dict[str, list[Outcome]]  # It has `cold`, and `warm` if any row has a neutral clip.
    problems: list[str]

    def as_json(self) -> dict[str, Any]:
        starts = {start: _figures(some) | {"groups": _by_group(some)} for start, some in self.outcomes.items()}
        return {"protocol": f"the bundle {self.model}, live", **starts, "problems": self.problems}

    def as_text(self) -> str:
        lines, scores = [], self.as_json()
        for start in self.outcomes:
            whole = scores[start]
            lines += [f"{whole['accuracy']:.1%} of {whole['n']} right, {start}: {scores['protocol']}.", ""]
            named = {
                f"{column}: {value}": some for column, part in whole["groups"].items() for value, some in part.items()
            }
            table = [["", "clips", "right", *whole["recall"], "delay s", "false an hour"]]
            table += [[name, *_cells(some, whole["recall"])] for name, some in ({"all": whole} | named).items()]
            first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
            for name, *cells in table:
                lines.append("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
            lines.append("")
        if self.problems:
            lines += [f"Unread, and counted as wrong ({len(self.problems)}):", *self.problems]
        return "\n".join(lines).rstrip()


def evaluate_live(models: Models, rows: Sequence[Row]) -> LiveScores:
    return score(models.bundle.manifest.name, models.policy_config, rows, observe.observe_rows(rows, models.options))


def score(name: str, config: PolicyConfig, rows: Sequence[Row], observed: Sequence[Observed | str]) -> LiveScores:
    problems = [result for result in observed if isinstance(result, str)]
    if len(problems) == len(rows):
        raise MienError(f"no row could be read (a CSV's paths are relative to it); the first: {problems[0]}")
    outcomes = defaultdict(list)
    for row, result in zip(rows, observed, strict=True):
        outcomes["cold"].append(Outcome(row) if isinstance(result, str) else _outcome(row, result.cold, config))
        if observe.has_neutral_clip(row):
            warm = None if isinstance(result, str) else result.warm
            outcomes["warm"].append(_outcome(row, warm, config) if warm else Outcome(row))
    return LiveScores(name, dict(outcomes), problems)


def replay(played: Played, config: PolicyConfig) -> Timeline:
    """Return the settled labels of whichever face is largest. Nothing flows back from the policy, so this is exact."""
    policy, labels = CameraPolicy("replay", config), dict[int, str | None]()
    timeline: Timeline = [(-math.inf, None)]
    for frame in played.before + played.clip:
        for event in policy.update(frame)[1]:
            if isinstance(event, Expression | FaceLost):
                labels[event.face] = event.label if isinstance(event, Expression) else None
        main = max(frame.faces, key=lambda face: (face.visible, face.box[3] - face.box[1]), default=None)
        if (label := labels.get(main.track) if main else None) != timeline[-1][1]:
            timeline.append((frame.t_s, label))
    return timeline


def _outcome(row: Row, played: Played, config: PolicyConfig) -> Outcome:
    timeline, start_s, end_s = replay(played, config), played.clip[0].t_s, observe.end_s(played.clip)
    false = false_events(timeline, start_s) if row.label == NEUTRAL else 0
    delay_s = first_s(timeline, row.label, start_s) - start_s
    return Outcome(row, answer(timeline, start_s, end_s), delay_s, false, end_s - start_s)


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    counts = Counter(outcome.row.label for outcome in outcomes)
    right = Counter(outcome.answer for outcome in outcomes if outcome.answer == outcome.row.label)
    delays_s = [one.delay_s for one in outcomes if one.row.label != NEUTRAL and one.answer == one.row.label]
    calm_s = sum(outcome.length_s for outcome in outcomes if outcome.row.label == NEUTRAL)
    labels = labels_of(outcome.row for outcome in outcomes)
    return {
        "n": len(outcomes),
        "accuracy": right.total() / len(outcomes),
        "counts": {label: counts[label] for label in labels},
        "recall": {label: right[label] / counts[label] for label in labels},
        "delay_s": statistics.median(delays_s) if delays_s else None,
        "false_events_per_hour": 3600 * sum(outcome.false_events for outcome in outcomes) / calm_s if calm_s else None,
    }


def _by_group(outcomes: Sequence[Outcome]) -> dict[str, dict[str, dict[str, Any]]]:
    groups: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        for column, value in outcome.row.groups.items():
            groups[column][value].append(outcome)
    return {column: {value: _figures(parts[value]) for value in sorted(parts)} for column, parts in groups.items()}


def _cells(figures: dict[str, Any], labels: Sequence[str]) -> list[str]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    recalls = (shown(figures["recall"].get(label), ".0%") for label in labels)
    ends = shown(figures["delay_s"], ".2f"), shown(figures["false_events_per_hour"], ".0f")
    return [str(figures["n"]), f"{figures['accuracy']:.1%}", *recalls, *ends]
