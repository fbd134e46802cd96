"""The daemon's life: check, listen, load, and then pass frames through until the sources end."""

import logging
import select
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import mien
from mien.capture.offer import check_offer
from mien.capture.worker import Job
from mien.errors import MienError
from mien.events.listener import listening
from mien.events.protocol import Camera, Hello, Model, Version
from mien.events.server import Server
from mien.pipeline.options import Options
from mien.pipeline.pipeline import Pipeline
from mien.pipeline.stream import Stream
from mien.service.feed import Feed
from mien.service.health import Monitor
from mien.service.signals import StopSignal
from mien.service.telemetry import Telemetry

MAX_SOURCES = 16
LONGEST_WAIT_S = 1.0

log = logging.getLogger("mien")


def run(jobs: Sequence[Job], socket_path: Path, options: Options) -> None:
    """Return when every source has ended or on SIGTERM or Ctrl-C, with a `bye` to all subscribers."""
    if len(jobs) > MAX_SOURCES:
        raise MienError(f"{len(jobs)} sources were named; give one daemon at most {MAX_SOURCES}")
    stop = StopSignal()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for job in jobs:
            job.source.check()
            if job.share:
                check_offer(Path(job.share))
        pipeline = stack.enter_context(closing(Pipeline(options)))
        listener = stack.enter_context(listening(socket_path))
        feeds = [Feed(f"cam{index}", job, Stream(pipeline, f"cam{index}")) for index, job in enumerate(jobs)]
        monitor = Monitor(feeds, stack.enter_context(closing(Telemetry())), pipeline.fallbacks)
        hello = partial(_hello, pipeline, uuid.uuid4().hex)
        server = Server(listener, hello, monitor.pulse, [Camera(feed.name, "starting") for feed in feeds])
        reason = "failed"
        try:
            for feed in feeds:
                stack.enter_context(closing(feed)).start()
            pipeline.load()
            _pump(feeds, server, stop, f"on {socket_path}, with {pipeline.runtime.name} and {pipeline.flow.name} flow")
            reason = "ended"
        except KeyboardInterrupt:
            reason = "stopped"
        finally:
            stop.ignore()
            server.close(reason)


def _hello(pipeline: Pipeline, run_id: str) -> Hello:
    model = Model(pipeline.bundle.manifest.name, pipeline.bundle.hash)
    return Hello(Version(), mien.__version__, run_id, pipeline.labels, model, pipeline.runtime.name, pipeline.flow.name)


def _pump(feeds: Sequence[Feed], server: Server, stop: StopSignal, where: str) -> None:
    announced = False
    while any(feed.state != "ended" for feed in feeds):
        wait_s = min(max(min(feed.due_s for feed in feeds) - time.monotonic(), 0), LONGEST_WAIT_S)
        readable, _, _ = select.select([feed.capture for feed in feeds if feed.capture], [], [], wait_s)
        with stop.deferred():
            for feed in feeds:
                if messages := feed.step(feed.capture in readable):
                    server.publish(messages)
        # Not sooner, so that a source that can never work gets its one line of error alone.
        if not announced and any(feed.state != "starting" for feed in feeds):
            log.info("serving %s", where)
            announced = True
