"""Recordings, told as the socket would tell them but on media time and with no frame dropped."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from mien.capture import recordings
from mien.capture.images import is_still, read_image
from mien.errors import MienError
from mien.events.protocol import Change, FaceLost, Frame, Vote
from mien.events.state import State
from mien.model.fusion import Tally
from mien.model.scorer import Reading
from mien.pipeline import report
from mien.pipeline.pipeline import Pipeline
from mien.pipeline.stream import Stream


class Analysis:
    """One run over any number of inputs, through which `seq` and face numbers keep counting."""

    def __init__(self, pipeline: Pipeline, rest: Reading | None = None) -> None:
        self._pipeline, self._rest = pipeline, rest
        self._state = State()
        self._tallies: dict[int, Tally] = {}

    def messages(self, path: Path) -> Iterator[Change | Frame | Vote]:
        camera = bytes(path).decode(errors="replace")  # JSON cannot hold every file name
        if is_still(path):
            found = self._pipeline.classify(read_image(path), self._rest)
            faces = [msgspec.structs.replace(face, face=next(self._pipeline.face_numbers)) for face in found]
            yield from self._stamp([Frame(0, camera, faces)], 0)
            return
        stream, t_s = Stream(self._pipeline, camera, self._rest), None
        try:
            for image, t_s in recordings.frames(path):
                yield from self._stamp(stream.messages(image, t_s), t_s)
                self._tallies = stream.tallies()
        except MienError:
            if t_s is not None:
                yield from self._stamp(stream.interrupt("down", "a frame could not be read"), t_s)
            raise
        yield from self._stamp(stream.interrupt("ended"), t_s or 0)

    def _stamp(self, messages: Sequence[Change | Frame], t_s: float) -> Iterator[Change | Frame | Vote]:
        t_us = report.microseconds(t_s)
        for message in messages:
            if isinstance(message, FaceLost):
                tally = self._tallies[message.face]
                votes = dict(tally.votes.most_common())
                yield Vote(message.camera, message.face, tally.winner, votes, seq=self._state.seq, t_us=t_us)
            self._state.apply(message)
            message.t_us = t_us
            yield message
