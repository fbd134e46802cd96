"""Episodes of known truth, and what the policy's own evidence makes of each."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.events.protocol import Reason
from mien.model.temporal import TemporalModel
from mien.observation import FaceObservation, FrameObservation
from mien.policy.evidence import Evidence
from mien_training.observe import Played

LEAD_IN_S = 1.0  # A trace keeps this much of what came before its clip, so that a label has settled by then.


class Episode(NamedTuple):
    kind: str  # It is `cold`, `warm`, `long` or `posed`.
    played: Played
    label: str
    span_s: tuple[float, float]  # The face shows its label during this time.
    calm: bool  # Any event other than neutral would be false.
    unasked: tuple[str, ...] = ()  # Its raters could not choose these labels, so it is no evidence against them.


class Trace(NamedTuple):
    """Each array has a row for each measurement of the episode's main face. `frames` points into them."""

    episode: Episode
    times_s: Array
    averages: Array  # They are (n, spans * inputs, labels).
    conditions: Array
    context: Array
    frames: list[tuple[float, int, Reason | None]]  # Each has its time, its latest measurement and any obstacle.


def trace_all(episodes: Sequence[Episode], labels: list[str], model: TemporalModel) -> list[Trace]:
    """Return the trace of each episode that shows a face. Episodes that share their start share its work."""
    starts: dict[tuple[int, int], Evidence] = {}
    traces = []
    for episode in episodes:
        before, clip = episode.played
        counts = Counter(face.track for frame in clip for face in frame.faces if face.visible)
        if not counts:
            continue
        track, from_s = counts.most_common(1)[0][0], clip[0].t_s - LEAD_IN_S
        if (key := (id(before), track)) not in starts or not before:
            starts[key] = Evidence(labels, model)
            for face in _faces(before, track):
                if face.t_s < from_s and face.measurement and face.measurement.quality.obstacle != "covered":
                    starts[key].add(face.t_s, face.measurement)
        faces = [face for face in _faces(before + clip, track) if face.t_s >= from_s]
        if trace := _trace(episode, faces, copy.deepcopy(starts[key])):
            traces.append(trace)
    return traces


def _faces(frames: Sequence[FrameObservation], track: int) -> Iterator[FaceObservation]:
    return (face for frame in frames for face in frame.faces if face.track == track)


def _trace(episode: Episode, faces: Sequence[FaceObservation], evidence: Evidence) -> Trace | None:
    rows, frames, obstacle = [], [], None
    for face in faces:
        if face.measurement:
            obstacle = face.measurement.quality.obstacle
            if obstacle != "covered":
                evidence.add(face.t_s, face.measurement)
                rows.append((face.t_s, evidence.averages(), evidence.conditions(), evidence.context()))
        if rows:
            frames.append((face.t_s, len(rows) - 1, obstacle if face.visible else "covered"))
    if not rows:
        return None
    times_s, averages, conditions, context = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    return Trace(episode, times_s, averages, conditions, context, frames)
